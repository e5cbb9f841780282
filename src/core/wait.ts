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
  /** The error's code at the deadline. */
  code?: string;
  remedy?: string;
}

/** Polls until `probe` answers with something other than `Pending`. */
export async function waitFor<T>(
  { clock, signal }: Pick<Runtime, 'clock' | 'signal'>,
  { what, timeoutMs, intervalMs = SECOND, code = 'timeout', remedy }: Wait,
  probe: () => T | Pending | Promise<T | Pending>,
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
    await clock.sleep(Math.min(intervalMs, left), signal);
  }
}
