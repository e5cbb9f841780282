import type { AuthClient, gaxios } from 'google-auth-library';
import { untilAborted, withDeadline } from '../core/deadline.ts';
import { MINUTE } from '../core/duration.ts';
import { failure, hasCode } from '../core/errors.ts';
import { pages } from '../core/pages.ts';
import { withRetries } from '../core/retry.ts';
import type { Environment, Runtime } from '../core/runtime.ts';
import { Contact } from '../net/contact.ts';
import { loadCredentials } from './credentials.ts';
import { type Attempt, replyError } from './errors.ts';

type Api = 'compute' | 'storage' | 'cloudresourcemanager' | 'iam';

/** Where an API is served: Google's address, or the one that gcloud would use instead. */
export function rootUrlOf(api: Api, env: Environment): string {
  const variable = `CLOUDSDK_API_ENDPOINT_OVERRIDES_${api.toUpperCase()}`;
  const url = env[variable] || `https://${api}.googleapis.com`;
  if (/^https?:/.test(url) && URL.canParse(url)) return `${new URL(url).origin}/`;
  throw failure('bad-variable', `${variable} is not a URL.`, 'Correct it, or unset it.');
}

/** Options for a `googleapis` call, which put it under our credentials, deadline and retry policy. */
export interface CallOptions {
  auth: AuthClient;
  signal: AbortSignal;
  retry: false;
  validateStatus: () => true;
}

export interface Call extends Attempt {
  timeoutMs?: number;
  /** "Not ready" is the resource's state, which the caller wants to know at once. */
  isBusyAnAnswer?: boolean;
  /** Throws if the request, which a retry may send a minute late, is no longer safe. */
  beforeAttempt?: () => Promise<void>;
}

type Reply<T> = Pick<gaxios.GaxiosResponse<T>, 'status' | 'data'>;

/** The one way to Google's APIs. It outlives a `Runtime`, so that cleaning up can reuse its credentials. */
export class Google {
  readonly #contact = new Contact(
    'Check the network, and any proxy or CLOUDSDK_API_ENDPOINT_OVERRIDES_* variable.',
  );
  #credentials?: Promise<AuthClient>;

  constructor(readonly env: Environment) {}

  /** Calls `send` until it succeeds or fails for good. The reply's data, or one of our errors. */
  call<T>(runtime: Runtime, call: Call, send: (options: CallOptions) => Promise<Reply<T>>): Promise<T> {
    const attempt = async () => {
      try {
        return await this.#attempt(runtime, call, send);
      } catch (error) {
        if (!hasCode(error, 'unauthenticated')) throw error;
        // A token can lapse in mid-run. A fresh one gets one try.
        this.#credentials = undefined;
        return this.#attempt(runtime, call, send);
      }
    };
    return withRetries(runtime, attempt, undefined, ({ code }) => !(call.isBusyAnAnswer && code === 'busy'));
  }

  /** Each page of a listing. */
  pages<Page extends { nextPageToken?: string | null }>(
    runtime: Runtime,
    call: Call,
    send: (pageToken: string | undefined, options: CallOptions) => Promise<Reply<Page>>,
  ): AsyncGenerator<Page> {
    return pages(
      (token) => this.call(runtime, call, (options) => send(token, options)),
      (page) => page.nextPageToken,
    );
  }

  async #attempt<T>(
    runtime: Runtime,
    call: Call,
    send: (options: CallOptions) => Promise<Reply<T>>,
  ): Promise<T> {
    await call.beforeAttempt?.();
    const auth = await this.#auth(runtime);
    const reply = await withDeadline(runtime.signal, call.timeoutMs ?? MINUTE, (signal) =>
      untilAborted(signal, send({ auth, signal, retry: false, validateStatus: () => true })),
    ).catch((error: unknown) => {
      runtime.signal.throwIfAborted();
      // With every status accepted, only a failed token refresh has a response to show.
      const refusal = (error as gaxios.GaxiosError).response?.status ?? 0;
      if (refusal >= 400 && refusal < 500) throw replyError(call, 401, '');
      throw this.#contact.failed(`Google, asked to ${call.what}`, error);
    });
    this.#contact.made();
    if (reply.status < 300) return reply.data;
    throw replyError(call, reply.status, textOf(reply.data));
  }

  /** A failure is not remembered: the cleanup that follows it should get a try of its own. */
  async #auth({ signal }: Runtime): Promise<AuthClient> {
    try {
      return await untilAborted(signal, (this.#credentials ??= loadCredentials(this.env)));
    } catch (error) {
      this.#credentials = undefined;
      throw error;
    }
  }
}

function textOf(data: unknown): string {
  if (typeof data === 'string') return data;
  return data instanceof ArrayBuffer ? Buffer.from(data).toString() : (JSON.stringify(data) ?? '');
}

/** One of Google's APIs, as one run calls it. */
export class GoogleApi {
  constructor(
    protected readonly google: Google,
    protected readonly runtime: Runtime,
  ) {}

  /** `what` completes "Could not …". */
  protected call<T>(
    what: string,
    send: (options: CallOptions) => Promise<Reply<T>>,
    timeoutMs?: number,
  ): Promise<T> {
    return this.google.call(this.runtime, { what, timeoutMs }, send);
  }
}
