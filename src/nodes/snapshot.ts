import type { Cluster } from '../cluster/cluster.ts';
import type { Group } from '../cluster/groups.ts';
import type { KubernetesView } from '../cluster/kubernetes.ts';
import { hasRollAnnotation } from '../kube/annotations.ts';
import type { GroupRecord, Journal } from '../state/journal.ts';
import { isUnfinished } from '../state/progress.ts';
import { knownRecord } from './record.ts';

/** The node groups as they stand, and what earlier runs left. */
export interface NodeSnapshot {
  groups: Group[];
  kubernetes: KubernetesView;
  journal: Journal;
  known: Map<Group, GroupRecord | undefined>;
}

export async function observeNodes(cluster: Cluster, pools?: string[]): Promise<NodeSnapshot> {
  const groups = await cluster.groups(pools);
  const [kubernetes, journal] = await Promise.all([cluster.kubernetes(), cluster.journal()]);
  const known = new Map(groups.map((group) => [group, knownRecord(group, journal, kubernetes.nodes)]));
  return { groups, kubernetes, journal, known };
}

/** Whether a run stopped half-way through this group. */
export function isOpen({ known, kubernetes }: NodeSnapshot, group: Group): boolean {
  return (
    isUnfinished(known.get(group)) ||
    group.members.some(({ path }) => hasRollAnnotation(kubernetes.nodes.of(path)))
  );
}
