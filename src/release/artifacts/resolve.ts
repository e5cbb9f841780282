import type { Config } from '../../config/schema.ts';
import { isArm } from '../../gce/series.ts';
import { type ComponentName, componentsIn, imagesOfComponent } from '../components.ts';
import { resolveDownloads } from './downloads.ts';
import { locateImages, resolveImages } from './images.ts';
import type { Architecture, Artifact, Consumer, Image } from './types.ts';

export { etcdVersionFor } from './images.ts';
export type { Architecture, Artifact, Consumer } from './types.ts';

export interface Scope {
  /** Default: the masters, the pools and the components of the config. */
  roles?: Consumer[];
  /** The etcd that a live cluster keeps. Default: the pinned one. */
  etcdVersion?: string;
}

/** Every image and file that `version` boots with. The boot scripts name nothing that is not here. */
export function resolveArtifacts(config: Config, version: string, scope: Scope = {}): Artifact[] {
  const { roles = consumersOf(config), etcdVersion } = scope;
  return [
    ...resolveImages(config, version, roles, etcdVersion),
    ...resolveComponents(config, version, scope.roles ? [] : componentsIn(config)),
    ...resolveDownloads(config, version, roles),
  ];
}

export function resolveComponents(config: Config, version: string, names: ComponentName[]): Image[] {
  const entries = names.flatMap((name) => imagesOfComponent(name, version));
  return locateImages(config, entries, consumersOf(config));
}

/** A machine type, or its URL. */
export function architectureOf(machineType = ''): Architecture {
  return isArm(machineType) ? 'arm64' : 'amd64';
}

function consumersOf({ masters, nodePools }: Config): Consumer[] {
  const ours = nodePools.filter((pool) => !pool.group).map((pool) => pool.machineType);
  const nodeTypes = nodePools.length > 0 ? ours : [undefined];
  return [
    { role: 'master', architecture: architectureOf(masters.machineType) },
    ...nodeTypes.map((type) => ({ role: 'node' as const, architecture: architectureOf(type) })),
  ];
}
