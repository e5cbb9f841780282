import { setTimeout as sleep } from 'node:timers/promises';

/** Tries `check` until it stops throwing, and throws its last error at the deadline. */
export async function eventually<T>(
  check: () => T | Promise<T>,
  timeoutMs = 180_000,
  intervalMs = 1000,
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(intervalMs);
    }
  }
}
