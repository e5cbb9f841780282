import { isMarked } from '../kube/marks.ts';
import { type GroupRecord, isUnfinished, Journal } from '../state/journal.ts';
import { assertSameCluster, type ClusterView, observeCluster } from '../cluster/kubernetes.ts';
import { type Group, observeGroups } from '../cluster/groups.ts';
import type { Session } from '../session/session.ts';
import { knownRecord } from './record.ts';

/** The node groups as they stand, and what earlier runs left. */
export interface Survey {
  groups: Group[];
  cluster: ClusterView;
  journal: Journal;
  known: Map<Group, GroupRecord | undefined>;
}

export async function surveyNodes(session: Session, pools?: string[]): Promise<Survey> {
  // The groups come first: without credentials or a project, nothing else matters.
  const groups = await observeGroups(session, pools);
  const [cluster, journal] = await Promise.all([
    observeCluster(session),
    session.store.inspect().then(() => Journal.read(session.store)),
  ]);
  assertSameCluster(session, groups, cluster);
  const known = new Map(groups.map((group) => [group, knownRecord(group, journal, cluster.nodes)]));
  return { groups, cluster, journal, known };
}

/** Whether a run stopped half-way through this group. */
export function isOpen({ known, cluster }: Survey, group: Group): boolean {
  return isUnfinished(known.get(group)) || group.members.some(({ path }) => isMarked(cluster.nodes.of(path)));
}
