import { templateOf } from '../gce/groups.ts';
import { isUnfinished } from '../state/journal.ts';
import type { PlanOptions } from '../commands/upgrade-options.ts';
import type { Drafting } from '../machine/draft.ts';
import { assess } from './assess.ts';
import { runningVersion, upgradeRecord } from './record.ts';
import { standingOf } from './progress.ts';
import { isOpen, surveyNodes } from './survey.ts';
import { aimAtOwnTemplate, draftAims } from './targets.ts';
import type { GroupPlan, NodePlan } from './types.ts';

/** `masterVersion` is the masters' target, if they are upgraded first. */
export async function planNodeUpgrade(
  drafting: Drafting,
  options: PlanOptions,
  masterVersion?: string,
): Promise<NodePlan> {
  const { session, version } = drafting;
  const survey = await surveyNodes(session, options.pools);
  const { cluster, journal, known } = survey;
  const aims = options.toGroupTemplate
    ? survey.groups.map((group) => aimAtOwnTemplate(group, version))
    : // A group in mid-upgrade has nodes of two versions. Those of its own template count.
      await draftAims(
        drafting,
        survey.groups,
        (group) =>
          runningVersion(group, cluster.nodes, templateOf(group.manager)) ??
          runningVersion(group, cluster.nodes),
      );

  const startedAt =
    [...known.values()].find(isUnfinished)?.startedAt ?? new Date(session.clock.now()).toISOString();
  const plans = aims.map(({ group, target }): GroupPlan => {
    const record = upgradeRecord({ group, target }, known.get(group), cluster.nodes, startedAt);
    return {
      group,
      target,
      record,
      resumed: isOpen(survey, group),
      ...standingOf(group.members, cluster.nodes, target, record.failed),
    };
  });
  const outline = {
    kind: 'upgrade',
    aims,
    groups: plans.filter(hasWork),
    journal,
    managesTemplates: !options.toGroupTemplate,
  } as const;
  return assess(session, outline, cluster, masterVersion);
}

function hasWork({ group, target, outdated, arriving, resumed }: GroupPlan): boolean {
  return resumed || outdated.length + arriving.length > 0 || templateOf(group.manager) !== target.path;
}
