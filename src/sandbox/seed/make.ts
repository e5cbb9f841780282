import { insertResource } from '../compute/collections.ts';
import type { Compute } from '../compute/state.ts';
import type { Given, Kind, Metadata, Resources } from '../compute/types.ts';

/** Makes a resource by the same rules as the API, with no request. */
export async function make<K extends Kind>(
  compute: Compute,
  kind: K,
  scope: string,
  body: Given<Resources[K]>,
) {
  await insertResource(kind, { compute, scope, body, query: new URLSearchParams(), warnings: [] });
  return compute.store.need(kind, `${scope}/${kind}/${body.name}`);
}

export function metadataOf(values: Record<string, string>): Metadata {
  return { items: Object.entries(values).map(([key, value]) => ({ key, value })) };
}

export const scopesOf = (...names: string[]) =>
  names.map((name) => `https://www.googleapis.com/auth/${name}`);

export const EXTERNAL_ADDRESS = { name: 'external-nat', type: 'ONE_TO_ONE_NAT' };
