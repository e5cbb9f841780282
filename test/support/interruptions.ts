import { systemClock } from '../../src/core/clock.ts';
import { eagerClock } from './runtime.ts';
import { BUCKET } from './views.ts';

const LEASE_RENEWAL_MS = 20_000;

/**
 * Runs an action that dies when `cut` resolves, and breaks its lock as an operator would. The sandbox
 * hears nothing more from it, so no tidying up gets through. False if it finished first.
 */
async function kill(box, cut, action) {
  const death = new AbortController();
  void cut.then(() => death.abort());
  // The lease is not renewed, which would make the count of requests depend on the machine's speed.
  const pause = (ms) => (ms === LEASE_RENEWAL_MS ? 1e9 : death.signal.aborted ? 0 : ms);
  const clock = { ...eagerClock, sleep: (ms, signal) => eagerClock.sleep(pause(ms), signal) };
  await action({ signal: death.signal, clock }).catch((error) => {
    if (!death.signal.aborted) throw error;
  });
  box.restore();
  if (death.signal.aborted) await box.unlock({ force: true });
  return death.signal.aborted;
}

/** Kills an action 'before' or 'after' its `nth` mutating request. */
export const killAt = (box, moment, nth, action) => kill(box, box.cutOff(moment, nth), action);

/** Kills an action at its next mutating request after the `nth` that matches. */
export function killAfter(box, match, nth, action) {
  const cut = new Promise((resolve) => {
    const cutOff = () => {
      if (--nth === 0) resolve(box.cutOff('before', 1));
    };
    box.after(match, cutOff, nth);
  });
  return kill(box, cut, action);
}

/** Runs an action, and interrupts it as Ctrl-C does once a request that matches has been carried out. */
export async function interruptAfter(box, match, action, skip = 0) {
  const controller = new AbortController();
  const undo = box.after(match, () => (skip-- === 0 ? controller.abort() : undefined), Infinity);
  await expect(action({ signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
  undo();
}

/** Runs `command` until the sandbox cuts it off. False if it finished first. */
export async function killed(box, moment, nth, command) {
  const controller = new AbortController();
  void box.cutOff(moment, nth).then(() => controller.abort());
  function sleep(ms, signal) {
    // What a dying process would try, such as letting go of its lock, must not take long to fail.
    if (controller.signal.aborted) return eagerClock.sleep(0, signal);
    // The lock keeps true time, or its renewals would race with the kill.
    return (ms >= 15_000 ? systemClock : eagerClock).sleep(ms, signal);
  }
  const clock = { now: Date.now, sleep };
  await command({}, { signal: controller.signal, clock }).catch((error) => {
    if (!controller.signal.aborted) throw error;
  });
  box.restore();
  // The next run is in this same process, which the lock would take for its living holder.
  const lock = box.buckets.get(BUCKET)?.objects.get('kubernetes/lock.json');
  if (lock) lock.content = Buffer.from(JSON.stringify({ ...JSON.parse(lock.content), expires: new Date(0) }));
  return controller.signal.aborted;
}
