import type { Config } from '../config/schema.ts';
import type { Entry } from './artifacts/types.ts';
import { minorAndPatch } from './pins.ts';

export const COMPONENTS = ['cloudController', 'diskDriver', 'autoscaler'] as const;
export type ComponentName = (typeof COMPONENTS)[number];

// People mirror these, so a tag that has been released changes only if it is broken. They are kOps' choices, and the
// sidecars are those that the disk driver is released with. The autoscaler has a scheduler in it, and so a release
// for each minor version.
const AUTOSCALER_TAGS: Record<number, string> = {
  31: 'v1.31.5',
  32: 'v1.32.7',
  33: 'v1.33.5',
  34: 'v1.34.4',
  35: 'v1.35.1',
  36: 'v1.36.0',
  37: 'v1.37.0',
};
const NEWEST_AUTOSCALER = Object.values(AUTOSCALER_TAGS).at(-1) ?? '';

/** Those that the config asks for. */
export const componentsIn = ({ components, nodePools }: Config): ComponentName[] =>
  COMPONENTS.filter((name) =>
    name === 'autoscaler' ? nodePools.some((pool) => pool.autoscaling && !pool.group) : components[name],
  );

export function imagesOfComponent(component: ComponentName, version: string): Entry[] {
  const image = (folder: string, name: Entry['name'], tag: string) => ({
    name,
    path: `${folder}/${name}`,
    tag,
  });
  const onMasters = (...entries: Entry[]) => entries.map((entry): Entry => ({ ...entry, runsOn: 'master' }));
  return {
    cloudController: onMasters(image('cloud-provider-gcp', 'cloud-controller-manager', 'v35.0.0')),
    diskDriver: [
      image('cloud-provider-gcp', 'gcp-compute-persistent-disk-csi-driver', 'v1.26.0'),
      image('sig-storage', 'csi-node-driver-registrar', 'v2.13.0'),
      ...onMasters(
        image('sig-storage', 'csi-provisioner', 'v6.0.0'),
        image('sig-storage', 'csi-attacher', 'v4.8.1'),
        image('sig-storage', 'csi-resizer', 'v2.0.0'),
      ),
    ],
    autoscaler: onMasters(
      image(
        'autoscaling',
        'cluster-autoscaler',
        AUTOSCALER_TAGS[minorAndPatch(version)[0]] ?? NEWEST_AUTOSCALER,
      ),
    ),
  }[component];
}
