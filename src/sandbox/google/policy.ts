import { z } from 'zod';
import { unlessEmpty } from './api.ts';
import { ApiError, badRequest, notImplemented } from './errors.ts';
import { roleGrants } from './roles.ts';

const MEMBER =
  /^(allUsers|allAuthenticatedUsers|(deleted:)?(user|group|domain|serviceAccount|project(Owner|Editor|Viewer)):\S+)$/;

const binding = z.strictObject({
  role: z.string().regex(/^((projects|organizations)\/[^/]+\/)?roles\/[\w.]+$/),
  members: z.array(z.string().regex(MEMBER)),
  condition: z
    .strictObject({ title: z.string(), description: z.string().optional(), expression: z.string() })
    .optional(),
});

export const policySchema = z.object({
  version: z.int().optional(),
  etag: z.string().optional(),
  bindings: z.array(binding).default([]),
  auditConfigs: z.array(z.unknown()).optional(),
});

export const policyWrite = z.strictObject({ policy: policySchema, updateMask: z.string().optional() });

export const concurrentChange = () =>
  new ApiError(409, 'aborted', 'There were concurrent policy changes. Please retry.');

type Binding = z.output<typeof binding>;

/** The IAM policy of a project or a bucket. */
export class Policy {
  private revision = 1;
  private auditConfigs?: unknown[];

  constructor(public bindings: Binding[]) {}

  get etag(): string {
    return Buffer.from(`revision ${this.revision}`).toString('base64');
  }

  /** A reader that asks for less than version 3 is not shown conditions, and must not write back. */
  read(version = 1) {
    const conditional = this.bindings.some(({ condition }) => condition);
    const bindings = this.bindings.map(({ role, members, condition }, index) =>
      condition && version < 3
        ? { role: `${role}_withcond_${index}`, members }
        : { role, members, condition },
    );
    const { etag, auditConfigs } = this;
    return {
      version: conditional && version === 3 ? 3 : 1,
      etag,
      bindings: unlessEmpty(bindings),
      auditConfigs,
    };
  }

  write(
    next: z.output<typeof policySchema>,
    accountExists: (email: string) => boolean,
    stale: ApiError,
    roleExists = (_name: string) => true,
  ): void {
    if (next.etag !== undefined && next.etag !== this.etag) throw stale;
    for (const { role, members, condition } of next.bindings) {
      if (role.includes('_withcond_')) throw badRequest(`Role ${role} is not supported for this resource.`);
      if (role.startsWith('projects/') && !roleExists(role))
        throw badRequest(`Role (${role}) does not exist in the resource's hierarchy.`);
      if (condition && next.version !== 3) throw badRequest('A policy with conditions must have version 3.');
      if (condition) holds(condition.expression, '');
      const emails = members.flatMap((member) => /^serviceAccount:(.*)/.exec(member)?.[1] ?? []);
      const unknown = emails.find((email) => !accountExists(email));
      if (unknown) throw badRequest(`Service account ${unknown} does not exist.`);
    }
    this.bindings = next.bindings.filter(({ members }) => members.length > 0);
    this.auditConfigs = next.auditConfigs;
    this.revision += 1;
  }

  /** As when an account is deleted: its bindings stay, and no longer name a later account of that name. */
  retire(member: string, uniqueId: string): void {
    for (const entry of this.bindings) {
      entry.members = entry.members.map((name) =>
        name === member ? `deleted:${name}?uid=${uniqueId}` : name,
      );
    }
    this.revision += 1;
  }

  rolesOf(identities: string[], resource = ''): string[] {
    return this.bindings
      .filter(({ members }) => members.some((member) => identities.includes(member)))
      .filter(({ condition }) => !condition || holds(condition.expression, resource))
      .map(({ role }) => role);
  }

  allows(identities: string[], permission: string, resource = ''): boolean {
    return this.rolesOf(identities, resource).some((role) => roleGrants(role, permission));
  }
}

/** The part of CEL that limits a binding to some objects, or to the time after a date. */
function holds(expression: string, resource: string): boolean {
  const alternatives = expression
    .split('||')
    .map((part) => part.split('&&').map((term) => test(term, resource)));
  return alternatives.some((terms) => terms.every(Boolean));
}

function test(term: string, resource: string): boolean {
  const since = /^\s*request\.time\s*>\s*timestamp\("(.+)"\)\s*$/.exec(term)?.[1];
  if (since) return Date.parse(since) < Date.now();
  const pattern = /^\s*(!?)resource\.name(?:\.(startsWith|endsWith)\(|\s*==\s*)(["'])(.*)\3\)?\s*$/;
  const [, negated, method, , text] = pattern.exec(term) ?? [];
  if (text === undefined) throw notImplemented(`the condition ${term.trim()}`);
  const matches =
    method === 'startsWith' || method === 'endsWith' ? resource[method](text) : resource === text;
  return matches !== (negated === '!');
}
