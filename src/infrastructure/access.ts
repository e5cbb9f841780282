import { BACKUP_GRANT, BUCKET_GRANTS } from '../boot/layout.ts';
import { unique, when } from '../core/collections.ts';
import type { Account } from '../gce/accounts.ts';
import { ownAccount } from '../gce/names.ts';
import { ownershipDescription } from '../gce/ownership.ts';
import { type Binding, sameBindings } from '../gce/policy.ts';
import type { InstanceProperties } from '../gce/types.ts';
import type { Reader } from '../session/session.ts';
import type { BucketPlace } from '../state/bucket.ts';
import { type Grant, withGrants, withoutProjectWide } from '../state/sharing.ts';
import type { ProjectSnapshot } from './observe.ts';
import type { RolePlan } from './roles.ts';

/** The VMs' identities, and what each may read. */
export interface AccessPlan {
  /** The service accounts to make. */
  accounts: Account[];
  emails: Record<'master' | 'node', string[]>;
  grants: Grant[];
  /** Whether to shut the project's editors and viewers out. Never done to a bucket that somebody else made. */
  seals: boolean;
  changesPolicy: boolean;
}

export async function planAccess(
  reader: Reader,
  { bucket, sharing, accounts }: ProjectSnapshot,
  roles: RolePlan[],
): Promise<AccessPlan> {
  const { spec } = reader;
  const ofRole = (role: 'master' | 'node') =>
    emailsOf(
      reader,
      roles
        .filter(({ subject }) => subject.role === role)
        .flatMap(({ properties, wanted }) => [properties, wanted]),
    );
  const emails = { master: await ofRole('master'), node: await ofRole('node') };
  const missing = (['master', 'node'] as const)
    .filter((role) => emails[role].includes(ownAccount(spec, role)))
    .map((role) => ({ email: ownAccount(spec, role), description: ownershipDescription(spec) }))
    .filter(({ email }) => !accounts.some((account) => account.email === email));
  const grants = [...BUCKET_GRANTS, ...when(spec.etcd.schedule, BACKUP_GRANT)].flatMap(({ role, ...grant }) =>
    emails[role].map((email) => ({ email, ...grant })),
  );
  const access = { accounts: missing, emails, grants, seals: sharing?.isOurs ?? true };
  const isInPlace =
    sharing && sameBindings(policyFor(access, bucket.place, sharing.bindings), sharing.bindings);
  return { ...access, changesPolicy: !isInPlace };
}

/** The service accounts that these VMs run as. */
export async function emailsOf({ spec, projects }: Reader, vms: InstanceProperties[]): Promise<string[]> {
  const resolved = async (email: string) =>
    email === 'default'
      ? `${await projects.numberOf(spec.project)}-compute@developer.gserviceaccount.com`
      : email;
  const held = vms.flatMap(({ serviceAccounts = [] }) => serviceAccounts.map(({ email }) => email));
  return unique(await Promise.all(unique(held).map(resolved)));
}

export function policyFor(
  { grants, seals }: Pick<AccessPlan, 'grants' | 'seals'>,
  place: BucketPlace,
  bindings: Binding[],
): Binding[] {
  return withGrants(seals ? withoutProjectWide(bindings) : bindings, place, grants);
}
