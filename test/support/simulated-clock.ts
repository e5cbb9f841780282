// Time for the product and the sandbox together. It stands still while the process has real work in hand,
// and jumps to the next timer once it has none. So waiting is free, and a busy machine meets no deadline.
import { createHook } from 'node:async_hooks';

/** Work in Node's thread pool. Loopback traffic is not listed: it shows as callbacks within a turn or two. */
const POOL_REQUEST = /^(FSReq|FileHandleCloseReq|GetAddrInfo|ConnectWrap)/;
/** Turns of the event loop with no callback, after which nothing more is on its way. */
const QUIET_TURNS = 3;

const clocks = new Set();
/** Key generation, signing and compiling, which `getActiveResourcesInfo` leaves out. */
const jobs = new Map();
let callbacks = 0;
let isRunning = false;

const hook = createHook({
  init(id, type, _trigger, resource) {
    if (type !== 'PROMISE' && /REQUEST$|async_work$/.test(type) && !type.startsWith('HTTP'))
      jobs.set(id, { type, resource });
  },
  before(id) {
    callbacks++;
    jobs.delete(id);
  },
});
hook.enable();
afterAll(() => void hook.disable());

function hasJobs() {
  // A crypto job that was run synchronously has no `ondone`, and is over.
  for (const [id, { type, resource }] of jobs)
    if (type.endsWith('REQUEST') && !resource.ondone) jobs.delete(id);
  return jobs.size > 0;
}

/** One turn of the event loop. `seen` is the count of callbacks if none but this one has run. */
function turn(quiet, seen) {
  const waiting = [...clocks].filter((clock) => clock.isAwaited());
  isRunning = waiting.length > 0;
  if (!isRunning) return;
  if (callbacks !== seen) return void setImmediate(turn, 0, callbacks + 1);
  if (quiet < QUIET_TURNS) return void setImmediate(turn, quiet + 1, callbacks + 1);

  const resources = process.getActiveResourcesInfo();
  if (hasJobs() || resources.some((name) => POOL_REQUEST.test(name))) return void setTimeout(turn, 1, 0);
  if (resources.includes('ProcessWrap')) return keepPace(waiting);
  for (const clock of waiting) clock.advance(Infinity);
  setImmediate(turn, 0);
}

/** Another process lives in real time, so while one runs, time passes at its real speed. */
function keepPace(waiting) {
  const since = Date.now();
  setTimeout(() => {
    for (const clock of waiting) clock.advance(Date.now() - since);
    turn(0);
  }, 5);
}

/** The product's `Clock` and the sandbox's `Time`. It starts at the present, by which TLS judges certificates. */
export function simulatedClock() {
  let now = Date.now();
  /** Earliest first. */
  const timers = [];

  function after(ms, action, { unref = false } = {}) {
    const timer = { at: now + Math.max(0, Math.ceil(ms)), action, unref };
    timers.splice(timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
    if (!isRunning) setImmediate(turn, 0);
    isRunning = true;
    return () => {
      if (timers.includes(timer)) timers.splice(timers.indexOf(timer), 1);
    };
  }

  const driver = {
    isAwaited: () => timers.some(({ unref }) => !unref),
    /** By `ms`, or with Infinity to the next timer. */
    advance(ms) {
      now = ms === Infinity ? Math.max(now, timers[0].at) : now + ms;
      for (const timer of timers.filter(({ at }) => at <= now)) {
        // An earlier one may have cancelled it.
        if (timers[0] === timer) timers.shift().action();
      }
    },
  };
  clocks.add(driver);

  return {
    now: () => now,
    after,
    sleep: (ms, signal) =>
      new Promise((resolve, reject) => {
        signal?.throwIfAborted();
        const abort = () => (cancel(), reject(signal.reason));
        const cancel = after(ms, () => (signal?.removeEventListener('abort', abort), resolve()));
        signal?.addEventListener('abort', abort, { once: true });
      }),
    stop: () => void clocks.delete(driver),
  };
}
