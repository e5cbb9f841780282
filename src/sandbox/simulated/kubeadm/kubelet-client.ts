import { z } from 'zod';
import type { Cluster } from '../../kubernetes/cluster.ts';
import { minorOf } from '../../release/versions.ts';
import { type Guest, readScript } from '../guest.ts';

/** By minor version, the first patch release whose kubeadm puts the API server's kubelet client in no group. */
const UNGROUPED_SINCE: Record<number, number> = { 33: 12, 34: 8, 35: 5, 36: 1 };

const needsBinding = (version: string) =>
  minorOf(version) > 36 ||
  parseInt(version.split('.')[2] ?? '') >= (UNGROUPED_SINCE[minorOf(version)] ?? Infinity);

const applied = z.object({ data: z.object({ version: z.string() }) });
const bound = new WeakSet<Cluster>();

/** Such a client needs a ClusterRoleBinding. A script may make it, and else kubeadm does, with the cluster-wide parts. */
export function kubeletAccessOf(guest: Guest, cluster: Cluster, version: string): () => boolean {
  if (readScript(guest, 'startup-script').includes('kubeadm:apiserver-kubelet-client')) bound.add(cluster);
  return () => {
    const parts = applied.safeParse(cluster.get('configmaps', 'kuberoll', 'kube-system')).data;
    return (
      !needsBinding(version) ||
      bound.has(cluster) ||
      (parts !== undefined && needsBinding(parts.data.version))
    );
  };
}
