import type { Config } from '../../config/schema.ts';
import { pinsFor, type Pins } from '../pins.ts';
import type { ChecksumFile, Consumer, Download } from './types.ts';

/** `path` and `sums` are URLs without their scheme, which is also where they lie under a mirror. */
interface Entry {
  name: string;
  path: string;
  sums: string;
}

function entriesFor({ role, architecture }: Consumer, version: string, pins: Pins): Entry[] {
  const github = (project: string, release: string) => `github.com/${project}/releases/download/v${release}`;
  const containerd = `${github('containerd/containerd', pins.containerd)}/containerd-${pins.containerd}-linux-${architecture}.tar.gz`;
  const cni = `${github('containernetworking/plugins', pins.cni)}/cni-plugins-linux-${architecture}-v${pins.cni}.tgz`;
  const runc = github('opencontainers/runc', pins.runc);
  const programs = role === 'master' ? ['kubeadm', 'kubelet', 'kubectl'] : ['kubeadm', 'kubelet'];

  return [
    { name: 'containerd', path: containerd, sums: `${containerd}.sha256sum` },
    { name: 'runc', path: `${runc}/runc.${architecture}`, sums: `${runc}/runc.sha256sum` },
    { name: 'cni', path: cni, sums: `${cni}.sha256` },
    ...programs.map((name) => {
      const path = `dl.k8s.io/release/${version}/bin/linux/${architecture}/${name}`;
      return { name, path, sums: `${path}.sha256` };
    }),
  ];
}

export function resolveDownloads(
  config: Pick<Config, 'downloads' | 'pins'>,
  version: string,
  consumers: Consumer[],
): (Download | ChecksumFile)[] {
  const pins = pinsFor(version, config.pins);
  const locate = (path: string) => ({
    source: `https://${path}`,
    destination: config.downloads ? `${config.downloads}/${path}` : `https://${path}`,
  });

  const files = new Map<string, Download | ChecksumFile>();
  for (const consumer of consumers) {
    const { architecture } = consumer;
    for (const { name, path, sums } of entriesFor(consumer, version, pins)) {
      const checksum = locate(sums).destination;
      files.set(path, { kind: 'download', name, ...locate(path), architecture, checksum });
      files.set(sums, { kind: 'checksum', name, ...locate(sums) });
    }
  }
  return [...files.values()];
}
