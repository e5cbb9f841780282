import type { Config } from '../../config/schema.ts';
import { resolveDownloads } from './downloads.ts';
import { resolveImages } from './images.ts';
import type { Architecture, Artifact, Consumer } from './types.ts';

export { etcdVersionFor } from './images.ts';
export type { Architecture, Artifact, Consumer } from './types.ts';

export interface Scope {
  /** Default: the masters and the pools of the config. */
  roles?: Consumer[];
  /** The etcd that a live cluster keeps. Default: the pinned one. */
  etcdVersion?: string;
}

/** Every image and file that `version` boots with. The boot scripts name nothing that is not here. */
export function resolveArtifacts(config: Config, version: string, scope: Scope = {}): Artifact[] {
  const { roles = consumersOf(config), etcdVersion } = scope;
  return [...resolveImages(config, version, roles, etcdVersion), ...resolveDownloads(config, version, roles)];
}

/** A machine type, or its URL. Compute Engine's Arm series are T2A, C4A, N4A and A4X. */
export function architectureOf(machineType = ''): Architecture {
  return /(^|\/)([a-z]\d+a|a4x)-[^/]*$/.test(machineType) ? 'arm64' : 'amd64';
}

function consumersOf({ masters, nodePools }: Config): Consumer[] {
  const ours = nodePools.filter((pool) => !pool.group).map((pool) => pool.machineType);
  const nodeTypes = nodePools.length > 0 ? ours : [undefined];
  return [
    { role: 'master', architecture: architectureOf(masters.machineType) },
    ...nodeTypes.map((type) => ({ role: 'node' as const, architecture: architectureOf(type) })),
  ];
}
