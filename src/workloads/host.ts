import { OUTDATED } from '../kube/annotations.ts';
import type { PodSummary, Resources } from '../kube/pods.ts';
import { selects, selectsNode, tolerates } from '../kube/selectors.ts';
import type { Labels, Node, PersistentVolume } from '../kube/types.ts';
import type { PlannedPod } from './placement.ts';

export const HOSTNAME = 'kubernetes.io/hostname';
const ZONE_LABELS = ['topology.kubernetes.io/zone', 'failure-domain.beta.kubernetes.io/zone'] as const;
const CORDON_TAINT = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

export const zoneIn = (labels: Labels = {}) => labels[ZONE_LABELS[0]] ?? labels[ZONE_LABELS[1]];

/** A Node as the scheduler sees it. */
export interface Host {
  readonly node: Node;
  readonly labels: Labels;
  readonly zone?: string;
  /** How many hosts joined before it. */
  readonly index: number;
  readonly allocatable: Resources;
  /** What its pods leave unrequested. */
  readonly free: Resources;
  readonly pods: Set<PlannedPod>;
  /** Ready, and not being drained. */
  isOpen: boolean;
  /** It has a PreferNoSchedule taint, as every Node does that a roll has yet to replace. */
  isAvoided: boolean;
}

export function fits({ free }: Host, { requests }: PodSummary): boolean {
  for (const name in requests) if (requests[name] && (free[name] ?? 0) < requests[name]) return false;
  return true;
}

export function matchesSelectors({ placement: { nodeSelector, affinity } }: PodSummary, node: Node): boolean {
  return (
    selects({ matchLabels: nodeSelector }, node.metadata.labels) && (!affinity || selectsNode(affinity, node))
  );
}

/** Taints that only restate a node's condition or cordon, and that its replacement will not have. */
export const isPassing = (key: string) => key === OUTDATED || key.startsWith('node.kubernetes.io/');

/** A cordon counts as a taint. */
export function toleratesTaints({ placement: { tolerations = [] } }: PodSummary, { spec }: Node): boolean {
  return (
    (!spec?.unschedulable || tolerates(tolerations, CORDON_TAINT)) &&
    (spec?.taints ?? []).every(
      (taint) => isPassing(taint.key) || taint.effect === 'PreferNoSchedule' || tolerates(tolerations, taint),
    )
  );
}

export function reachesVolumes(volumes: PersistentVolume[], node: Node): boolean {
  const zone = zoneIn(node.metadata.labels);
  return volumes.every(({ metadata, spec }) => {
    // A regional disk's label joins its zones with two underscores.
    const zones = zoneIn(metadata.labels)?.split('__');
    const required = spec.nodeAffinity?.required;
    return (!zones || !zone || zones.includes(zone)) && (!required || selectsNode(required, node));
  });
}
