import type { Cluster } from '../cluster/cluster.ts';
import type { Group } from '../cluster/groups.ts';
import { timestamp } from '../core/clock.ts';
import { omit } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { nameOf } from '../gce/paths.ts';
import type { InstanceTemplate } from '../gce/types.ts';
import type { Reader } from '../session/session.ts';
import type { GroupRecord } from '../state/journal.ts';
import { isUnfinished } from '../state/progress.ts';
import { planGroup, withLimits } from './plan.ts';
import { carriedOver, upgradeRecord } from './record.ts';
import { isOpen, type NodeSnapshot, observeNodes } from './snapshot.ts';
import { targetAsIs } from './targets.ts';
import type { GroupPlan, NodePlan } from './types.ts';

/** Back to the former templates, for every group of the last upgrade. */
export async function planNodeRollback(cluster: Cluster, pools?: string[]): Promise<NodePlan> {
  const snapshot = await observeNodes(cluster, pools);
  const recorded = [...snapshot.known].flatMap(([group, record]) => (record ? { group, record } : []));
  const last = recorded
    .map(({ record }) => record.startedAt)
    .sort()
    .at(-1);
  const due = recorded.filter(
    ({ record }) => isUnfinished(record) || (record.startedAt === last && record.state !== 'rolled-back'),
  );
  const groups = await Promise.all(
    due.map(({ group, record }) => backToFormer(cluster, snapshot, group, record)),
  );
  return withLimits(cluster, snapshot, {
    kind: 'rollback',
    groupTargets: groups,
    groups,
    managesTemplates: false,
  });
}

async function backToFormer(
  { compute }: Reader,
  snapshot: NodeSnapshot,
  group: Group,
  known: GroupRecord,
): Promise<GroupPlan> {
  const template = await compute.find<InstanceTemplate>(known.former);
  if (!template) {
    throw failure(
      'no-former-template',
      `The former template of ${group.name}, ${nameOf(known.former)}, has been deleted.`,
      `Upgrade to the old version instead: \`kuberoll upgrade -N ${known.formerVersion ?? 'VERSION'} --waive downgrade\`.`,
    );
  }
  const record: GroupRecord = {
    ...known,
    ...carriedOver(group, known, snapshot.kubernetes.nodes),
    state: 'rolling-back',
    forced: undefined,
  };
  return planGroup(snapshot, { group, target: targetAsIs(template, known.formerVersion) }, record);
}

/** Replaces nothing: only surge VMs go. */
export async function planNodeAbort(cluster: Cluster, pools?: string[]): Promise<NodePlan> {
  const snapshot = await observeNodes(cluster, pools);
  const { kubernetes, journal } = snapshot;
  const { nodes } = kubernetes;
  const groups = snapshot.groups
    .filter((group) => isOpen(snapshot, group))
    .map((group): GroupPlan => {
      const target = targetAsIs(group.template);
      const known =
        snapshot.known.get(group) ??
        upgradeRecord({ group, target }, undefined, nodes, timestamp(cluster.clock));
      return {
        group,
        target,
        record: { ...known, ...carriedOver(group, known, nodes) },
        resumed: true,
        outdated: [],
        arriving: [],
      };
    });
  const limits = { maxSurge: 0, maxUnavailable: 1 };
  return {
    kind: 'abort',
    groupTargets: groups,
    groups,
    stages: [{ settings: omit(cluster.spec.upgrade, 'maxDuration', 'soak'), limits, groups }],
    downElsewhere: [],
    limits,
    journal,
    kubernetes,
    managesTemplates: false,
    findings: [],
  };
}
