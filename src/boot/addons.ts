import { liveMetadata, type LiveMetadata, withMetadata } from '../gce/metadata.ts';
import type { InstanceProperties, Metadata } from '../gce/types.ts';

const ADDON_KEYS = 'kuberoll-addon-';

/** The name of the add-on that a metadata key holds, if it holds one. */
export const addonIn = (key: string) =>
  key.startsWith(ADDON_KEYS) ? key.slice(ADDON_KEYS.length) : undefined;

/** Their manifests, by metadata key. */
export const addonsOf = (vm: { metadata?: Metadata }): LiveMetadata =>
  new Map([...liveMetadata(vm)].filter(([key]) => addonIn(key)));

/** With these add-ons in place of its own. */
export const withAddons = (properties: InstanceProperties, addons: Iterable<[string, string]>) =>
  withMetadata(properties, [...[...liveMetadata(properties)].filter(([key]) => !addonIn(key)), ...addons]);
