import pRetry from 'p-retry';
import type { Code } from './codes.ts';
import { SECOND } from './duration.ts';
import { hasCode, KuberollError } from './errors.ts';
import type { Runtime } from './runtime.ts';

// Compute's rate limits refill each minute, so the pauses add up to more than that.
const PAUSES = [0.5, 1, 2, 4, 8, 15, 20, 30].map((seconds) => seconds * SECOND);

/** The one retry policy: transient errors back off, and anything else is tried once. */
export function withRetries<T>(
  { clock, signal, emit }: Pick<Runtime, 'clock' | 'signal' | 'emit'>,
  attempt: () => Promise<T>,
  retries = PAUSES.length,
  applies: (error: KuberollError) => boolean = () => true,
): Promise<T> {
  return pRetry(attempt, {
    retries,
    signal,
    // The pause is taken below, on the injected clock.
    minTimeout: 0,
    async shouldRetry({ error, attemptNumber }) {
      if (!(error instanceof KuberollError && error.transient && applies(error))) return false;
      const delayMs = (PAUSES[attemptNumber - 1] ?? 0) * (1 + Math.random() / 4);
      emit({ kind: 'retry', reason: error.message, delayMs });
      await clock.sleep(delayMs, signal);
      return true;
    },
  }).catch((error: unknown) => {
    // Whatever an interrupted attempt failed with, the reason is the interruption.
    signal.throwIfAborted();
    throw error;
  });
}

const MOST_CONFLICTS = 10;

/** For an `attempt` that reads, and writes only over what it read. It starts again at once if someone was quicker. */
export function retryOnConflict<T>(codes: Code[], attempt: () => Promise<T>): Promise<T> {
  return pRetry(attempt, {
    retries: MOST_CONFLICTS,
    minTimeout: 0,
    shouldRetry: ({ error }) => hasCode(error, ...codes),
  });
}
