import { isDeepStrictEqual } from 'node:util';
import type { Spec } from '../config/spec.ts';
import type { Change } from '../core/change.ts';
import { groupBy, unique, when } from '../core/collections.ts';
import { unless } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { listed } from '../core/words.ts';
import { onceAccountsAreKnown } from '../gce/accounts.ts';
import type { CustomRole } from '../gce/iam.ts';
import { ownershipDescription } from '../gce/ownership.ts';
import { type Binding, withBinding } from '../gce/policy.ts';
import type { ComponentName } from '../release/components.ts';
import type { Reader, Session } from '../session/session.ts';
import { accountsGrantedOn, recordGrantsOn } from '../state/grants.ts';
import { CATALOG } from './catalog.ts';

// The components run as the masters' service account, which has no role in the project without them.

export interface Grant {
  /** The project's id, or a service account's email address. */
  resource: string;
  role: string;
  member: string;
}

export interface RolesPlan {
  customRoles: CustomRole[];
  grants: Grant[];
  /** What kuberoll granted, and no component needs any more. */
  revocations: Grant[];
}

/** The service accounts of the masters and of the nodes. Those in `unmade` do not exist yet. */
export type Emails = Record<'master' | 'node' | 'unmade', string[]>;

/** It always holds. Its title tells our bindings from the user's own for the same role, which must stay. */
const conditionOf = (spec: Spec) => ({
  title: ownershipDescription(spec).slice(0, 100),
  expression: 'request.time > timestamp("2000-01-01T00:00:00Z")',
});

const isOurs = (spec: Spec, { condition }: Binding) => condition?.title === conditionOf(spec).title;

const isAmong = (some: Grant[]) => (grant: Grant) => some.some((other) => isDeepStrictEqual(other, grant));

export async function planRoles(reader: Reader, names: ComponentName[], emails: Emails): Promise<RolesPlan> {
  const { spec, iam } = reader;
  const components = names.map((name) => CATALOG[name]);
  const customRoles = components.flatMap(({ customRole }): CustomRole[] => {
    if (!customRole) return [];
    const { id, ...role } = customRole;
    return [{ name: `projects/${spec.project}/roles/${id}`, ...role }];
  });
  const roles = unique([...components.flatMap((one) => one.roles), ...customRoles.map(({ name }) => name)]);
  const actsAs = when(
    components.some(({ actsAsNodes }) => actsAsNodes),
    ...emails.node,
  );
  const wanted = emails.master.flatMap((email): Grant[] => {
    const member = `serviceAccount:${email}`;
    return [
      ...actsAs.map((resource) => ({ resource, role: 'roles/iam.serviceAccountUser', member })),
      ...roles.map((role) => ({ resource: spec.project, role, member })),
    ];
  });

  // Whoever wants no component need not be allowed to read the project's roles.
  const inProject = await unless(when(names.length === 0, 'forbidden'), grantedOn(reader, spec.project));
  const known = inProject?.length ? unique([...emails.node, ...(await accountsGrantedOn(reader.store))]) : [];
  const accounts = known.filter((email) => !emails.unmade.includes(email));
  const onAccounts = await Promise.all(
    accounts.map((email) =>
      unless(actsAs.includes(email) ? [] : ['forbidden', 'not-found'], grantedOn(reader, email)),
    ),
  );
  // Those in the project come last, since only they lead to the others.
  const granted = [...onAccounts, inProject].flatMap((some) => some ?? []);
  const exist = await Promise.all(customRoles.map((role) => iam.hasRole(role)));
  return {
    customRoles: customRoles.filter((_, index) => !exist[index]),
    grants: wanted.filter((grant) => !isAmong(granted)(grant)),
    revocations: granted.filter((grant) => !isAmong(wanted)(grant)),
  };
}

async function grantedOn({ spec, iam }: Reader, resource: string): Promise<Grant[]> {
  return (await iam.bindings(resource))
    .filter((binding) => isOurs(spec, binding))
    .flatMap(({ role, members }) => members.map((member) => ({ resource, role, member })));
}

const byResource = (grants: Grant[]) => [...groupBy(grants, ({ resource }) => resource)];

const rolesIn = (grants: Grant[]) => listed(unique(grants.map(({ role }) => role)), Infinity);

export const changesToRoles = (action: 'create' | 'delete', grants: Grant[]): Change[] =>
  byResource(grants).map(([name, some]) => ({
    action,
    kind: 'grants',
    name,
    detail: `${rolesIn(some)}, for the masters`,
  }));

export const permissionsFor = (spec: Spec, grants: Grant[]): string[] =>
  byResource(grants).map(([resource]) =>
    resource === spec.project ? 'resourcemanager.projects.setIamPolicy' : 'iam.serviceAccounts.setIamPolicy',
  );

export async function grantRoles(session: Session, { customRoles, grants }: RolesPlan): Promise<void> {
  const { spec, iam } = session;
  for (const role of customRoles) await iam.ensureRole(role);
  const condition = conditionOf(spec);
  const accounts = grants.map(({ resource }) => resource).filter((resource) => resource !== spec.project);
  await recordGrantsOn(session.store, accounts);
  // The project first: it is where a later run looks for what to take back.
  for (const [resource, some] of byResource(grants).reverse()) {
    const add = (bindings: Binding[], { role, member }: Grant) =>
      withBinding(bindings, { role, members: [member], condition });
    await onceAccountsAreKnown(session, () =>
      iam.editBindings(resource, (bindings) => some.reduce(add, bindings)),
    );
    say(session, resource, `granted ${rolesIn(some)} to the masters`);
  }
}

export async function revokeRoles(session: Session, revocations: Grant[]): Promise<void> {
  for (const [resource, some] of byResource(revocations)) {
    const without = (binding: Binding): Binding => {
      const isRevoked = (member: string) =>
        isOurs(session.spec, binding) && isAmong(some)({ resource, role: binding.role, member });
      return { ...binding, members: binding.members.filter((member) => !isRevoked(member)) };
    };
    await session.iam.editBindings(resource, (bindings) =>
      bindings.map(without).filter(({ members }) => members.length > 0),
    );
    say(session, resource, `took ${rolesIn(some)} back from the masters`);
  }
}
