import { createHash, randomUUID } from 'node:crypto';
import { unique } from '../core/collections.ts';
import { MINUTE } from '../core/duration.ts';
import { failure, unless } from '../core/errors.ts';
import { withRetries } from '../core/retry.ts';
import type { Runtime } from '../core/runtime.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { listed } from '../core/words.ts';
import { FailedOperation, operationError } from './errors.ts';
import { type Call, type Google, rootUrlOf } from './google.ts';
import { holdsVms, locate, nameOf, pathOf } from './paths.ts';
import { type SdkRequest, sendThroughSdk } from './sdk.ts';
import type { Metadata, Operation } from './types.ts';

export interface Change {
  body?: object;
  /** Query parameters, by their names in the API. */
  params?: object;
  /** Give one to make the request safe to repeat from a later run. */
  requestId?: string;
  beforeAttempt?: Call['beforeAttempt'];
}

interface Listing {
  filter?: string;
  method?: string;
  field?: string;
  body?: object;
}

type Page = Record<string, unknown> & { nextPageToken?: string };

export type ComputeReader = Pick<Compute, 'get' | 'find' | 'read' | 'list' | 'listEverywhere'>;

/** Compute Engine, by resource path. A change returns once its operation is seen to have succeeded. */
export class Compute {
  constructor(
    private readonly google: Google,
    private readonly runtime: Runtime,
  ) {}

  get<T>(path: string): Promise<T> {
    const location = locate(path);
    const family = location.name?.startsWith('family/') ? location.name.slice('family/'.length) : undefined;
    const request = family
      ? { location: { ...location, name: undefined }, method: 'getFromFamily', params: { family } }
      : { location, method: 'get' };
    return this.#send({ what: `read ${pathOf(path)}` }, request);
  }

  find<T>(path: string): Promise<T | undefined> {
    return unless(['not-found'], this.get<T>(path));
  }

