import { when } from '../core/collections.ts';
import { failure, hasCode } from '../core/errors.ts';
import { listed } from '../core/words.ts';
import { CORDON, OUTDATED, SURGE } from '../kube/annotations.ts';
import { NodeWatch } from '../kube/node-watch.ts';
import { pointBack, resumeResizing } from '../machine/group-settings.ts';
import { cleanUp, type LockedRun, revise } from '../session/session.ts';
import { isUnfinished } from '../state/progress.ts';
import { requeueForHook, awaitSteadySize, recordAndMakeTemplates, fillQueue } from './begin.ts';
import { dispatch } from './dispatch.ts';
import { close, deleteSpentTemplates, cleanNodes, removeStrays } from './end.ts';
import { GroupRoll } from './group.ts';
import type { NodesOutcome, Roll } from './roll.ts';
import { awaitRecreations, awaitRepairs } from './settle.ts';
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

/** Carries out a plan for the node groups: an upgrade, a rollback or an abort. */
export async function rollNodes(run: LockedRun, plan: NodePlan): Promise<NodesOutcome> {
  if (plan.groups.length === 0) return nothingRolled(plan);

  await recordAndMakeTemplates(run, plan);

  const ended = new AbortController();
  const session = revise(run, { signal: AbortSignal.any([run.signal, ended.signal]) });
  const proven = new Set<string>();
  try {
    const { limits, journal } = plan;
    const watch = await NodeWatch.start(session.connection, session);
    const roll = {
      session,
      limits,
      journal,
      watch,
      halted: new AbortController(),
      elsewhere: plan.downElsewhere,
      proven,
      outcome: nothingRolled(plan),
    };
    const groups = await Promise.all(
      plan.groups.map(async (groupPlan) => {
        const group = new GroupRoll(roll, groupPlan);
        await awaitSteadySize(group, groupPlan);
        if (groupPlan.resumed && plan.kind !== 'abort') requeueForHook(group);
        return group;
      }),
    );
    await (plan.kind === 'abort' ? removeSurge(roll, groups) : replaceOutdated(roll, groups, plan));
    await finish(roll, groups, plan);
    return roll.outcome;
  } catch (error) {
    const canaryFailed = plan.kind === 'upgrade' && hasCode(error, 'never-joined', 'stockout');
    await cleanUp(run, async (clean) => {
      for (const { group, record } of plan.groups) {
        if (canaryFailed && !proven.has(record.target))
          await pointBack(clean.compute, group.path, record.restore);
      }
      await resumeIdleGroups(clean, plan);
    });
    throw error;
  } finally {
    ended.abort();
  }
}

/** Until a fresh look finds nothing left: a VM may have been added from the old template meanwhile. */
async function replaceOutdated(roll: Roll, groups: GroupRoll[], plan: NodePlan): Promise<void> {
  for (let pass = 0; ; pass++) {
    const hasWork = await Promise.all(groups.map(fillQueue));
    if (pass > 0 && !hasWork.includes(true)) return;
    const left = groups.flatMap(({ queue }) => queue);
    if (pass >= MOST_PASSES && left.length > 0) {
      throw failure(
        'not-converging',
        `Outdated VMs keep appearing: ${listed(left)}.`,
        "Check whether something else, such as Terraform, sets the group's template.",
      );
    }
    await dispatch(roll, groups);
    await Promise.all(groups.map((group) => group.point()));
    await awaitRepairs(roll, groups, plan);
    await lookAgain(roll, groups);
    // A busy autoscaler always has a VM on its way.
    if (pass >= MOST_PASSES) return;
  }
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
    const members = group.memberList.names();

    if (outcome.deferred.some(({ name }) => members.includes(name)))
      await cleanNodes(group, when(!group.record.surge, SURGE));
    else await close(group, FINAL_STATE[plan.kind]);
  }
  await removeStrays(roll, groups);
  await resumeIdleGroups(session, plan);
  if (plan.managesTemplates && outcome.deferred.length === 0) await deleteSpentTemplates(session, plan);
  await verify(roll, groups, plan.kind);
  await plan.journal.save(session.store);
}

/** A group that is not surging can have its autoscaler and redistribution back, though its roll is unfinished. */
async function resumeIdleGroups({ compute }: LockedRun, { groups }: NodePlan): Promise<void> {
  for (const { group, record } of groups)
    if (isUnfinished(record) && !record.surge) await resumeResizing(compute, group.path, record.restore);
}
