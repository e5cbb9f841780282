import { loadAll } from 'js-yaml';
import { isMapping, omit } from '../../core/collections.ts';
import { formatDuration, SECOND } from '../../core/duration.ts';
import type { LiveMetadata } from '../../gce/metadata.ts';
import { CONFIG_KEY, isRenderedKey, PATCH_KEYS } from './metadata.ts';
import type { BootRecord } from './record.ts';

// The way back from rendered metadata to the keys of cluster.yaml that it came from.

type Pair = [key: string, value: string];

/** What follows from other keys, and so would only repeat their changes. */
const DERIVED = new RegExp(
  String.raw`^kubeadm\.(kubeletArgs\.node-labels|(cluster|kubeProxy)\.(apiVersion|kind)` +
    String.raw`|cluster\.(kubernetesVersion|((dns|etcd\.local)\.)?image(Repository|Tag)))$`,
);

export function kubeadmSettings(record: BootRecord, live: LiveMetadata): Map<string, string> {
  const { version, nodeLabels, nodeTaints, pins, images, mirror, controlPlane, backups } = record;
  const documents = documentsIn(live.get(CONFIG_KEY));
  const ofKind = (kind: string) => documents.find((document) => document.kind === kind);
  const registration = documents.map(({ nodeRegistration }) => nodeRegistration).find(isMapping);
  const patches = Object.fromEntries(
    [...live]
      .filter(([key]) => key.startsWith(PATCH_KEYS))
      .map(([key, text]) => [key.slice(PATCH_KEYS.length), documentsIn(text)[0]]),
  );
  const settings = {
    version,
    nodeLabels,
    nodeTaints,
    pins: { ...pins, etcd: controlPlane?.etcdVersion },
    images,
    registry: { host: mirror?.registry, insecure: mirror?.insecure },
    downloads: mirror?.downloads,
    etcd: backups && { schedule: formatDuration(backups.seconds * SECOND), keep: backups.keep },
    kubeadm: {
      cluster: ofKind('ClusterConfiguration'),
      kubeProxy: ofKind('KubeProxyConfiguration'),
      kubelet: patches.kubeletconfiguration,
      kubeletArgs: registration?.kubeletExtraArgs,
      patches: omit(patches, 'kubeletconfiguration'),
    },
  };
  return new Map(leavesOf(settings, []).filter(([key]) => !DERIVED.test(key)));
}

/** The user's own metadata may have replaced ours with anything. */
function documentsIn(text = ''): Record<string, unknown>[] {
  try {
    return loadAll(text).filter(isMapping);
  } catch {
    return [];
  }
}

/** An item of a list goes by its `name` where it has one, as arguments, variables and containers do. */
function leavesOf(value: unknown, path: string[]): Pair[] {
  if (value === undefined || value === null) return [];
  if (isMapping(value))
    return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
  if (!Array.isArray(value))
    return [[path.join('.'), typeof value === 'string' ? value : JSON.stringify(value)]];
  if (!value.some(isMapping)) return value.length > 0 ? [[path.join('.'), value.join(', ')]] : [];
  return value.flatMap((item: unknown, index) => {
    if (!isMapping(item) || typeof item.name !== 'string') return leavesOf(item, [...path, String(index)]);
    return leavesOf('value' in item ? item.value : omit(item, 'name'), [...path, item.name]);
  });
}

/** `undefined` for a key that holds no text of the user's. */
export function writtenKey(key: string): string | undefined {
  const [, step, addon] = /^kuberoll-(?:(before|after)|addon-(.*))$/.exec(key) ?? [];
  if (step ?? addon) return step ? `steps.${step}` : `addons.${addon}`;
  return isRenderedKey(key) ? undefined : `metadata.${key}`;
}
