import { bootOf } from '../boot/boot.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { unique } from '../core/collections.ts';
import { type Account, accountEmail } from '../gce/accounts.ts';
import { ownAccount } from '../gce/names.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import type { Instance } from '../gce/types.ts';
import { machineOf, subjectsOf } from '../machine/user-metadata.ts';
import type { Reader } from '../session/session.ts';
import type { StoredCluster } from '../state/cluster.ts';
import type { Journal } from '../state/journal.ts';
import type { MasterRecord } from '../state/masters.ts';
import type { Progress } from '../state/progress.ts';
import type { BucketView } from '../state/sharing.ts';
import { Inventory, type Kind } from './inventory.ts';

/** All that is there of a cluster, which may be nothing, a part, or the whole. */
export interface ProjectSnapshot {
  inventory: Inventory;
  /** Those that have this cluster's ownership description. */
  masters: Instance[];
  masterRecord: MasterRecord;
  journal: Journal;
  stored: Progress<StoredCluster | undefined>;
  phase?: StoredCluster['phase'];
  bucket: ReturnType<Reader['bucket']>;
  /** Absent if the bucket is. */
  sharing?: BucketView;
  /** The names of the cluster's objects in the bucket. */
  objects: string[];
  /** The service accounts that exist, of those that the cluster may use. */
  accounts: Account[];
}

const KINDS: Kind[] = [
  'instances',
  'addresses',
  'backendServices',
  'disks',
  'firewalls',
  'forwardingRules',
  'healthChecks',
  'instanceGroupManagers',
  'instanceGroups',
  'instanceTemplates',
  'networks',
  'routers',
  'subnetworks',
];

export async function observeProject(cluster: Cluster): Promise<ProjectSnapshot> {
  const inventory = await Inventory.take(cluster, KINDS);
  const bucket = cluster.bucket();
  await bucket.inspect();
  const [masterRecord, journal, stored, sharing, objects, accounts] = await Promise.all([
    cluster.masterRecord(),
    cluster.journal(),
    cluster.stored(),
    cluster.sharing().read(),
    bucket.list(''),
    observeAccounts(cluster),
  ]);
  const masters = (await cluster.masterVms()).filter(
    (vm) => isOwnedBy(cluster.spec, vm) && bootOf(vm).record,
  );
  return {
    inventory,
    masters,
    masterRecord,
    journal,
    stored,
    phase: stored.content?.phase,
    bucket,
    sharing,
    objects,
    accounts,
  };
}

async function observeAccounts({ spec, accounts }: Reader): Promise<Account[]> {
  const emails = subjectsOf(spec).map(
    (subject) => machineOf(spec, subject).serviceAccount ?? ownAccount(spec, subject.role),
  );
  // Another project's account, or the default one, is taken on trust.
  const local = unique(emails).filter((email) => email.endsWith(accountEmail(spec.project, '')));
  const found = await Promise.all(local.map((email) => accounts.find(email)));
  return found.flatMap((account) => account ?? []);
}
