import { randomBytes } from 'node:crypto';
import type { Call } from '../http.ts';
import type { Time } from '../timers.ts';
import type { Constraints } from './constraints.ts';
import { ApiError } from './errors.ts';
import { Policy } from './policy.ts';
import { scopesAllow } from './roles.ts';

export interface Account {
  email: string;
  uniqueId: string;
  displayName?: string;
  description?: string;
  /** A new account is unknown to every API until then. */
  visibleAt: number;
  /** Who may act as it. */
  policy: Policy;
}

export interface CustomRole {
  name: string;
  stage?: string;
  includedPermissions?: string[];
  deleted?: boolean;
}

/** A VM, calling with the token of its service account. */
export interface Guest {
  email: string;
  scopes: string[];
}

export const OPERATOR = 'operator@example.com';
const GUEST_TOKEN = 'sandbox-vm.';

/** A project, and who may do what in it. The operator may do all that is not in `denied`. */
export class Project {
  readonly defaultAccount: string;
  readonly accounts = new Map<string, Account>();
  readonly policy: Policy;
  /** By their full names. */
  readonly roles = new Map<string, CustomRole>();
  /** The account that managed instance groups act as. */
  readonly apisAgent: string;
  constraints: Constraints = {};
  readonly denied = new Set<string>();
  /** By service name, such as `compute.googleapis.com`. */
  readonly disabledApis = new Set<string>();
  private readonly guests = new Map<string, Guest>();

  constructor(
    readonly id: string,
    readonly time: Time,
    readonly number = '123456789012',
  ) {
    const email = `${number}-compute@developer.gserviceaccount.com`;
    this.defaultAccount = email;
    this.apisAgent = `${number}@cloudservices.gserviceaccount.com`;
    this.policy = new Policy([
      { role: 'roles/owner', members: [`user:${OPERATOR}`] },
      { role: 'roles/editor', members: [`serviceAccount:${email}`] },
    ]);
    const displayName = 'Compute Engine default service account';
    this.accounts.set(email, {
      email,
      displayName,
      uniqueId: '100000000000000000001',
      visibleAt: 0,
      policy: new Policy([]),
    });
  }

  isNamed(name: string | null | undefined): boolean {
    return name === this.id || name === this.number;
  }

  hasAccount = (email: string): boolean =>
    (this.accounts.get(email)?.visibleAt ?? Infinity) <= this.time.now();

  issueToken(guest: Guest): string {
    const token = GUEST_TOKEN + randomBytes(12).toString('hex');
    this.guests.set(token, guest);
    return token;
  }

  /** Lets a call into `service`. Returns the VM that made it, or nothing for the operator. */
  admit({ headers }: Pick<Call, 'headers'>, service: string): Guest | undefined {
    if (this.disabledApis.has(service)) throw this.disabled(service);
    const token = headers.authorization?.replace(/^Bearer /, '');
    if (token === undefined) return undefined;
    const guest = this.guests.get(token);
    // A script whose token came out empty or cut must not pass for the operator.
    const isBroken = token === 'Bearer' || token === 'null' || token.startsWith(GUEST_TOKEN);
    if (guest ? this.accounts.has(guest.email) : !isBroken) return guest;
    throw new ApiError(401, 'authError', 'Request had invalid authentication credentials.');
  }

  /** `own` is the policy of the resource itself, where it has one. */
  allows(guest: Guest | undefined, permission: string, resource = '', own?: Policy): boolean {
    if (!guest) return !this.denied.has(permission);
    if (!this.hasAccount(guest.email) || !scopesAllow(guest.scopes, permission)) return false;
    const identities = [`serviceAccount:${guest.email}`, 'allUsers', 'allAuthenticatedUsers'];
    const roles = this.policy.rolesOf(identities);
    for (const basic of ['Owner', 'Editor', 'Viewer']) {
      if (roles.includes(`roles/${basic.toLowerCase()}`)) identities.push(`project${basic}:${this.id}`);
    }
    const custom = roles.flatMap((name) => this.roles.get(name) ?? []).filter(({ deleted }) => !deleted);
    if (custom.some(({ includedPermissions }) => includedPermissions?.includes(permission))) return true;
    return [this.policy, own].some((policy) => policy?.allows(identities, permission, resource));
  }

  demand(guest: Guest | undefined, permission: string, resource: string, own?: Policy): void {
    if (this.allows(guest, permission, '', own)) return;
    throw new ApiError(403, 'forbidden', `Required '${permission}' permission for '${resource}'`);
  }

  private disabled(service: string): ApiError {
    const page = `https://console.developers.google.com/apis/api/${service}/overview?project=${this.number}`;
    const message = `${service} has not been used in project ${this.number} before or it is disabled. Enable it by visiting ${page} then retry.`;
    return new ApiError(403, 'accessNotConfigured', message);
  }
}
