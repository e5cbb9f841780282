import { failure } from '../core/errors.ts';
import { nameOf } from '../gce/paths.ts';
import type { InstanceTemplate } from '../gce/types.ts';
import { type GroupRecord, isUnfinished } from '../state/journal.ts';
import type { Group } from '../cluster/groups.ts';
import type { Session } from '../session/session.ts';
import { assess } from './assess.ts';
import { carriedOver, upgradeRecord } from './record.ts';
import { standingOf } from './progress.ts';
import { isOpen, type Survey, surveyNodes } from './survey.ts';
import { targetAsIs } from './targets.ts';
import type { GroupPlan, NodePlan } from './types.ts';

/** Back to the former templates, for every group of the last upgrade. */
export async function planNodeRollback(session: Session, pools?: string[]): Promise<NodePlan> {
  const survey = await surveyNodes(session, pools);
  const recorded = [...survey.known].flatMap(([group, record]) => (record ? { group, record } : []));
  const last = recorded
    .map(({ record }) => record.startedAt)
    .sort()
    .at(-1);
  const due = recorded.filter(
    ({ record }) => isUnfinished(record) || (record.startedAt === last && record.state !== 'rolled-back'),
  );
  const groups = await Promise.all(
    due.map(({ group, record }) => backToFormer(session, survey, group, record)),
  );
  return assess(
    session,
    { kind: 'rollback', aims: groups, groups, journal: survey.journal, managesTemplates: false },
    survey.cluster,
  );
}

async function backToFormer(
  { compute }: Session,
  survey: Survey,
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
  const { nodes } = survey.cluster;
  const target = targetAsIs(template, known.formerVersion);
  const record: GroupRecord = { ...known, ...carriedOver(group, known, nodes), state: 'rolling-back' };
  return {
    group,
    target,
    record,
    resumed: isOpen(survey, group),
    ...standingOf(group.members, nodes, target, record.failed),
  };
}

/** Replaces nothing, so nothing is checked: only surge VMs go. */
export async function planNodeAbort(session: Session, pools?: string[]): Promise<NodePlan> {
  const survey = await surveyNodes(session, pools);
  const { nodes } = survey.cluster;
  const groups = survey.groups
    .filter((group) => isOpen(survey, group))
    .map((group): GroupPlan => {
      const target = targetAsIs(group.template);
      const known =
        survey.known.get(group) ??
        upgradeRecord({ group, target }, undefined, nodes, new Date(session.clock.now()).toISOString());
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
    aims: groups,
    groups,
    downElsewhere: [],
    limits,
    journal: survey.journal,
    managesTemplates: false,
    findings: [],
  };
}
