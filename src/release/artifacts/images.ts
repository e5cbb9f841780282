import type { Config } from '../../config/schema.ts';
import { unique } from '../../core/collections.ts';
import { pinsFor } from '../pins.ts';
import type { Consumer, Entry, Image, Role } from './types.ts';

export const PUBLIC_REGISTRY = 'registry.k8s.io';

type ImageConfig = Pick<Config, 'registry' | 'images' | 'pins'>;

export function resolveImages(
  config: ImageConfig,
  version: string,
  consumers: Consumer[],
  etcd?: string,
): Image[] {
  const pins = pinsFor(version, config.pins);
  const mastersOnly = { setBy: 'master', runsOn: 'master' } as const;
  const entries: Entry[] = [
    { name: 'kube-apiserver', path: 'kube-apiserver', tag: version, ...mastersOnly },
    { name: 'kube-controller-manager', path: 'kube-controller-manager', tag: version, ...mastersOnly },
    { name: 'kube-scheduler', path: 'kube-scheduler', tag: version, ...mastersOnly },
    { name: 'kube-proxy', path: 'kube-proxy', tag: version },
    { name: 'coredns', path: 'coredns/coredns', tag: pins.coredns, setBy: 'master' },
    { name: 'pause', path: 'pause', tag: pins.pause },
    { name: 'etcd', path: 'etcd', tag: etcd ?? pins.etcd, ...mastersOnly },
  ];
  return locateImages(config, entries, consumers);
}

export function locateImages(config: ImageConfig, entries: Entry[], consumers: Consumer[]): Image[] {
  const having = (role?: Role) => consumers.filter((consumer) => !role || consumer.role === role);

  return entries
    .filter(({ setBy }) => having(setBy).length > 0)
    .map(({ name, path, tag, runsOn }) => ({
      kind: 'image',
      name,
      source: `${PUBLIC_REGISTRY}/${path}:${tag}`,
      destination: config.images[name] ?? `${config.registry?.host ?? PUBLIC_REGISTRY}/${path}:${tag}`,
      architectures: unique(having(runsOn).map(({ architecture }) => architecture)).toSorted(),
    }));
}

/** The etcd that `version` wants. An override wins over the version `kept` from the live cluster. */
export function etcdVersionFor(config: ImageConfig, version: string, kept?: string): string {
  const overridden = /:(v?\d+\.\d+\.\d+[-.\w]*)(?:@|$)/.exec(config.images.etcd ?? '')?.[1];
  return overridden ?? kept ?? pinsFor(version, config.pins).etcd;
}
