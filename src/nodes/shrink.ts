import pMap from 'p-map';
import { observe } from '../cluster/cluster.ts';
import { failure, hasCode, messageOf } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { together } from '../core/together.ts';
import { listStaying, templateOf } from '../gce/groups.ts';
import type { InstanceGroupManager } from '../gce/types.ts';
import { CORDON, cordonAnnotation } from '../kube/annotations.ts';
import type { Node } from '../kube/types.ts';
import { cordon, removeAnnotations } from '../machine/cordon.ts';
import { awaitVmGone, deleteNode, destroy } from '../machine/destroy.ts';
import { Drain } from '../machine/drain.ts';
import { withNodeEvents } from '../machine/events.ts';
import { isOverdue, timeIsUp } from '../machine/max-duration.ts';
import { deleteTemplates } from '../machine/template.ts';
import { cleanUp, type LockedRun, revise } from '../session/session.ts';
import type { Journal } from '../state/journal.ts';
import { PATCHES_AT_ONCE } from './begin.ts';
import { countOf } from './limits.ts';
import { type Leaver, type Shrink, type ShrinkPlan, spentTemplates } from './shrink-plan.ts';

export interface ShrinkOutcome {
  removed: string[];
  deferred: { name: string; reason: string }[];
  /** Why it stopped where it was asked to. */
  paused?: { reason: string };
}

/** Drains and deletes the VMs that go, one at a time, and then the groups that go and their templates. */
export async function shrinkGroups(run: LockedRun, plan: ShrinkPlan): Promise<ShrinkOutcome> {
  const { shrinks, leaving, strays, journal } = plan;
  await together(strays.map((node) => awaitGone(run, cordonAnnotation(node)?.vm ?? '', node)));
  const outcome = await removeAll(run, leaving);
  if (outcome.paused) return outcome;

  const isEmptied = ({ group }: Shrink) =>
    !group.members.some((member) => outcome.deferred.some(({ name }) => name === member.name));
  for (const shrink of shrinks)
    if (shrink.isDeleted && isEmptied(shrink)) await deleteGroup(run, shrink, journal);
  await deleteTemplates(
    run,
    async () => spentTemplates(journal, await observe(run).existingGroups()),
    (path) => delete journal.content.templates[path],
  );
  await journal.save(run.store);
  return outcome;
}

async function removeAll(run: LockedRun, leaving: Leaver[]): Promise<ShrinkOutcome> {
  const outcome: ShrinkOutcome = { removed: [], deferred: [] };
  const turns = leaving.map((leaver) => {
    const session = revise(run, { spec: { ...run.spec, upgrade: leaver.settings } });
    return { ...leaver, session, drain: drainOf(session, leaver) };
  });
  const forEachNode = (leavers: Leaver[], work: (node: string, vm: string) => Promise<unknown>) =>
    pMap(leavers, ({ node, member }) => node && work(node.metadata.name, member.path), {
      concurrency: PATCHES_AT_ONCE,
    });
  const uncordonRest = async ({ kube }: LockedRun) => {
    const kept = turns.filter(({ drain }) => !drain.isCommitted);
    await forEachNode(kept, (node) => removeAnnotations(kube, node, [CORDON]));
  };
  try {
    // All at once, so that no pod is evicted onto a node that is about to go too.
    await forEachNode(leaving, (node, vm) => cordon(run.kube, node, { vm, template: '' }));
    for (const [done, turn] of turns.entries()) {
      const { session, drain, member } = turn;
      const reason = reasonToPause(session, done, turns.length);
      if (reason) return await uncordonRest(run).then(() => ({ ...outcome, paused: { reason } }));
      run.emit({ kind: 'progress', done, total: turns.length, active: [member.name] });
      try {
        if (await removeVm(session, turn, drain)) outcome.removed.push(member.name);
      } catch (error) {
        if (!hasCode(error, 'blocked') || session.spec.upgrade.onBlocked !== 'defer') throw error;
        await drain.undo();
        outcome.deferred.push({ name: member.name, reason: messageOf(error) });
      }
    }
  } catch (error) {
    await cleanUp(run, uncordonRest);
    throw error;
  }
  return outcome;
}

function reasonToPause(session: LockedRun, done: number, total: number): string | undefined {
  const { pauseAfter } = session.spec.upgrade;
  if (pauseAfter !== undefined && done >= countOf(pauseAfter, total, Math.ceil))
    return `--pause-after ${pauseAfter} is reached`;
  return isOverdue(session) ? timeIsUp(session) : undefined;
}

const drainOf = (run: LockedRun, { group, member, node }: Leaver) =>
  new Drain(run, member.path, {
    template: '',
    node: node?.metadata.name,
    group: group.name,
    startsOver: true,
  });

class SmallEnough extends Error {}

/** False if it was kept, since its group is small enough without that. */
async function removeVm(
  run: LockedRun,
  { group, member: { path }, node, size }: Leaver,
  drain: Drain,
): Promise<boolean> {
  // An autoscaler may have taken this VM away since the plan, or another in its place.
  const isDue = async () => {
    const staying = await listStaying(run.compute, group.path);
    const isThere = staying.some((one) => one.path === path);
    if (isThere && staying.length <= size) throw new SmallEnough();
    return isThere;
  };
  try {
    await isDue();
    await withNodeEvents(run, { node: node?.metadata.name, action: 'remove' }, async () => {
      await drain.start();
      if (await isDue()) {
        say(run, path, `leaving ${group.name}`);
        await destroy(run, { path, group: group.path, drain, exceptions: ['no-node'], precondition: isDue });
      }
      await awaitGone(run, path, drain.node);
    });
    return true;
  } catch (error) {
    if (!(error instanceof SmallEnough)) throw error;
    drain.isCommitted = false;
    await drain.undo();
    return false;
  }
}

async function awaitGone(run: LockedRun, vm: string, node?: Node): Promise<void> {
  await awaitVmGone(run, vm);
  if (node) await deleteNode(run, node);
}

async function deleteGroup(run: LockedRun, { group }: Shrink, journal: Journal): Promise<void> {
  const { path, name, pool, manager } = group;
  // First, since nothing else would name its template once it is gone.
  journal.content.templates[templateOf(manager)] = pool.name;
  delete journal.content.groups[path];
  await journal.save(run.store);
  const precondition = async () => {
    if (!(await run.compute.find<InstanceGroupManager>(path))?.targetSize) return;
    const remedy = 'The group was kept. Stop what resizes it, and run the same command again.';
    throw failure(
      'group-changed',
      `Something else has added VMs to ${name}, which is to be deleted.`,
      remedy,
    );
  };
  await destroy(run, { path, exception: 'empty-group', precondition });
  say(run, path, 'deleted');
}
