import { memoize } from '../core/collections.ts';
import { say } from '../core/report.ts';
import { together } from '../core/together.ts';
import { onceAccountsAreKnown } from '../gce/accounts.ts';
import { onceFree } from '../gce/busy.ts';
import { ensureResource } from '../machine/vm.ts';
import type { Session } from '../session/session.ts';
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

export async function repair(session: Session, { path, what, method, body, params }: Repair): Promise<void> {
  await session.compute.act(path, method, { body, params });
  say(session, path, what);
}
