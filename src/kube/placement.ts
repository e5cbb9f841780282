import { selects, selectsNode, tolerates } from './selectors.ts';
import type { Labels, Node, NodeSelector, Pod, Taint, Toleration } from './types.ts';

/** What a pod asks of a node's labels and taints. */
export interface NodeRules {
  nodeSelector?: Labels;
  affinity?: NodeSelector;
  tolerations?: Toleration[];
}

export function nodeRulesOf({ nodeSelector, tolerations, affinity }: Pod['spec']): NodeRules {
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return { nodeSelector, tolerations, affinity: required };
}

/** The taints that keep pods off a Node, apart from its cordon. */
export function hardTaints({ spec }: Node): Taint[] {
  return (spec?.taints ?? []).filter(
    ({ key, effect }) => effect !== 'PreferNoSchedule' && key !== 'node.kubernetes.io/unschedulable',
  );
}

/** Taints that only restate a condition of the Node are left out, since they pass. */
export function admits(node: Node, { nodeSelector, affinity, tolerations = [] }: NodeRules): boolean {
  const { labels } = node.metadata;
  return (
    selects({ matchLabels: nodeSelector }, labels) &&
    (!affinity || selectsNode(affinity, node)) &&
    hardTaints(node).every(
      (taint) => taint.key.startsWith('node.kubernetes.io/') || tolerates(tolerations, taint),
    )
  );
}

/** The keys of taints that say that a Node is not yet ready for pods, whoever tolerates them. */
export const STARTUP_TAINT = /^node\.(cloudprovider\.)?kubernetes\.io\/|not-ready$/;
