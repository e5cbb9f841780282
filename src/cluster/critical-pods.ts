import { unless } from '../core/errors.ts';
import type { KubeReader } from '../kube/client.ts';
import type { NodeIndex } from '../kube/node-index.ts';
import { PODS } from '../kube/pods.ts';
import { isReady, type Pod } from '../kube/types.ts';
import { isDaemon, summariseReplica, titleOf } from '../workloads/replicas.ts';

/** A pod that the cluster itself needs, and that is not Ready. */
export interface CriticalPod {
  /** `namespace/name`. */
  name: string;
  node?: string;
  problem: string;
  /** What is without it: its node, the whole cluster, or nothing while another replica is Ready. */
  affects: 'node' | 'cluster' | 'nothing';
}

function isCritical({ metadata, spec }: Pod): boolean {
  return (
    ['system-node-critical', 'system-cluster-critical'].includes(spec.priorityClassName ?? '') ||
    metadata.annotations?.['scheduler.alpha.kubernetes.io/critical-pod'] !== undefined
  );
}

/** Those on a Node that is down are left out, since the Node is reported. So are all, for a user who may not list pods. */
export async function unreadyCriticalPods(kube: KubeReader, nodes: NodeIndex): Promise<CriticalPod[]> {
  const keep = (pod: Pod) => (isCritical(pod) ? [summariseReplica(pod)] : []);
  const pods = (await unless(['kube-forbidden'], kube.scan(PODS, keep)))?.items.flat() ?? [];
  const live = pods.filter(({ isOver, node }) => !isOver && (!node || isReady(nodes.named(node))));
  const served = new Set(live.filter((pod) => pod.isReady).map(({ workload }) => titleOf(workload)));
  return live
    .filter((pod) => !pod.isReady)
    .map((pod) => ({
      name: pod.id,
      node: pod.node,
      problem: pod.reason ?? 'not Ready',
      affects:
        isDaemon(pod) || pod.workload.kind === 'Pod'
          ? 'node'
          : served.has(titleOf(pod.workload))
            ? 'nothing'
            : 'cluster',
    }));
}
