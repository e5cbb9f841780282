import { hasCode, KuberollError } from '../core/errors.ts';
import { headline } from '../core/secrets.ts';
import { cleanUp, type LockedRun } from '../session/session.ts';
import { type Journal, readJournal } from '../state/journal.ts';

/** A failure of an upgrade that `--on-failure rollback` is to undo. */
export class RollbackDue extends KuberollError {}

/** The error to stop with. If a rollback is to follow, the journal says so first, in case this run is killed. */
export async function noteFailure(run: LockedRun, error: unknown, journal?: Journal): Promise<unknown> {
  const isOurs = error instanceof KuberollError && !run.signal.aborted;
  // Whatever has taken the group over would fight a rollback too.
  if (run.spec.upgrade.onFailure !== 'rollback' || !isOurs || hasCode(error, 'group-changed', 'lock-lost'))
    return error;
  await cleanUp(run, async ({ store }) => {
    const current = journal ?? (await readJournal(store));
    current.content.rollbackFor = { code: error.code, message: headline(error.message) };
    await current.save(store);
  });
  return new RollbackDue(error.code, error.message, { remedy: error.remedy });
}
