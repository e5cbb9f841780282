import { when } from '../core/collections.ts';
import { failure, hasCode } from '../core/errors.ts';
import { listed } from '../core/words.ts';
import { CORDON, OUTDATED, SURGE } from '../kube/annotations.ts';
import { pointBack, resumeResizing } from '../machine/group-settings.ts';
import { isOverdue, timeIsUp } from '../machine/max-duration.ts';
import { noteFailure } from '../machine/rollback-due.ts';
import { cleanUp, type LockedRun, until } from '../session/session.ts';
import { isUnfinished } from '../state/progress.ts';
import { fillQueue, recordAndMakeTemplates } from './begin.ts';
import { shiftToNewSet } from './blue-green.ts';
import { dispatch } from './dispatch.ts';
import { cleanNodes, close, deleteSpentTemplates, removeStrays } from './end.ts';
import type { GroupRoll } from './group.ts';
import { openStages, type StageRoll } from './open.ts';
import { hasReplacedSome } from './progress.ts';
import type { NodesOutcome, Roll } from './roll.ts';
import { awaitRecreations, awaitRepairs } from './settle.ts';
import { soak } from './soak.ts';
import type { NodePlan } from './types.ts';
import { lookAgain, verify } from './verify.ts';

const FINAL_STATE = { upgrade: 'done', rollback: 'rolled-back', abort: 'aborted' } as const;
const MOST_PASSES = 4;

export const nothingRolled = (plan?: NodePlan): NodesOutcome => ({
  replaced: [],
  gone: [],
  deferred: [],
  down: plan?.downElsewhere.map(({ name }) => name) ?? [],
});

/** `paused` is why the roll stopped early, if it was asked to. */
export type NodesRolled = NodesOutcome & { paused?: string };

/** Carries out a plan for the node groups: an upgrade, a rollback or an abort. */
export async function rollNodes(run: LockedRun, plan: NodePlan): Promise<NodesRolled> {
  if (plan.groups.length === 0) return nothingRolled(plan);

  await recordAndMakeTemplates(run, plan);

  const ended = new AbortController();
  const session = until(run, ended.signal);
  let stages: StageRoll[] = [];
  let current: StageRoll | undefined;
  try {
    stages = await openStages(session, plan, nothingRolled(plan));
    const groups = stages.flatMap((stage) => stage.groups);
    const pauses: string[] = [];

    // The nodes of later stages are tainted now too, so that no pod is moved twice.
    if (plan.kind !== 'abort')
      await Promise.all(stages.slice(1).flatMap((stage) => stage.groups.map(fillQueue)));
    for (current of stages) {
      const { roll } = current;
      if (plan.kind === 'abort') await removeSurge(roll, current.groups);
      else if (!(await replaceOutdated(roll, current.groups, plan))) pauses.push(whyPaused(roll));
    }
    const { roll } = current as StageRoll;
    const unhealthy = (await roll.health?.finish(roll.session)) ?? [];
    await (pauses.length > 0 ? pause(roll, groups, plan) : finish(roll, groups, plan));
    return {
      ...roll.outcome,
      ...(unhealthy.length > 0 && { unhealthy }),
      ...(pauses[0] && { paused: pauses[0] }),
    };
  } catch (error) {
    await cleanUp(run, async (clean) => {
      if (plan.kind === 'upgrade') await distrustTemplates(clean, stages, error);
      await resumeIdleGroups(clean, plan);
    });
    throw plan.kind === 'upgrade'
      ? await noteFailure(current?.roll.session ?? run, error, plan.journal)
      : error;
  } finally {
    ended.abort();
  }
}

/** Repairs and autoscaling must not use a template whose canary has failed. */
async function distrustTemplates({ compute }: LockedRun, stages: StageRoll[], error: unknown): Promise<void> {
  for (const { roll, path, template, record } of stages.flatMap(({ groups }) => groups)) {
    const hasFailed = roll.proven.has(template)
      ? hasCode(error, 'workload-unhealthy') && !roll.canaries.hasPassed(template)
      : hasCode(error, 'workload-unhealthy', 'never-joined', 'stockout');
    if (hasFailed) await pointBack(compute, path, record.restore);
  }
}

