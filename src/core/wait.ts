import type { Code } from './codes.ts';
import { formatDuration, SECOND } from './duration.ts';
import { failure } from './errors.ts';
import type { Runtime } from './runtime.ts';

/** A probe's answer while the thing has not happened yet: what it saw instead. */
export class Pending {
  constructor(readonly seen: string) {}
}

export interface Wait {
  /** Completes "Waited 5m for …". */
  what: string;
  timeoutMs: number;
  intervalMs?: number;
  /** Ask more often at first, for what is cheap to ask and usually quick. */
  eager?: boolean;
  /** The error's code at the deadline. */
  code?: Code;
  remedy?: string;
  /** Hears what each probe saw that did not end the wait. */
  onPending?: (what: string, seen: string) => void;
}

/** `isLast`: the deadline has passed, so an answer from a cache will not do. */
export type Probe<T> = (isLast: boolean) => T | Pending | Promise<T | Pending>;

/** So far past a deadline, the process must have been suspended, and its network may not be back yet. */
const OVERSLEPT = 30 * SECOND;
const MOST_EXTENSIONS = 3;

/** Polls until `probe` answers with something other than `Pending`. Only a probe begun after the deadline can fail it. */
export async function waitFor<T>(
  { clock, signal }: Pick<Runtime, 'clock' | 'signal'>,
  { what, timeoutMs, intervalMs = SECOND, eager, code = 'timeout', remedy, onPending }: Wait,
  probe: Probe<T>,
): Promise<T> {
  const started = clock.now();
  let deadline = started + timeoutMs;
  for (let extensions = 0; ;) {
    signal.throwIfAborted();
    const isLast = clock.now() >= deadline;
    const answer = await probe(isLast);
    if (!(answer instanceof Pending)) return answer;
    if (clock.now() - deadline > OVERSLEPT && extensions++ < MOST_EXTENSIONS) {
      deadline = clock.now() + Math.min(timeoutMs, OVERSLEPT);
    } else if (isLast) {
      const message = `Waited ${formatDuration(timeoutMs)} for ${what}, but ${answer.seen}.`;
      throw failure(code, message, remedy);
    }
    onPending?.(what, answer.seen);
    const pause = eager ? Math.min(intervalMs, 25 + (clock.now() - started) / 4) : intervalMs;
    await clock.sleep(Math.max(0, Math.min(pause, deadline - clock.now())), signal);
  }
}
