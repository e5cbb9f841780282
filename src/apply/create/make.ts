import { memoize } from '../../core/collections.ts';
import { hasCode, KuberollError } from '../../core/errors.ts';
import { onceAccountsAreKnown } from '../../gce/accounts.ts';
import { onceFree } from '../../gce/busy.ts';
import { isOwnedBy } from '../../gce/ownership.ts';
import { nameOf, parentOf } from '../../gce/paths.ts';
import type { Resource } from '../../gce/types.ts';
import { kindInWords } from '../../plan/change.ts';
import type { Repair, Wanted } from '../../plan/create/wanted.ts';
import type { Session } from '../../plan/session.ts';
import { together } from '../together.ts';

/** Succeeds too if an earlier run's request has got there first. */
export async function make(session: Session, path: string, body: { name: string }): Promise<void> {
  const { compute, spec, emit } = session;
  try {
    await onceAccountsAreKnown(session, () => onceFree(session, () => compute.insert(parentOf(path), body)));
  } catch (error) {
    if (!hasCode(error, 'already-exists')) throw error;
    // Clusters share a network, and two can set out to make it at once.
    if (!path.includes('/networks/') && !isOwnedBy(spec, await compute.get<Resource>(path))) {
      throw new KuberollError('name-taken', `Something else has just made ${path}.`, {
        remedy: 'Give the cluster another `name`.',
      });
    }
  }
  emit({ kind: 'step', subject: body.name, message: `${kindInWords(path)} created` });
}

/** Makes each resource as soon as those that it needs are there. */
export async function makeAll(session: Session, missing: Wanted[]): Promise<void> {
  const made = memoize(async (wanted: Wanted): Promise<void> => {
    await together(missing.filter(({ path }) => wanted.needs.includes(path)).map(made));
    await make(session, wanted.path, wanted.body);
  });
  await together(missing.map(made));
}

export async function repair(
  { compute, emit }: Session,
  { path, what, method, body, params }: Repair,
): Promise<void> {
  await compute.act(path, method, { body, params });
  emit({ kind: 'step', subject: nameOf(path), message: what });
}
