import { NodeWatch } from '../kube/node-watch.ts';
import { isGateOn } from '../machine/health-gate.ts';
import { type LockedRun, revise } from '../session/session.ts';
import { awaitSteadySize, requeueForHook } from './begin.ts';
import { Canaries } from './canary.ts';
import { removeStrays } from './end.ts';
import { GroupRoll } from './group.ts';
import { RollHealth } from './health.ts';
import { hasReplacedSome } from './progress.ts';
import type { NodesOutcome, Roll } from './roll.ts';
import type { NodePlan } from './types.ts';

export interface StageRoll {
  roll: Roll;
  groups: GroupRoll[];
}

/** Starts the watches, and gives each stage its window. The watches last until the run's signal aborts. */
export async function openStages(
  run: LockedRun,
  plan: NodePlan,
  outcome: NodesOutcome,
): Promise<StageRoll[]> {
  const shared = {
    outcome,
    journal: plan.journal,
    watch: await NodeWatch.start(run.connection, run),
    halted: new AbortController(),
    elsewhere: plan.downElsewhere,
    proven: new Set<string>(),
  };
  const stages = plan.stages.map(({ settings, limits, groups }): StageRoll => {
    const session = revise(run, { spec: { ...run.spec, upgrade: settings } });
    const roll = { ...shared, session, limits, canaries: new Canaries() };
    return { roll, groups: groups.map((group) => new GroupRoll(roll, group)) };
  });
  const groups = stages.flatMap((stage) => stage.groups);
  await Promise.all(groups.map(awaitSteadySize));
  const health = isGateOn(run) ? await RollHealth.open(run, shared.watch, groups, plan) : undefined;
  for (const { roll } of stages) roll.health = health;
  for (const group of groups) {
    if (group.plan.resumed && plan.kind !== 'abort') requeueForHook(group);
    if (plan.kind !== 'upgrade' || !needsCanary(group)) group.roll.canaries.pass(group.template);
  }
  // The Node of a VM that a stopped run deleted would still count in a topology spread.
  if (stages[0] && plan.groups.some(({ resumed }) => resumed)) await removeStrays(stages[0].roll, groups);
  return stages;
}

function needsCanary({ roll, record, plan }: GroupRoll): boolean {
  return roll.session.spec.upgrade.soak
    ? !record.soaked
    : roll.health !== undefined && !hasReplacedSome(plan);
}
