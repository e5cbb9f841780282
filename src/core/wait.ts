import type { Code } from './codes.ts';
import { formatDuration, SECOND } from './duration.ts';
import { KuberollError } from './errors.ts';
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
}

export type Probe<T> = () => T | Pending | Promise<T | Pending>;

/** Polls until `probe` answers with something other than `Pending`. */
export async function waitFor<T>(
  { clock, signal }: Pick<Runtime, 'clock' | 'signal'>,
  { what, timeoutMs, intervalMs = SECOND, eager, code = 'timeout', remedy }: Wait,
  probe: Probe<T>,
): Promise<T> {
  const deadline = clock.now() + timeoutMs;
  for (;;) {
    signal.throwIfAborted();
    const answer = await probe();
    if (!(answer instanceof Pending)) return answer;
    const left = deadline - clock.now();
    if (left <= 0) {
      const message = `Waited ${formatDuration(timeoutMs)} for ${what}, but ${answer.seen}.`;
      throw new KuberollError(code, message, { remedy });
    }
    const pause = eager ? Math.min(intervalMs, 25 + (timeoutMs - left) / 4) : intervalMs;
    await clock.sleep(Math.min(pause, left), signal);
  }
}
