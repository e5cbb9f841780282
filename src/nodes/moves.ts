import { failure, hasCode, messageOf } from '../core/errors.ts';
import { orWarn, say } from '../core/report.ts';
import type { GroupRoll } from './group.ts';
import { Machine } from './machine.ts';
import { keepZonesEven, surgeVmToRemove } from './retirement.ts';
import type { Move } from './window.ts';

// Each step answers whether the VM is now done with. If not, it is queued again, at the latest by the next pass.

async function replaceInPlace(machine: Machine, group: GroupRoll): Promise<boolean> {
  const drain = await machine.drain(group.template);
  await machine.recreate(drain);
  // The name comes back, so the old Node can still look Ready: only a new boot proves anything.
  return putInService(machine, group);
}

async function putInService(machine: Machine, group: GroupRoll): Promise<boolean> {
  if (!(await machine.awaitNewBoot())) {
    // It stays cordoned, and is recreated again once the group is seen to have our template.
    await group.noticeChanges({ now: true });
    group.queue.unshift(machine.name);
    return false;
  }
  await machine.passHook();
  await machine.restoreScheduling();
  group.roll.proven.add(group.template);
  return true;
}

async function retire(
  machine: Machine,
  group: GroupRoll,
  options?: { outlastsFailures: boolean },
): Promise<boolean> {
  const drain = await machine.drain('', options);
  const isDeleted = await machine.delete(drain);
  if (isDeleted) group.surgeVms--;
  return isDeleted;
}

/** A VM that is already on its way: one of our surge, or one that an earlier run asked for. */
async function join(machine: Machine, group: GroupRoll): Promise<boolean> {
  const isSurgeVm = group.newSurgeVms.delete(machine.name);
  try {
    const isNew = await putInService(machine, group);
    if (group.surgeVms > 0) await machine.annotateAsSurge();
    return isNew;
  } catch (error) {
    // A surge VM that failed is taken away again, which leaves the group as it was.
    if (
      isSurgeVm &&
      group.surgeVms > group.retiring &&
      hasCode(error, 'never-joined', 'stockout', 'quota', 'rejected', 'forbidden')
    ) {
      const remedy = 'The surge VM was kept. `kuberoll abort` takes it away.';
      await orWarn(group.roll.session, 'not-tidied', remedy, () =>
        retire(machine, group, { outlastsFailures: true }),
      );
    }
    throw error;
  }
}

async function surge(group: GroupRoll, count: number): Promise<void> {
  const added = await group.size.grow(count, group.nodeOf(group.queue.at(-1) ?? '')?.metadata.name);
  for (const vm of added) {
    group.newSurgeVms.add(vm);
    group.counted.add(vm);
  }
  group.arriving.push(...added);
  keepZonesEven(group);
  group.growing = false;
}

const STEPS = { replace: replaceInPlace, retire, join };

/** Takes the move's place in the window at once, and gives it back when the move ends. */
export function perform(move: Move<GroupRoll>): Promise<void> {
  const { group } = move;
  if (move.kind === 'surge') {
    group.growing = true;
    group.surgeVms += move.count;
    return occupying(group, { busy: move.count }, () => group.point().then(() => surge(group, move.count)));
  }
  const vm = move.kind === 'removeSurge' ? surgeVmToRemove(group) : move.vm;
  if (!vm)
    return Promise.reject(
      failure(
        'resized',
        `${group.name} has no VM left to take its surge back from.`,
        'Check its size, and run the same command again.',
      ),
    );
  const retiring = move.kind === 'retire' || move.kind === 'removeSurge' ? 1 : 0;
  return occupying(group, { vm, retiring }, async () => {
    // Removing a surge VM needs no template, and an abort must not set one.
    if (move.kind !== 'removeSurge') await group.point();
    await onMachine(move.kind, group, vm);
  });
}

async function occupying(
  group: GroupRoll,
  { vm = '', busy = 1, retiring = 0 },
  work: () => Promise<void>,
): Promise<void> {
  if (vm) group.take(vm);
  group.busy += busy;
  group.retiring += retiring;
  try {
    await work();
  } finally {
    group.busy -= busy;
    group.retiring -= retiring;
    group.active.delete(vm);
  }
}

async function onMachine(
  kind: keyof typeof STEPS | 'removeSurge',
  group: GroupRoll,
  vm: string,
): Promise<void> {
  const { outcome, session } = group.roll;
  const isOutdated = kind === 'replace' || kind === 'retire';
  try {
    const member = group.memberList.get(vm);
    if (!member) throw failure('vanished', `${vm} has left ${group.name}.`);
    const isDone = await STEPS[kind === 'removeSurge' ? 'retire' : kind](new Machine(group, member), group);
    if (isOutdated && isDone) outcome.replaced.push(vm);
  } catch (error) {
    if (await hasVanished(group, vm, error)) {
      say(session, vm, 'gone: something else removed it');
      if (isOutdated) outcome.gone.push(vm);
      await group.size.reconcile();
    } else if (kind !== 'join' && hasCode(error, 'blocked') && session.spec.upgrade.onBlocked === 'defer') {
      say(session, vm, `deferred. ${messageOf(error)}`);
      outcome.deferred.push({ name: vm, reason: messageOf(error) });
      // Its surge stays until a later run, so this one does not try to give it up again.
      if (kind === 'removeSurge') group.retiring++;
    } else throw error;
  }
}

/** An autoscaler or a colleague can take a VM away at any step, and each step then fails in its own way. */
async function hasVanished(group: GroupRoll, vm: string, error: unknown): Promise<boolean> {
  if (!hasCode(error, 'vanished', 'blocked', 'not-found', 'rejected') || group.size.deleted.has(vm))
    return false;
  await group.memberList.refresh();
  return !group.memberList.get(vm);
}
