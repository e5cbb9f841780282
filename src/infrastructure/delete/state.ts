import { unless } from '../../core/errors.ts';
import { say } from '../../core/report.ts';
import { together } from '../../core/together.ts';
import type { LockedRun, Session } from '../../session/session.ts';
import { BucketStore } from '../../state/bucket.ts';
import { CLUSTER } from '../../state/cluster.ts';
import { Sharing } from '../../state/sharing.ts';
import type { Change } from '../change.ts';
import { type Remains, spentObjects, storesOf, withoutClusterGrants } from './remains.ts';

export async function deleteRemains(
  session: LockedRun,
  { home, accounts, hasGrants, changes }: Remains,
): Promise<void> {
  await session.lock.assertHeld();
  const bucket = session.bucket(home);
  if (hasGrants) await session.sharing(home).edit((bindings) => withoutClusterGrants(bindings, bucket.place));

  await together(
    accounts.map(async ({ email }) => {
      await session.accounts.delete(email);
      say(session, email, 'service account deleted');
    }),
  );
  const isListed = (location: string) => changes.some(({ name }) => name === location);
  for (const store of storesOf(session, home).filter(
    (one) => one === session.store || isListed(one.location),
  )) {
    const names = (await spentObjects(store)).filter((name) => name !== CLUSTER.name);
    await together(names.map((name) => store.delete(name)));
    // Last, since it says that the deletion is unfinished.
    await store.delete(CLUSTER.name);
  }
}

/** A bucket that kuberoll made goes with the last thing in it. Returns those that stay. */
export async function deleteEmptyBuckets(session: Session, { home }: Remains): Promise<Change[]> {
  const kept: Change[] = [];
  for (const store of storesOf(session, home)) {
    if (!(store instanceof BucketStore)) continue;
    const sharing = new Sharing(store, session.google, session);
    const view = await unless(['forbidden', 'api-disabled'], sharing.read());
    // A grant for a folder that is still empty belongs to a cluster that is being made.
    const isFree = view?.isOurs && view.bindings.every(({ condition }) => !condition);
    if (!view || (isFree && (await unless(['forbidden'], sharing.deleteIfEmpty())))) continue;
    const detail = view.isOurs ? 'it holds backups or other clusters' : 'kuberoll did not make it';
    kept.push({ action: 'keep', kind: 'bucket', name: store.place.bucket, detail });
  }
  return kept;
}
