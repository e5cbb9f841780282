import { z } from 'zod';
import type { Cluster } from '../../kubernetes/cluster.ts';
import { UNINITIALISED } from '../../kubernetes/controllers/cloud.ts';
import type { Taint } from '../../kubernetes/model/objects.ts';
import { BootFailure, type Guest, kubeletOf, retry } from '../guest.ts';
import { caHashOf } from './master.ts';
import { blockedFrom, machinesAt } from './reach.ts';
import { type BootRecord, ready, step } from './record.ts';

const registered = z.object({ status: z.object({ nodeInfo: z.object({ bootID: z.string() }) }) });

function findCluster(guest: Guest, { endpoint, caHash }: BootRecord): Cluster | string {
  const [, residence] =
    [...guest.world.residences].find(([certificate]) => caHashOf(certificate) === caHash) ?? [];
  if (!residence || !machinesAt(guest, endpoint).some(({ name }) => residence.cluster.listener(name, 443))) {
    return `no API server with this cluster's CA answers at ${endpoint}`;
  }
  return blockedFrom(guest, endpoint, [443]) ?? residence.cluster;
}

function parseTaint(text: string): Taint {
  const [, key = '', value, effect = ''] = /^([^=:]+)(?:=([^:]*))?:(\w+)$/.exec(text) ?? [];
  return { key, value, effect };
}

export async function bootNode(guest: Guest, record: BootRecord, version: string): Promise<void> {
  const { name, metadata } = guest.machine;
  const joinToken = metadata['kuberoll-join-token']?.trim();
  if (!joinToken) throw new BootFailure('The metadata key kuberoll-join-token is missing.', 'no-join-token');
  // Only a VM that has booted before already knows its cluster.
  const how = guest.cluster ? 'rejoined' : 'joined';
  step(guest, 'joining the cluster');
  const cluster = await retry(guest, () => findCluster(guest, record));
  const bootId = () => registered.safeParse(cluster.get('nodes', name)).data?.status.nodeInfo.bootID;
  const former = bootId();
  guest.cluster = cluster;
  const isExternal = /name: cloud-provider\s+value: external/.test(metadata['kuberoll-kubeadm'] ?? '');
  const taints = [...record.nodeTaints.map(parseTaint), ...(isExternal ? [UNINITIALISED] : [])];
  const own = { joinToken, labels: record.nodeLabels, taints };
  cluster.bootNode({ ...kubeletOf(guest, 'kubeadm', version), ...own });
  await retry(guest, () => ![former, undefined].includes(bootId()) || 'the kubelet has not registered');
  ready(guest, record, how);
}
