import { observe } from '../cluster/cluster.ts';
import type { SpecOptions } from '../config/spec.ts';
import { hasCode } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { recordKilled } from '../run/history.ts';
import { openAsGiven } from '../run/open.ts';
import { Presence } from '../run/presence.ts';
import { readDocument } from '../state/document.ts';
import { describeHolder, isAlive, LOCK, lockedError } from '../state/lock.ts';

export interface UnlockOptions extends Pick<SpecOptions, 'config' | 'state'> {
  /** Break the lock even if its holder may be alive. That run stops before it destroys another VM. */
  force?: boolean;
}

export interface UnlockResult {
  unlocked: boolean;
  holder?: string;
}

export async function unlock({ force, ...options }: UnlockOptions, runtime: Runtime): Promise<UnlockResult> {
  const session = await openAsGiven('unlock', options, runtime);
  const { store, clock } = session;
  await store.inspect();
  const presence = await Presence.of(session, observe(session), { usesKubernetes: force === true });
  if (!force) await presence.expectNoOtherRun();
  const elsewhere = force ? await presence.breakCopies() : undefined;
  try {
    const { content: holder, generation } = await readDocument(store, LOCK);
    if (!holder)
      return elsewhere ? { unlocked: true, holder: describeHolder(elsewhere) } : { unlocked: false };
    if (!force && isAlive(holder, clock.now())) throw lockedError(holder);
    await recordKilled(session, holder);
    await store.delete(LOCK.name, force ? undefined : generation);
    return { unlocked: true, holder: describeHolder(holder) };
  } catch (error) {
    if (!force || !hasCode(error, 'bad-state')) throw error;
    await store.delete(LOCK.name);
    return { unlocked: true };
  }
}
