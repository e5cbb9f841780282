import { withDeadline } from '../core/deadline.ts';
import { MINUTE, SECOND } from '../core/duration.ts';
import { failure } from '../core/errors.ts';
import { warn } from '../core/report.ts';
import { revise, type Session } from '../session/session.ts';
import { Lock } from '../state/lock.ts';

/** A session that holds the cluster's lock. Its signal also aborts if the lock is lost. */
export interface Locked extends Session {
  lock: Lock;
}

export function underSignal(locked: Locked, signal: AbortSignal): Locked {
  return { ...revise(locked, { signal }), lock: locked.lock };
}

export async function confirmOrStop(session: Session, question: string): Promise<void> {
  if (!(await session.confirm(question))) throw failure('declined', 'Nothing was changed.');
}

export async function withLock<T>(
  session: Session,
  command: string,
  work: (locked: Locked) => Promise<T>,
): Promise<T> {
  await session.store.prepare();
  // The lock must outlive an interrupt, to be released after it.
  const ended = new AbortController();
  const lock = await Lock.acquire(revise(session, { signal: ended.signal }).store, session, command);
  const signal = AbortSignal.any([session.signal, lock.lost]);
  try {
    return await work(underSignal({ ...session, lock }, signal));
  } catch (error) {
    throw lock.lost.aborted ? lock.lost.reason : error;
  } finally {
    const limit = session.clock.sleep(15 * SECOND, ended.signal).then(
      () => ended.abort(),
      () => undefined,
    );
    await lock
      .release()
      .catch((error: unknown) =>
        warn(session, 'lock-kept', error, 'Its lease will run out, or run `kuberoll unlock`.'),
      );
    ended.abort();
    await limit;
  }
}

/** Tidies up after a failure or an interrupt, briefly, and only while the lock is still ours. It never throws. */
export async function tidily(locked: Locked, tidy: (locked: Locked) => Promise<void>): Promise<void> {
  if (locked.lock.lost.aborted) return;
  const remedy = 'Run the same command again to carry on, or `kuberoll abort` to tidy up.';
  await withDeadline(locked.lock.lost, 2 * MINUTE, (signal) => tidy(underSignal(locked, signal))).catch(
    (error: unknown) => warn(locked, 'not-tidied', error, remedy),
  );
}
