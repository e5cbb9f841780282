import { AsyncLocalStorage } from 'node:async_hooks';
import { createRequire } from 'node:module';
import type { gaxios } from 'google-auth-library';
import { memoize } from '../core/collections.ts';
import { type Descriptor, descriptorsOf } from './descriptors.ts';
import type { CallOptions } from './google.ts';
import type { Location } from './paths.ts';

// `@google-cloud/compute` builds each request, but it cannot be given a deadline, and its codec
// drops fields newer than itself, which a cloned template must keep. So its transport is ours, and
// bodies pass through in both directions as the JSON that they are.

interface Exchange {
  rootUrl: string;
  options: CallOptions;
  body?: object;
  reply?: gaxios.GaxiosResponse;
}

type Client = Record<string, ((request: object, options: object) => Promise<unknown>) | undefined>;

const exchanges = new AsyncLocalStorage<Exchange>();

const transport = {
  getClient: async (): Promise<object> => transport,
  async fetch(publicUrl: string, request: gaxios.GaxiosOptions): Promise<Response> {
    const exchange = exchanges.getStore() as Exchange;
    const { auth, ...options } = exchange.options;
    const { method, headers } = request;
    const url = publicUrl.replace(/^https:\/\/[^/]+\//, exchange.rootUrl);
    exchange.reply = await auth.request({ url, method, headers, data: exchange.body, ...options });
    return new Response('{}');
  },
};

interface Gax {
  GrpcClient: new (options: object) => { loadProtoJSON(json: Descriptor): unknown };
}

const require = createRequire(import.meta.url);

/** By deep import: the package's index loads over a hundred clients. */
const clientOf = memoize((service: string) => {
  const name = service.replace(/\B[A-Z]/g, '_$&').toLowerCase();
  const module = require(`@google-cloud/compute/build/src/v1/${name}_client.js`) as Record<string, unknown>;
  const ServiceClient = module[`${service}Client`] as new (options: object, gax: object) => Client;
  // A client takes the instance of gax that it is to use, and this one gives it only its own descriptors.
  const gax = createRequire(require.resolve('@google-cloud/compute'))('google-gax') as { fallback: Gax };
  class GrpcClient extends gax.fallback.GrpcClient {
    override loadProtoJSON(json: Descriptor): unknown {
      return super.loadProtoJSON(descriptorsOf(json, service));
    }
  }
  return new ServiceClient({ auth: transport }, { ...gax, fallback: { ...gax.fallback, GrpcClient } });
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

export async function sendThroughSdk(
  rootUrl: string,
  { location, method, params, body }: SdkRequest,
  options: CallOptions,
): Promise<gaxios.GaxiosResponse<unknown>> {
  const { collection, name, ...scope } = location;
  const singular = collection.replace(/(?<=ss)es$|s$/, '');
  const request = { ...scope, ...(name && { [singular]: name }), ...params };
  const client = clientOf(serviceOf(location, method));
  // The client offers aggregated lists only as iterators, which would hide the pages from us.
  const calls = method === 'aggregatedList' ? await innerCalls(client) : client;
  const exchange: Exchange = { rootUrl, options, body };
  await exchanges.run(exchange, () => calls[method]?.(request, { autoPaginate: false, retry: null }));
  if (!exchange.reply) throw new TypeError(`Compute's ${collection} have no ${method}`);
  return exchange.reply;
}

async function innerCalls(client: Client): Promise<Client> {
  await client.initialize?.({}, {});
  return client.innerApiCalls as unknown as Client;
}