  /** A method that changes nothing, such as `getSerialPortOutput`. */
  read<T>(path: string, method: string, { params, body }: Change = {}): Promise<T> {
    return this.#send(
      { what: `${method} of ${pathOf(path)}`, isBusyAnAnswer: true },
      { location: locate(path), method, params, body },
    );
  }

  /** Every page of a collection, or of a listing method whose results are in `field`. */
  list<T>(path: string, { filter, method = 'list', field = 'items', body }: Listing = {}): Promise<T[]> {
    return this.#gather(path, { method, params: filter ? { filter } : {}, body }, (page) => page[field]);
  }

  /**
   * A collection across all of a project's zones and regions. What is in a zone that is down must not be taken for
   * gone, so that is a failure unless `canDoWithout` says otherwise.
   */
  async listEverywhere<T>(
    project: string,
    collection: string,
    filter?: string,
    canDoWithout?: (scopes: string[], found: T[]) => boolean,
  ): Promise<T[]> {
    const path = `projects/${project}/aggregated/${collection}`;
    const request = { method: 'aggregatedList', params: { filter, returnPartialSuccess: true } };
    const down: string[] = [];
    const found = await this.#gather<T>(path, request, ({ items = {}, unreachables = [] }) => {
      const scopes = Object.entries(items as Record<string, Page & { warning?: { code?: string } }>);
      const warned = scopes
        .filter(([, { warning }]) => warning?.code === 'UNREACHABLE')
        .map(([scope]) => scope);
      down.push(...[...(unreachables as string[]), ...warned].map(nameOf));
      return scopes.flatMap(([, scope]) => scope[collection] ?? []);
    });
    if (down.length === 0 || canDoWithout?.(unique(down), found)) return found;
    throw failure(
      'unavailable',
      `Could not list the ${collection} of ${project}: Compute Engine does not answer for ${listed(unique(down))}.`,
      'What is there cannot be told from what is gone. Run the same command again once the outage is over.',
    );
  }

  insert<Body extends { name: string }>(collection: string, body: Body, params?: object): Promise<void> {
    return this.#change(`create ${pathOf(collection)}/${body.name}`, collection, 'insert', { body, params });
  }

  patch(path: string, body: object): Promise<void> {
    return this.#change(`change ${pathOf(path)}`, path, 'patch', { body });
  }

  /** Succeeds if the resource is already gone. VMs go through machine/destroy.ts alone. */
  async delete(path: string): Promise<void> {
    if (holdsVms(path)) throw new TypeError(`${path} must be deleted by \`destroy\`.`);
    await unless(['not-found'], this.act(path, 'delete'));
  }

  /** Any other change, such as `resize` or `setMetadata`. */
  act(path: string, method: string, change: Change = {}): Promise<void> {
    return this.#change(
      `${method === 'delete' ? method : `${method} on`} ${pathOf(path)}`,
      path,
      method,
      change,
    );
  }

  async #change(what: string, path: string, method: string, change: Change): Promise<void> {
    const { body, params, beforeAttempt } = change;
    const call = { what, metadata: metadataIn(body), beforeAttempt };
    // One id until its operation is seen to fail: a request whose reply was lost is not carried out twice.
    let requestId = change.requestId ?? randomUUID();
    const attempt = async () => {
      const request = { location: locate(path), method, body, params: { ...params, requestId } };
      const operation = await this.#finished(await this.#send<Operation>(call, request), what);
      // DONE says only that it ended.
      const errors = operation.error?.errors ?? [];
      if (errors.length === 0) return;
      requestId = successorOf(requestId);
      throw operationError(call, errors, operation.httpErrorStatusCode);
    };
    // Any other error has had its retries already.
    await withRetries(this.runtime, attempt, undefined, (error) => error instanceof FailedOperation);
  }

  async #finished(started: Operation, what: string): Promise<Operation> {
    if (started.status === 'DONE') return started;
    // The server holds each `wait` for up to two minutes, or not at all.
    const call = { what: `learn how the attempt to ${what} ended`, timeoutMs: 3 * MINUTE };
    const wait = { what: `Compute Engine to ${what}`, timeoutMs: 30 * MINUTE, intervalMs: 500, eager: true };
    return waitFor(this.runtime, wait, async () => {
      const operation = await this.#send<Operation>(call, {
        location: locate(started.selfLink),
        method: 'wait',
      });
      return operation.status === 'DONE'
        ? operation
        : new Pending(`${operation.name} is ${operation.status}`);
    });
  }

  /** What `itemsOf` finds in each page. */
  async #gather<T>(
    path: string,
    { method, params, body }: Omit<SdkRequest, 'location'>,
    itemsOf: (page: Page) => unknown,
  ): Promise<T[]> {
    const rootUrl = rootUrlOf('compute', this.google.env);
    const pages = this.google.pages(this.runtime, { what: `list ${pathOf(path)}` }, (pageToken, options) =>
      sendThroughSdk<Page>(
        rootUrl,
        { location: locate(path), method, body, params: { ...params, pageToken } },
        options,
      ),
    );
    const items: T[] = [];
    for await (const page of pages) items.push(...((itemsOf(page) ?? []) as T[]));
    return items;
  }

  async #send<T>(call: Call, request: SdkRequest): Promise<T> {
    const rootUrl = rootUrlOf('compute', this.google.env);
    return this.google.call(this.runtime, call, (options) => sendThroughSdk<T>(rootUrl, request, options));
  }
}

/** Not random, so that a later run which repeats the first id comes to the same next one. */
function successorOf(requestId: string): string {
  return requestId.slice(0, -12) + createHash('sha256').update(requestId).digest('hex').slice(0, 12);
}

/** The metadata in the body of a template, a VM or `setMetadata`. */
function metadataIn(
  body: { metadata?: Metadata; properties?: object; items?: unknown } = {},
): Metadata | undefined {
  return body.properties ? metadataIn(body.properties) : body.items ? (body as Metadata) : body.metadata;
}
