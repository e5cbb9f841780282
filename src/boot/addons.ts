import { by } from '../core/collections.ts';
import { error, type Finding } from '../core/findings.ts';
import { ParseError } from '../core/parse.ts';
import { liveMetadata, type LiveMetadata, withMetadata } from '../gce/metadata.ts';
import type { InstanceProperties, Metadata } from '../gce/types.ts';
import { type Manifest, manifestsIn } from '../kube/manifests.ts';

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

export interface Addon {
  key: string;
  name: string;
  text: string;
  /** None if it is empty, or has a fault. */
  manifests: Manifest[];
}

export const CORRECT_IT = 'Correct it in the cluster file.';

/** The add-ons among these values, in the order of their names, with what kubectl would refuse before it asks an API server. */
export function parseAddons(values: { key: string; text: string }[]): {
  addons: Addon[];
  findings: Finding[];
} {
  const parsed = values.toSorted(by(({ key }) => key)).flatMap(({ key, text }) => {
    const name = addonIn(key);
    if (!name) return [];
    const { manifests = [], fault } = parseAddon(name, text);
    return { addon: { key, name, text, manifests }, fault };
  });
  return { addons: parsed.map(({ addon }) => addon), findings: parsed.flatMap(({ fault }) => fault ?? []) };
}

function parseAddon(name: string, text: string): { manifests?: Manifest[]; fault?: Finding } {
  const refused = (message: string, remedy = CORRECT_IT) => ({ fault: error('addon', message, remedy) });
  try {
    const manifests = manifestsIn(`addons.${name}`, text);
    if (text && manifests.length === 0)
      return refused(
        `The add-on ${name} holds no Kubernetes object.`,
        'Correct it, or leave it out of the cluster file.',
      );
    if (manifests.some(({ object }) => !object.apiVersion || !object.kind || !object.metadata?.name))
      return refused(`An object of the add-on ${name} lacks its apiVersion, kind or name.`);
    return { manifests };
  } catch (thrown) {
    if (thrown instanceof ParseError) return refused(thrown.message, thrown.remedy);
    throw thrown;
  }
}