function whyPaused(roll: Roll): string {
  return isOverdue(roll.session)
    ? timeIsUp(roll.session)
    : `--pause-after ${roll.session.spec.upgrade.pauseAfter} is reached`;
}

/** Until a fresh look finds nothing left: a VM may have been added from the old template meanwhile. False at a pause. */
async function replaceOutdated(roll: Roll, groups: GroupRoll[], plan: NodePlan): Promise<boolean> {
  if (roll.session.spec.upgrade.strategy === 'blue-green') {
    await Promise.all(groups.map(fillQueue));
    if (!(await shiftToNewSet(roll, groups))) return false;
  }
  const isPaused = (group: GroupRoll) => group.postponed.length > 0;
  for (let pass = 0; ; pass++) {
    const hasWork = await Promise.all(groups.map(fillQueue));
    if (pass > 0 && !hasWork.includes(true)) break;
    const left = groups.flatMap(({ queue }) => queue);
    if (pass >= MOST_PASSES && left.length > 0) {
      throw failure(
        'not-converging',
        `Outdated VMs keep appearing: ${listed(left)}.`,
        "Check whether something else, such as Terraform, sets the group's template.",
      );
    }
    await dispatch(roll, groups);
    await Promise.all(groups.filter((group) => !isPaused(group)).map((group) => group.point()));
    await awaitRepairs(roll, groups, plan);
    await lookAgain(roll, groups);
    // A busy autoscaler always has a VM on its way.
    if (pass >= MOST_PASSES) break;
  }
  if (groups.some(isPaused)) return false;
  // An earlier run was stopped in the soak of its only node.
  const unsoaked = groups.filter(
    (group) => group.plan.resumed && hasReplacedSome(group.plan) && !roll.canaries.hasPassed(group.template),
  );
  if (unsoaked.length > 0) await soak(unsoaked, 'canary');
  return true;
}

/** The groups' records stay open, and the outdated nodes tainted. */
async function pause(roll: Roll, groups: GroupRoll[], plan: NodePlan): Promise<void> {
  const { session } = roll;
  await removeStrays(roll, groups);
  await Promise.all(groups.map((group) => cleanNodes(group, when(!group.record.surge, SURGE))));
  await resumeIdleGroups(session, plan);
  await plan.journal.save(session.store);
}

async function removeSurge(roll: Roll, groups: GroupRoll[]): Promise<void> {
  await awaitRecreations(roll, groups);
  // First, so that a surge VM's pods have somewhere to go.
  await Promise.all(groups.map((group) => cleanNodes(group, [CORDON, OUTDATED])));
  await roll.watch.catchUp();
  await dispatch(roll, groups);
}

async function finish(roll: Roll, groups: GroupRoll[], plan: NodePlan): Promise<void> {
  const { session, outcome } = roll;
  await roll.watch.catchUp();
  for (const group of groups) {
    if (group.memberList.names().some((vm) => group.isDeferred(vm)))
      await cleanNodes(group, when(!group.record.surge, SURGE));
    else await close(group, FINAL_STATE[plan.kind]);
  }
  await removeStrays(roll, groups);
  await resumeIdleGroups(session, plan);
  if (plan.managesTemplates && outcome.deferred.length === 0) await deleteSpentTemplates(session, plan);
  await verify(roll, groups, plan.kind);
  const { content } = plan.journal;
  if (!Object.values(content.groups).some(isUnfinished)) delete content.health;
  await plan.journal.save(session.store);
}

/** A group that is not surging can have its autoscaler and redistribution back, though its roll is unfinished. */
async function resumeIdleGroups({ compute }: LockedRun, { groups }: NodePlan): Promise<void> {
  for (const { group, record } of groups)
    if (isUnfinished(record) && !record.surge) await resumeResizing(compute, group.path, record.restore);
}
