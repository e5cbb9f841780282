import { createInterface } from 'node:readline';
import { untilAborted } from '../core/deadline.ts';
import { MINUTE, SECOND } from '../core/duration.ts';
import { failure, hasCode, unless } from '../core/errors.ts';
import { withRetries } from '../core/retry.ts';
import type { Runtime } from '../core/runtime.ts';
import type { Request, Response } from '../net/http.ts';
import type { Connection } from './connection.ts';
import { statusError } from './errors.ts';
import type { Access } from './kubeconfig.ts';
import { type ListPage, pagesReadAhead, readPage, withoutManagedFields } from './list-page.ts';

type Query = Record<string, string>;

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR';
  object: T;
}

const PAGE_SIZE = '500';
const WATCH_MS = 2 * MINUTE;

export type KubeReader = Pick<
  Kube,
  'connection' | 'access' | 'get' | 'find' | 'scan' | 'list' | 'probe' | 'review' | 'dryRun'
>;

/**
 * The Kubernetes API, by path, as plain JSON. The client library supplies credentials; its typed
 * calls know only today's API versions, and clusters from 2016 must work too.
 */
export class Kube {
  constructor(
    readonly connection: Connection,
    private readonly runtime: Runtime,
  ) {}

  async access(): Promise<Access> {
    return (await this.connection.link()).access;
  }

  get<T>(path: string, query?: Query): Promise<T> {
    return withRetries(this.runtime, () => this.once<T>('GET', withQuery(path, query)));
  }

  find<T>(path: string): Promise<T | undefined> {
    return unless(['not-found'], this.get<T>(path));
  }

  /** Keeps only what `keep` makes of each item, so that a large list is never held whole. Items have no `managedFields` unless asked. */
  async scan<T, Kept>(path: string, keep: (item: T) => Kept, query?: Query, { managedFields = false } = {}) {
    const items: Kept[] = [];
    let resourceVersion = '';
    const pages = pagesReadAhead((token, onToken) => {
      const target = withQuery(path, { ...query, limit: PAGE_SIZE, ...(token && { continue: token }) });
      return withRetries(this.runtime, () =>
        this.#send(target, { method: 'GET' }, async ({ body }) => {
          const text = await readPage(body, onToken);
          return JSON.parse(managedFields ? text : withoutManagedFields(text)) as ListPage<T>;
        }),
      );
    });
    for await (const page of pages) {
      for (const item of page.items ?? []) items.push(keep(item));
      resourceVersion = page.metadata?.resourceVersion ?? '';
    }
    return { items, resourceVersion };
  }

  async list<T>(path: string, query?: Query): Promise<T[]> {
    return (await this.scan<T, T>(path, (item) => item, query)).items;
  }

  create<T>(path: string, body: object): Promise<T> {
    return withRetries(this.runtime, () => this.once<T>('POST', path, body));
  }

  /** A JSON merge patch. With `metadata.resourceVersion` it fails as `conflict` if the object has changed. */
  patch<T>(path: string, body: object): Promise<T> {
    return withRetries(this.runtime, () => this.once<T>('PATCH', path, body));
  }

  /** A server-side apply of YAML or JSON, as the masters' boot script makes one. */
  apply(path: string, manifest: string, query?: Query): Promise<void> {
    const target = withQuery(path, { fieldManager: 'kuberoll', force: 'true', ...query });
    const headers = { 'Content-Type': 'application/apply-patch+yaml' };
    return withRetries(this.runtime, () =>
      this.#send(target, { method: 'PATCH', body: manifest, headers }, ({ body }) => body.dump()),
    );
  }

  /** The same, which the server judges and does not store. */
  dryRun(path: string, manifest: string): Promise<void> {
    return this.apply(path, manifest, { dryRun: 'All' });
  }

  /** Succeeds if the object is already gone, or if `uid` is given and another has taken its name. */
  async delete(path: string, uid?: string): Promise<void> {
    const options = uid ? { apiVersion: 'v1', kind: 'DeleteOptions', preconditions: { uid } } : undefined;
    await unless(
      ['not-found', 'conflict'],
      withRetries(this.runtime, () => this.once('DELETE', path, options)),
    );
  }

  /** Posts a question, such as a SelfSubjectAccessReview, which changes nothing. */
  review<T>(path: string, body: object): Promise<T> {
    return this.create(path, body);
  }

  /** One short attempt to read, for a server that may be down. */
  probe<T>(path: string): Promise<T> {
    return this.once('GET', path, undefined, 10 * SECOND);
  }

  /** One attempt, for callers that poll or judge the answer themselves. */
  once<T>(method: string, path: string, body?: object, timeoutMs?: number): Promise<T> {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const content = body && { body: JSON.stringify(body), headers: { 'Content-Type': type } };
    return this.#send(path, { method, timeoutMs, ...content }, async ({ body: reply, headers }) => {
      const isJson = String(headers['content-type']).includes('json');
      return (await (isJson ? reply.json() : reply.text())) as T;
    });
  }

  /** Reports changes after `resourceVersion`, until the server ends the watch, as it may at any time. */
  watch<T>(path: string, resourceVersion: string, report: (event: WatchEvent<T>) => void): Promise<void> {
    const query = { watch: 'true', resourceVersion, timeoutSeconds: String(WATCH_MS / 1000) };
    return this.#send(
      withQuery(path, query),
      { method: 'GET', timeoutMs: WATCH_MS * 1.25 },
      async ({ body }) => {
        for await (const line of createInterface({ input: body })) {
          const event = JSON.parse(line) as WatchEvent<T>;
          if (event.type === 'ERROR') throw failure('expired', `The watch of ${path} is out of date.`);
          report(event);
        }
      },
    );
  }

  async #send<T>(path: string, request: Omit<Request, 'signal'>, read: (response: Response) => Promise<T>) {
    const attempt = async () => {
      const link = this.connection.link();
      const { access, http } = await untilAborted(this.runtime.signal, link);
      const headers = { Accept: 'application/json, */*', ...access.headers, ...request.headers };
      return http.send(
        access.server + path,
        { ...request, headers, signal: this.runtime.signal },
        async (response) => {
          if (response.statusCode < 300) return read(response);
          if (response.statusCode === 401) this.connection.expire(link);
          const what = `${request.method} ${path.split('?')[0]}`;
          throw statusError(what, access.context, response.statusCode, await response.body.text());
        },
      );
    };
    // A token can lapse in mid-run. A fresh one gets one try.
    return attempt().catch((error: unknown) =>
      hasCode(error, 'kube-unauthenticated') ? attempt() : Promise.reject(error),
    );
  }
}

function withQuery(path: string, query?: Query): string {
  return query ? `${path}?${new URLSearchParams(query).toString()}` : path;
}
