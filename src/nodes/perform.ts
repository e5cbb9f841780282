import { once } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import { failure, hasCode, messageOf } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { isReady } from '../kube/types.ts';
import { withNodeEvents } from '../machine/events.ts';
import type { GroupRoll } from './group.ts';
import { Machine } from './machine.ts';
import { type PassCanary, STEPS, surge } from './moves.ts';
import { hasReplacedSome } from './progress.ts';
import { surgeVmToRemove } from './retirement.ts';
import { untilHalted } from './roll.ts';
import { soak } from './soak.ts';
import type { Move } from './window.ts';

const STALE_AFTER = 5 * SECOND;

const isOutdated = (kind: Move['kind']) => kind === 'replace' || kind === 'retire';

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
  const { canaries, health, session } = group.roll;
  // A node that is out already, or that a bad attempt made, has nothing to lose.
  const isServing = move.kind === 'drain' || (isOutdated(move.kind) && !group.isOut(vm));
  const risksPods = isServing && !group.isAbandoned(vm);
  // An earlier run's canary is out only by our cordon, and its VM is still the way back.
  const isIntact = isOutdated(move.kind) && isReady(group.nodeOf(vm)) && !group.isReplaced(vm);
  const isCanary = (isServing || isIntact) && !group.isAbandoned(vm) && canaries.claim(group.template);
  const passCanary = once(() => soak([group], 'canary').then(() => canaries.pass(group.template)));
  return occupying(group, { vm, retiring }, async () => {
    try {
      // Removing a surge VM needs no template, and an abort must not set one.
      if (move.kind !== 'removeSurge') await group.point();
      const admittedAt = session.clock.now();
      if (risksPods) await health?.awaitNoDamage(untilHalted(group.roll));
      // An earlier run replaced the canary, and was stopped before it had soaked.
      if (isCanary && hasReplacedSome(group.plan)) await passCanary();
      // The window may have changed meanwhile.
      if (risksPods && session.clock.now() - admittedAt > STALE_AFTER) return group.putBack(vm);
      await onMachine(move.kind, group, vm, isCanary ? passCanary : undefined);
    } finally {
      if (isCanary) canaries.release(group.template);
    }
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
    if (group.size.deleted.has(vm)) group.surgeVms--;
    group.active.delete(vm);
  }
}

async function onMachine(
  kind: keyof typeof STEPS,
  group: GroupRoll,
  vm: string,
  passCanary?: PassCanary,
): Promise<void> {
  const { outcome, session } = group.roll;
  const member = group.memberList.get(vm);
  const machine = member && new Machine(group, member, { isLeaving: kind !== 'replace' && kind !== 'join' });
  try {
    if (!machine) throw failure('vanished', `${vm} has left ${group.name}.`);
    const node = kind === 'join' || kind === 'drain' ? undefined : group.nodeOf(vm)?.metadata.name;
    const action = kind === 'replace' ? kind : 'remove';
    await withNodeEvents(session, { node, action, version: group.target.version }, async () => {
      if (!(await STEPS[kind](machine, group, passCanary))) return false;
      if (isOutdated(kind)) outcome.replaced.push(vm);
      await machine.awaitWorkloads();
      return passCanary?.();
    });
  } catch (error) {
    if (await hasVanished(group, vm, error)) {
      say(session, vm, 'gone: something else removed it');
      if (isOutdated(kind) || kind === 'drain') outcome.gone.push(vm);
      await group.size.reconcile();
    } else if (kind !== 'join' && hasCode(error, 'blocked') && session.spec.upgrade.onBlocked === 'defer') {
      say(session, vm, `deferred. ${messageOf(error)}`);
      outcome.deferred.push({ name: vm, reason: messageOf(error) });
      // Its surge stays until a later run, so this one does not try to give it up again.
      if (kind === 'removeSurge') group.retiring++;
    } else throw error;
  } finally {
    machine?.release();
  }
}

/** An autoscaler or a colleague can take a VM away at any step, and each step then fails in its own way. */
async function hasVanished(group: GroupRoll, vm: string, error: unknown): Promise<boolean> {
  if (!hasCode(error, 'vanished', 'blocked', 'not-found', 'rejected') || group.size.deleted.has(vm))
    return false;
  await group.memberList.refresh();
  return !group.memberList.get(vm);
}
