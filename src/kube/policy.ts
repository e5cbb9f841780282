import { failure } from '../core/errors.ts';
import type { Kube, KubeReader } from './client.ts';
import type { Connection } from './connection.ts';

/** The API versions in which this server offers evictions and PodDisruptionBudgets. */
export interface PolicyApi {
  eviction: string;
  pdbs: string;
}

const lastDiscovered = new WeakMap<Connection, PolicyApi>();

/** As last discovered on this connection, so that a roll does not ask again for each node. */
export async function evictionVersion(kube: Kube): Promise<string> {
  return (lastDiscovered.get(kube.connection) ?? (await discoverPolicyApi(kube))).eviction;
}

/** Always asks, since the API server may have been upgraded since the last plan. */
export async function discoverPolicyApi(kube: KubeReader): Promise<PolicyApi> {
  const [core, apis] = await Promise.all([
    kube.get<{ resources?: { name: string; group?: string; version?: string }[] }>('/api/v1'),
    kube.get<{ groups?: { name: string; preferredVersion?: { groupVersion: string } }[] }>('/apis'),
  ]);
  const eviction = core.resources?.find(({ name }) => name === 'pods/eviction');
  const pdbs = apis.groups?.find(({ name }) => name === 'policy')?.preferredVersion?.groupVersion;
  if (!eviction || !pdbs) {
    throw failure(
      'no-eviction',
      'The API server does not offer evictions, so nodes cannot be drained safely.',
      'Upgrade the master to 1.5 or later first, or enable its `policy` API group.',
    );
  }
  // Before 1.8, discovery did not say which version a subresource takes.
  const api = { eviction: eviction.version ? `${eviction.group}/${eviction.version}` : pdbs, pdbs };
  lastDiscovered.set(kube.connection, api);
  return api;
}
