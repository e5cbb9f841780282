import { AsyncLocalStorage } from 'node:async_hooks';
import { createRequire } from 'node:module';
import { type gaxios, PassThroughClient } from 'google-auth-library';
import type * as Gax from 'google-gax';
import { memoize, when } from '../core/collections.ts';
import { type Descriptor, descriptorsOf } from './descriptors.ts';
import type { CallOptions } from './google.ts';
import { inGlobal, type Location } from './paths.ts';

// `@google-cloud/compute` builds each request, but it cannot be given a deadline, and its codec
// drops fields newer than itself, which a cloned template must keep. So its transport is ours, and
// bodies pass through in both directions as the JSON that they are.

interface Exchange {
  rootUrl: string;
  options: CallOptions;
  body?: object;
  reply?: gaxios.GaxiosResponse;
}

type Client = Record<string, ((request: object, options: object) => unknown) | undefined>;

const exchanges = new AsyncLocalStorage<Exchange>();

/** A client sends each request through its `authClient`. */
class Transport extends PassThroughClient {
  override async request<T>({ url, method, headers }: gaxios.GaxiosOptions): gaxios.GaxiosPromise<T> {
    const exchange = exchanges.getStore() as Exchange;
    const { auth, ...options } = exchange.options;
    const ours = String(url).replace(/^https:\/\/[^/]+\//, exchange.rootUrl);
    exchange.reply = await auth.request({ url: ours, method, headers, data: exchange.body, ...options });
    return new Response('{}') as gaxios.GaxiosResponse<T>;
  }
}

const require = createRequire(import.meta.url);

/**
 * The one private hook. Through its index, the package takes three seconds to give a first client: it
 * loads over a hundred, and then every message of the API. So a client is loaded from its own file, and
 * is given a gax that loads only its own messages. package.json pins both packages for this.
 */
const clientOf = memoize((service: string) => {
  const name = service.replace(/\B[A-Z]/g, '_$&').toLowerCase();
  const fromPackage = createRequire(require.resolve('@google-cloud/compute'));
  const module = fromPackage(`./v1/${name}_client.js`) as Record<string, unknown>;
  const ServiceClient = module[`${service}Client`] as new (options: object, gax: object) => Client;
  const gax = require('google-gax') as typeof Gax;
  class GrpcClient extends gax.fallback.GrpcClient {
    override loadProtoJSON(json: Gax.protobuf.INamespace) {
      return super.loadProtoJSON(descriptorsOf(json as Descriptor, service) as Gax.protobuf.INamespace);
    }
  }
  return new ServiceClient(
    { authClient: new Transport() },
    { ...gax, fallback: { ...gax.fallback, GrpcClient } },
  );
});

/** Services whose plain name belongs to another scope, and the prefix that this scope's takes. */
const PREFIXED: Record<string, string[]> = {
  Global: ['operations', 'addresses', 'forwardingRules'],
  Zone: ['operations'],
  Region: [
    'operations',
    'autoscalers',
    'backendServices',
    'disks',
    'healthChecks',
    'instanceGroupManagers',
    'instanceGroups',
    'instanceTemplates',
  ],
};

function serviceOf({ zone, region, collection }: Location, method: string): string {
  const scope = zone ? 'Zone' : region ? 'Region' : 'Global';
  const prefix = method !== 'aggregatedList' && PREFIXED[scope]?.includes(collection) ? scope : '';
  return prefix + collection.replace(/^./, (letter) => letter.toUpperCase());
}

export interface SdkRequest {
  location: Location;
  method: string;
  params?: object;
  body?: object;
}

/** The client leaves these out, though the cloud controller still makes one for its load balancers. */
const LEGACY = 'httpHealthChecks';

/** Lists, reads or deletes. */
function sendWithoutSdk<T>(
  rootUrl: string,
  { location: { project, name }, method, params }: SdkRequest,
  { auth, ...options }: CallOptions,
): gaxios.GaxiosPromise<T> {
  const url = `${rootUrl}compute/v1/${inGlobal(project, LEGACY, ...when(name, name ?? ''))}`;
  return auth.request({ url, method: method === 'delete' ? 'DELETE' : 'GET', params, ...options });
}

export async function sendThroughSdk<T>(
  rootUrl: string,
  { location, method, params, body }: SdkRequest,
  options: CallOptions,
): Promise<gaxios.GaxiosResponse<T>> {
  if (location.collection === LEGACY) return sendWithoutSdk(rootUrl, { location, method, params }, options);
  const { collection, name, ...scope } = location;
  const singular = collection.replace(/(?<=ss)es$|s$/, '');
  const request = { ...scope, ...(name && { [singular]: name }), ...params };
  const client = clientOf(serviceOf(location, method));
  const exchange: Exchange = { rootUrl, options, body };
  await exchanges.run(exchange, () => {
    const settings = { autoPaginate: false, retry: null };
    if (method !== 'aggregatedList') return client[method]?.(request, settings);
    // Offered only as an iterator. It sees an empty reply, so it makes one request.
    const scopes = client.aggregatedListAsync?.(request, settings) as AsyncIterable<unknown> | undefined;
    return scopes?.[Symbol.asyncIterator]().next();
  });
  if (!exchange.reply) throw new TypeError(`Compute's ${collection} have no ${method}`);
  return exchange.reply as gaxios.GaxiosResponse<T>;
}
