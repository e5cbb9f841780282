import { bootOf } from '../../boot/boot.ts';
import { BACKUP_GRANT, BUCKET_GRANTS } from '../../boot/layout.ts';
import { changesToRoles, type Grant, planRoles } from '../../components/roles.ts';
import { unique } from '../../core/collections.ts';
import { unless } from '../../core/errors.ts';
import type { Account } from '../../gce/accounts.ts';
import { ownAccount } from '../../gce/names.ts';
import { isOwnedBy } from '../../gce/ownership.ts';
import type { Binding } from '../../gce/policy.ts';
import type { InstanceTemplate } from '../../gce/types.ts';
import type { BucketHome, Reader } from '../../session/session.ts';
import type { BucketPlace } from '../../state/bucket.ts';
import { LOCK } from '../../state/lock.ts';
import { withoutGrants } from '../../state/sharing.ts';
import type { StoreReader } from '../../state/store.ts';
import { emailsOf } from '../access.ts';
import type { Change } from '../change.ts';
import { ofKind } from '../inventory.ts';
import type { DeletePlan } from './plan.ts';

/** What a cluster has outside Compute Engine. */
export interface Remains {
  /** Where its VMs' bucket is, if a template still tells. */
  home?: BucketHome;
  accounts: Account[];
  hasGrants: boolean;
  /** The components' roles. */
  revocations: Grant[];
  changes: Change[];
}

// Only what we know to be ours: another cluster's folder can lie inside this one's.
// The index of scheduled backups goes too, or a new cluster of this name would take them for its own and expire them.
const isSpent = (name: string) =>
  /^(pki|mirror|claims)\/|^etcd\/scheduled-(index|hold)$|^[^/]+\.json(\.[^/]*)?$/.test(name) &&
  name !== LOCK.name;

export const spentObjects = async (store: StoreReader) => (await store.list('')).filter(isSpent);

export function withoutClusterGrants(bindings: Binding[], place: BucketPlace): Binding[] {
  return withoutGrants(bindings, place, unique([...BUCKET_GRANTS, BACKUP_GRANT].map(({ folder }) => folder)));
}

/** The state, and the VMs' bucket where that is somewhere else. */
export function storesOf<From extends Reader>(reader: From, home?: BucketHome): From['store'][] {
  const bucket = reader.bucket(home);
  return bucket.location === reader.store.location ? [reader.store] : [bucket, reader.store];
}

export async function observeRemains(
  reader: Reader,
  { toDelete, isOurs, isWhole }: DeletePlan,
): Promise<Remains> {
  if (!isWhole) return { accounts: [], hasGrants: false, revocations: [], changes: [] };
  const { spec } = reader;
  const templates = ofKind<InstanceTemplate>(toDelete, 'instanceTemplates').map(
    ({ properties }) => properties,
  );
  const home = templates.map((properties) => bootOf(properties).record).find(Boolean);
  const bucket = reader.bucket(home);
  // A cluster of the original scripts has none of this, and its owner may have no right to ask.
  const asked = <T>(work: Promise<T>) => unless(isOurs ? [] : ['forbidden', 'api-disabled'], work);

  const [found, sharing, stored] = await Promise.all([
    Promise.all(
      (['master', 'node'] as const).map((role) => asked(reader.accounts.find(ownAccount(spec, role)))),
    ),
    asked(bucket.inspect().then(() => reader.sharing(home).read())),
    Promise.all(storesOf(reader, home).map((store) => asked(storeChanges(store)))),
  ]);
  const accounts = found.flatMap((account) => (account && isOwnedBy(spec, account) ? account : []));
  const { bindings = [] } = sharing ?? {};
  const hasGrants = withoutClusterGrants(bindings, bucket.place).length < bindings.length;
  const node = await emailsOf(
    reader,
    templates.filter((one) => bootOf(one).record?.role === 'node'),
  );
  const { revocations = [] } = isOurs ? await planRoles(reader, [], { master: [], node, unmade: [] }) : {};
  const changes: Change[] = [
    ...changesToRoles('delete', revocations),
    ...unique(revocations.map(({ role }) => role))
      .filter((role) => role.startsWith('projects/'))
      .map((name): Change => ({
        action: 'keep',
        kind: 'role',
        name,
        detail: 'clusters share it, and a deleted name is blocked for weeks',
      })),
    ...accounts.map(({ email }): Change => ({ action: 'delete', kind: 'service account', name: email })),
    ...(hasGrants
      ? [{ action: 'delete', kind: 'grants', name: `gs://${bucket.place.bucket}` } as const]
      : []),
    ...stored.flatMap((some) => some ?? []),
  ];
  return { home, accounts, hasGrants, revocations, changes };
}

async function storeChanges(store: StoreReader): Promise<Change[]> {
  const names = await store.list('');
  const changes: Change[] = [];
  if (names.some((name) => isSpent(name) || name === LOCK.name))
    changes.push({ action: 'delete', kind: 'state', name: store.location });
  if (names.some((name) => name.startsWith('etcd/') && !isSpent(name))) {
    changes.push({
      action: 'keep',
      kind: 'etcd snapshots',
      name: `${store.location}/etcd`,
      detail: 'they are backups',
    });
  }
  return changes;
}
