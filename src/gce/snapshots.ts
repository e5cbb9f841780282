import { HOUR, MINUTE } from '../core/duration.ts';
import { KuberollError } from '../core/errors.ts';
import { say } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { nameOf } from './paths.ts';

/**
 * Compute Engine takes six snapshots of a disk in an hour, and deleting one gives nothing back. `take` is repeated
 * until there is room for it. With `mayBeSkipped` it is tried once, and the answer says whether it was taken.
 */
export function withinSnapshotLimit(
  runtime: Runtime,
  disk: string,
  take: () => Promise<void>,
  mayBeSkipped = false,
): Promise<boolean> {
  const what = `Compute Engine to allow another snapshot of ${nameOf(disk)}`;
  let hasSaid = false;
  return waitFor(runtime, { what, timeoutMs: HOUR + MINUTE, intervalMs: MINUTE, code: 'rate-limited' }, () =>
    take().then(
      () => true,
      (error: unknown) => {
        // A transient one is the API's own rate limit, and may have come after the snapshot was taken.
        if (!(error instanceof KuberollError) || error.code !== 'rate-limited' || error.transient)
          throw error;
        if (mayBeSkipped) return false;
        if (!hasSaid)
          say(runtime, disk, 'waiting, for up to an hour: a disk can have only six snapshots an hour');
        hasSaid = true;
        return new Pending('it still refuses');
      },
    ),
  );
}
