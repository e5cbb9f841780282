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

/** Time that runs `speed` times as fast, for a deadline that is meant to pass beside real programs. */
export function fastClock(speed) {
  const start = Date.now();
  return {
    now: () => start + (Date.now() - start) * speed,
    sleep: (ms, signal) => sleep(ms / speed, undefined, { signal }),
  };
}
