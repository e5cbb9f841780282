import { MINUTE, SECOND } from '../core/duration.ts';
import { clauseOf, hasCode } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { Pending, waitFor } from '../core/wait.ts';

/** Changes to one network get in each other's way, and the loser may hear of it only from its operation. */
export function onceFree(runtime: Runtime, change: () => Promise<void>): Promise<void> {
  const wait = { what: 'another change to end', timeoutMs: 5 * MINUTE, intervalMs: 5 * SECOND };
  return waitFor(runtime, wait, () =>
    change().catch((error: unknown) => {
      if (!hasCode(error, 'busy')) throw error;
      return new Pending(`it has not. ${clauseOf(error)}`);
    }),
  );
}
