import { memoize } from '../core/collections.ts';
import { MINUTE } from '../core/duration.ts';
import { say } from '../core/report.ts';
import { together } from '../core/together.ts';
import { Pending, type Wait, waitFor } from '../core/wait.ts';
import { onceAccountsAreKnown } from '../gce/accounts.ts';
import { onceFree } from '../gce/busy.ts';
import { nameOf } from '../gce/paths.ts';
import { growGroup, targetSizeOf } from '../machine/grow.ts';
import { ensureResource } from '../machine/vm.ts';
import type { LockedRun, Session } from '../session/session.ts';
import { kindInWords } from './change.ts';
import type { Repair, Wanted } from './wanted.ts';

async function make(session: Session, { path, body }: Wanted): Promise<void> {
  await onceAccountsAreKnown(session, () => onceFree(session, () => ensureResource(session, path, body)));
  say(session, body.name, `${kindInWords(path)} created`);
}

/** Makes each resource as soon as those that it needs are there. */
export async function makeAll(session: Session, missing: Wanted[]): Promise<void> {
  const made = memoize(async (wanted: Wanted): Promise<void> => {
    await together(missing.filter(({ path }) => wanted.needs.includes(path)).map(made));
    await make(session, wanted);
  });
  await together(missing.map(made));
}

export async function repair(
  run: LockedRun,
  { path, what, method, body, params, size = 0 }: Repair,
): Promise<void> {
  if (method === 'grow') return growTo(run, path, size);
  await run.compute.act(path, method, { body, params, beforeAttempt: () => run.lock.assertHeld() });
  say(run, path, what);
}

/** The plan may be minutes old. A group that something else has made larger meanwhile stays so. */
async function growTo(run: LockedRun, group: string, size: number): Promise<void> {
  const wait: Wait = { what: `${nameOf(group)} to grow`, timeoutMs: MINUTE, code: 'resized' };
  const reached = await waitFor(run, wait, async () => {
    const from = await targetSizeOf(run.compute, group);
    if (from < size) await growGroup(run, group, from, size);
    const now = await targetSizeOf(run.compute, group);
    return now < size ? new Pending('something else keeps resizing it') : now;
  });
  say(run, group, `grown to ${reached}`);
}
