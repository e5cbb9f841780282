import { MINUTE, SECOND } from '../core/duration.ts';
import { clauseOf, hasCode, messageOf, unless } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { iam_v1 } from './apis.ts';
import { type Google, GoogleApi, rootUrlOf } from './google.ts';

export interface Account {
  email: string;
  description?: string;
}

/** A project under a domain, `example.com:demo`, is `demo.example.com` here. */
export function accountEmail(project: string, id: string): string {
  return `${id}@${project.split(':').toReversed().join('.')}.iam.gserviceaccount.com`;
}

/** Service accounts. */
export class Accounts extends GoogleApi {
  readonly #api: iam_v1.Resource$Projects$Serviceaccounts;

  constructor(
    private readonly project: string,
    google: Google,
    runtime: Runtime,
  ) {
    super(google, runtime);
    this.#api = new iam_v1.Iam({ rootUrl: rootUrlOf('iam', google.env) }).projects.serviceAccounts;
  }

  async find(email: string): Promise<Account | undefined> {
    const found = this.call(`read service account ${email}`, (options) =>
      this.#api.get({ name: this.#nameOf(email) }, options),
    );
    // For an account that is new or was deleted, IAM answers 403 even to an owner. A listing tells.
    const account = await unless(['not-found'], found).catch((error: unknown) =>
      hasCode(error, 'forbidden') ? this.#listed(email) : Promise.reject(error),
    );
    return account && { email, description: account.description ?? undefined };
  }

  /** Succeeds if it is there already: one that an earlier run made can stay out of sight for minutes. */
  async create({ email, description }: Account): Promise<void> {
    const accountId = email.replace(/@.*/, '');
    const requestBody = { accountId, serviceAccount: { displayName: accountId, description } };
    const creation = this.call(`create service account ${email}`, (options) =>
      this.#api.create({ name: `projects/${this.project}`, requestBody }, options),
    );
    await unless(['already-exists'], creation);
  }

  async delete(email: string): Promise<void> {
    const deletion = this.call(`delete service account ${email}`, (options) =>
      this.#api.delete({ name: this.#nameOf(email) }, options),
    );
    await unless(['not-found'], deletion).catch(async (error: unknown) => {
      if (!hasCode(error, 'forbidden') || (await this.#listed(email))) throw error;
    });
  }

  async #listed(email: string): Promise<iam_v1.Schema$ServiceAccount | undefined> {
    const pages = this.google.pages(this.runtime, { what: 'list service accounts' }, (pageToken, options) =>
      this.#api.list({ name: `projects/${this.project}`, pageSize: 100, pageToken }, options),
    );
    for await (const { accounts } of pages) {
      const account = accounts?.find((one) => one.email === email);
      if (account) return account;
    }
    return undefined;
  }

  #nameOf(email: string): string {
    return `projects/${this.project}/serviceAccounts/${email}`;
  }
}

/** How other APIs answer while they have not yet heard of a new account. */
export function isUnknownAccount(error: unknown): boolean {
  const message = messageOf(error);
  return (
    hasCode(error, 'not-found', 'rejected', 'forbidden') &&
    /service ?account/i.test(message) &&
    /does not exist|not found|does not have access/i.test(message)
  );
}

/** Google allows a new account seven minutes to become known. */
export function onceAccountsAreKnown<T>(runtime: Runtime, work: () => Promise<T>): Promise<T> {
  const wait = {
    what: 'a new service account to become usable',
    timeoutMs: 7 * MINUTE,
    intervalMs: 10 * SECOND,
    eager: true,
    remedy: 'Check that it exists and that you have roles/iam.serviceAccountUser on it, then run again.',
  };
  return waitFor(runtime, wait, () =>
    work().catch((error: unknown) => {
      if (!isUnknownAccount(error)) throw error;
      return new Pending(`it is still refused. ${clauseOf(error)}`);
    }),
  );
}
