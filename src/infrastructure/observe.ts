import { unique } from '../core/collections.ts';
import { type Account, accountEmail, Accounts } from '../gce/accounts.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import type { Instance } from '../gce/types.ts';
import type { BucketStore } from '../state/bucket.ts';
import { CLUSTER, type StoredCluster } from '../state/cluster.ts';
import { readDocument } from '../state/document.ts';
import { type BucketView, Sharing } from '../state/sharing.ts';
import { vmBucket } from '../session/bucket.ts';
import { Inventory, type Kind } from './inventory.ts';
import { bootRecordOf } from '../cluster/masters.ts';
import { MasterRecord } from '../state/masters.ts';
import type { Session } from '../session/session.ts';
import { accountId } from '../gce/names.ts';
import { machineOf, subjectsOf } from './offline.ts';

/** All that is there of a cluster, which may be nothing, a part, or the whole. */
export interface Site {
  inventory: Inventory;
  /** Those that carry our mark. */
  masters: Instance[];
  masterRecord: MasterRecord;
  stored?: StoredCluster;
  bucket: BucketStore;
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

export const ownAccount = ({ project, name }: Session['spec'], role: 'master' | 'node') =>
  accountEmail(project, accountId(name, role));

export async function observeSite(session: Session): Promise<Site> {
  const { spec, store, google } = session;
  const inventory = await Inventory.take(session, KINDS);
  const bucket = vmBucket(session);
  await bucket.inspect();
  const [masterRecord, { content: stored }, sharing, objects, accounts] = await Promise.all([
    MasterRecord.read(store),
    readDocument(store, CLUSTER),
    new Sharing(bucket, google, session).read(),
    bucket.list(''),
    observeAccounts(session),
  ]);
  const masters = inventory
    .all('instances')
    .filter((vm) => isOwnedBy(spec, vm) && bootRecordOf(vm)?.role === 'master');
  return { inventory, masters, masterRecord, stored, bucket, sharing, objects, accounts };
}

async function observeAccounts(session: Session): Promise<Account[]> {
  const { spec, google } = session;
  const accounts = new Accounts(spec.project, google, session);
  const emails = subjectsOf(spec).map(
    (subject) => machineOf(spec, subject).serviceAccount ?? ownAccount(spec, subject.role),
  );
  // Another project's account, or the default one, is taken on trust.
  const local = unique(emails).filter((email) => email.endsWith(accountEmail(spec.project, '')));
  const found = await Promise.all(local.map((email) => accounts.find(email)));
  return found.flatMap((account) => account ?? []);
}
