import { z } from 'zod';
import type { Api, Call } from '../http.ts';
import { googleApi, ok, readBody, unlessEmpty } from './api.ts';
import { answerForRole } from './custom-roles.ts';
import { ApiError, notImplemented } from './errors.ts';
import { concurrentChange, Policy, policyWrite } from './policy.ts';
import type { Account, Project } from './project.ts';

const creation = z.strictObject({
  accountId: z.string().regex(/^[a-z][-a-z0-9]{4,28}[a-z0-9]$/, 'must be 6 to 30 lowercase characters'),
  serviceAccount: z
    .strictObject({
      displayName: z.string().max(100).optional(),
      description: z.string().max(256).optional(),
    })
    .optional(),
});

interface Iam {
  project: Project;
  /** How long a new account stays unknown. */
  lagMs: () => number;
  bucketPolicies: () => Policy[];
}

const PAGE = 2;
const VERBS: Record<string, string> = {
  'GET one': 'get',
  'DELETE one': 'delete',
  GET: 'list',
  POST: 'create',
};

/** Service accounts and custom roles. */
export function iamApi(iam: Iam): Api {
  const mutates = ({ method, url }: Call) => method !== 'GET' && !url.pathname.endsWith(':getIamPolicy');
  return googleApi('iam', (call) => ok(answer(iam, call)), mutates);
}

function answer(iam: Iam, call: Call): object {
  const { project } = iam;
  const guest = project.admit(call, 'iam.googleapis.com');
  const path = decodeURIComponent(call.url.pathname);
  const [, ofRoles, role = ''] = /^\/v1\/projects\/([^/]+)\/roles(.*)$/.exec(path) ?? [];
  if (project.isNamed(ofRoles)) return answerForRole(project, guest, call, role);
  const [, owner, email, action] =
    /^\/v1\/projects\/([^/]+)\/serviceAccounts(?:\/([^/:]+)(?::([gs]etIamPolicy))?)?$/.exec(path) ?? [];
  const verb = action ?? VERBS[email ? `${call.method} one` : call.method];
  if (!owner || !verb) throw notImplemented(`${call.method} ${path}`);
  if (!project.isNamed(owner) && !(email && owner === '-'))
    throw new ApiError(404, 'notFound', 'Unknown project');
  project.demand(guest, `iam.serviceAccounts.${verb}`, `projects/${owner}`);

  if (verb === 'create') return view(project, create(iam, call));
  if (!email) return list(project, Number(call.url.searchParams.get('pageToken')));
  const account = project.accounts.get(email);
  if (!account || !project.hasAccount(email)) throw new ApiError(404, 'notFound', 'Unknown service account');
  if (verb === 'get') return view(project, account);
  if (verb === 'getIamPolicy')
    return account.policy.read(Number(call.url.searchParams.get('options.requestedPolicyVersion') ?? 1));
  if (verb === 'setIamPolicy') {
    account.policy.write(readBody(call.body, policyWrite).policy, project.hasAccount, concurrentChange());
    return account.policy.read(3);
  }
  project.accounts.delete(email);
  const ofAccounts = [...project.accounts.values()].map(({ policy }) => policy);
  for (const policy of [project.policy, ...ofAccounts, ...iam.bucketPolicies()]) {
    policy.retire(`serviceAccount:${email}`, account.uniqueId);
  }
  return {};
}

function create({ project, lagMs }: Iam, call: Call): Account {
  const { accountId, serviceAccount } = readBody(call.body, creation);
  const email = `${accountId}@${project.id}.iam.gserviceaccount.com`;
  if (project.accounts.has(email)) {
    const message = `Service account ${accountId} already exists within project projects/${project.id}.`;
    throw new ApiError(409, 'alreadyExists', message);
  }
  const uniqueId = `1${String(process.hrtime.bigint()).padStart(20, '0')}`;
  const account = {
    ...serviceAccount,
    email,
    uniqueId,
    visibleAt: project.time.now() + lagMs(),
    policy: new Policy([]),
  };
  project.accounts.set(email, account);
  return account;
}

function list(project: Project, start: number): object {
  const all = [...project.accounts.values()].filter(({ email }) => project.hasAccount(email));
  return {
    accounts: unlessEmpty(all.slice(start, start + PAGE).map((account) => view(project, account))),
    nextPageToken: start + PAGE < all.length ? String(start + PAGE) : undefined,
  };
}

function view(project: Project, { visibleAt, policy, ...account }: Account): object {
  return {
    name: `projects/${project.id}/serviceAccounts/${account.email}`,
    projectId: project.id,
    ...account,
  };
}
