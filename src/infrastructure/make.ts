import { memoize } from '../core/collections.ts';
import { failure, hasCode } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { onceAccountsAreKnown } from '../gce/accounts.ts';
import { onceFree } from '../gce/busy.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import { parentOf } from '../gce/paths.ts';
import type { Resource } from '../gce/types.ts';
import { kindInWords } from './change.ts';
import type { Repair, Wanted } from './wanted.ts';
import type { Session } from '../session/session.ts';
import { together } from '../core/together.ts';

/** Succeeds too if an earlier run's request has got there first. */
export async function make(session: Session, path: string, body: { name: string }): Promise<void> {
  const { compute, spec } = session;
  try {
    await onceAccountsAreKnown(session, () => onceFree(session, () => compute.insert(parentOf(path), body)));
  } catch (error) {
    if (!hasCode(error, 'already-exists')) throw error;
    // Clusters share a network, and two can set out to make it at once.
    if (!path.includes('/networks/') && !isOwnedBy(spec, await compute.get<Resource>(path))) {
      throw failure(
        'name-taken',
        `Something else has just made ${path}.`,
        'Give the cluster another `name`.',
      );
    }
  }
  say(session, body.name, `${kindInWords(path)} created`);
}

/** Makes each resource as soon as those that it needs are there. */
export async function makeAll(session: Session, missing: Wanted[]): Promise<void> {
  const made = memoize(async (wanted: Wanted): Promise<void> => {
    await together(missing.filter(({ path }) => wanted.needs.includes(path)).map(made));
    await make(session, wanted.path, wanted.body);
  });
  await together(missing.map(made));
}

export async function repair(session: Session, { path, what, method, body, params }: Repair): Promise<void> {
  await session.compute.act(path, method, { body, params });
  say(session, path, what);
}
