import { setTimeout as sleep } from 'node:timers/promises';

/** A clock on which sleeping takes no time. For code that waits on nothing real. */
export function virtualClock(start = Date.parse('2026-01-01T00:00:00Z')) {
  let now = start;
  return {
    now: () => now,
    async sleep(ms, signal) {
      signal?.throwIfAborted();
      now += ms;
    },
  };
}

/** True time with short pauses: polls and back-offs are quick, deadlines still mean what they say. */
export const eagerClock = {
  now: () => Date.now(),
  sleep: (ms, signal) => sleep(ms / 25, undefined, { signal }),
};

/** A runtime that agrees to everything and keeps its events. */
export function testRuntime(overrides = {}) {
  const events = [];
  return {
    env: {},
    cwd: process.cwd(),
    clock: eagerClock,
    signal: new AbortController().signal,
    emit: (event) => void events.push(event),
    confirm: async () => true,
    events,
    ...overrides,
  };
}

/** A clock on which each pause is short, and counts in full. */
export function hurried() {
  let skipped = 0;
  return {
    now: () => Date.now() + skipped,
    async sleep(ms, signal) {
      await eagerClock.sleep(ms, signal);
      skipped += ms;
    },
  };
}

/** Time on which a pause counts in full and takes none, so that a deadline passes after a known number of looks. */
export function hastyClock() {
  let skipped = 0;
  return {
    now: () => Date.now() + skipped,
    async sleep(ms, signal) {
      // The lock's timers run beside the work, and must not move its time.
      if (ms >= 15_000) return eagerClock.sleep(ms * 25, signal);
      await eagerClock.sleep(ms, signal);
      skipped += ms * 4;
    },
  };
}
