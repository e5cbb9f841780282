import { sum } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import { say } from '../core/report.ts';
import { Pending, type Wait, waitFor } from '../core/wait.ts';
import { listed } from '../core/words.ts';
import { isReady } from '../kube/types.ts';
import { isOverdue } from '../machine/max-duration.ts';
import type { GroupRoll } from './group.ts';
import { perform } from './perform.ts';
import { orderQueue } from './retirement.ts';
import type { Roll } from './roll.ts';
import { type Move, nextMove } from './window.ts';

/**
 * Keeps the window full until every queue is empty, or `phase` has no move left. At the first failure it
 * starts nothing more, and sees the rest out.
 */
export async function dispatch(
  roll: Roll,
  groups: GroupRoll[],
  phase?: () => Move<GroupRoll> | undefined,
): Promise<void> {
  const { session, halted } = roll;
  const running = new Set<Promise<void>>();
  const report = progressReporter(roll, groups);
  const next = phase ?? (() => nextMove(groups, roll.limits, roll.proven, downElsewhere(roll).length));
  const start = (move: Move<GroupRoll>) => {
    const task = perform(move)
      .catch((error: unknown) => halted.abort(error))
      .finally(() => running.delete(task));
    running.add(task);
  };

  try {
    while (!halted.signal.aborted) {
      await Promise.all([roll.watch.current(), ...groups.map((group) => group.noticeChanges())]);
      if (halted.signal.aborted) break;
      if (isOverdue(session)) groups.forEach(postponeAll);
      for (let move = next(); move; move = next()) start(move);
      report();
      if (running.size > 0) await nextChange(roll, running);
      else if (!phase && groups.some(({ queue }) => queue.length > 0))
        await awaitAvailability(roll, groups, next);
      else break;
      session.signal.throwIfAborted();
    }
  } catch (error) {
    halted.abort(error);
  }
  await Promise.all(running);
  halted.signal.throwIfAborted();
}

function postponeAll(group: GroupRoll): void {
  if (group.allowance <= 0 && group.queue.length === 0) return;
  group.allowance = 0;
  orderQueue(group);
}

/** A move ends, or a moment passes, in which a node that was down may have come back. */
async function nextChange({ session }: Roll, running: Set<Promise<void>>): Promise<void> {
  const changed = new AbortController();
  const moment = session.clock.sleep(SECOND, changed.signal).catch(() => undefined);
  await Promise.race([...running, moment]);
  changed.abort();
}

/** Those that were down in groups with nothing to roll, and still are. */
function downElsewhere({ elsewhere, watch }: Roll): string[] {
  const nodes = elsewhere.flatMap(({ path }) => watch.nodes.of(path) ?? []);
  return nodes.filter((node) => !isReady(node)).map((node) => node.metadata.name);
}

function awaitAvailability(
  roll: Roll,
  groups: GroupRoll[],
  next: () => Move<GroupRoll> | undefined,
): Promise<void> {
  const { session } = roll;
  const down = () => listed([...groups.flatMap((group) => group.down()), ...downElsewhere(roll)]);
  const wasOverdue = isOverdue(session);
  say(session, session.spec.name, `waiting for ${down()} to be Ready`);
  const wait: Wait = {
    what: '--max-surge and --max-unavailable to allow another node out',
    timeoutMs: session.spec.upgrade.bootTimeout,
    intervalMs: 100,
    code: 'no-room',
    remedy: 'Fix those nodes or raise a limit, and run the same command again.',
  };
  return waitFor(session, wait, async (isLast) => {
    if (isLast)
      await Promise.all([roll.watch.catchUp(), ...groups.map(({ memberList }) => memberList.refresh())]);
    for (const group of groups) await group.noticeChanges().then(() => group.memberList.follow());
    return next() || (isOverdue(session) && !wasOverdue) ? undefined : new Pending(`${down()} stayed down`);
  });
}

function progressReporter({ session, outcome, limits }: Roll, groups: GroupRoll[]): () => void {
  const doneSoFar = () => outcome.replaced.length + outcome.gone.length + outcome.deferred.length;
  const total = doneSoFar() + sum(groups, ({ queue }) => queue.length);
  const window = limits.maxSurge + limits.maxUnavailable;
  const started = session.clock.now();
  let last = { done: doneSoFar(), at: started, key: '' };
  // The canary takes a round to itself.
  const rounds = (nodes: number) => 1 + Math.ceil((nodes - 1) / window);
  return () => {
    const [done, active] = [doneSoFar(), groups.flatMap((group) => [...group.active])];
    const key = `${done} ${active.join()}`;
    if (key === last.key || total === 0) return;
    last = { done, key, at: done > last.done ? session.clock.now() : last.at };
    const perRound = done > 0 ? (last.at - started) / rounds(done) : 0;
    const remainingMs = Math.round(perRound * Math.ceil((total - done) / window)) || undefined;
    session.emit({ kind: 'progress', done, total, active, remainingMs });
  };
}
