import type { Finding } from '../core/findings.ts';
import type { MetadataValue } from '../metadata/value.ts';
import { versionInUrl } from '../release/location.ts';
import { readKubeEnv } from './kube-env/text.ts';
import { readBootRecord } from './kubeadm/record.ts';

export type Boot = 'kubeadm' | 'kube-env' | 'custom';

/** A VM's or a template's metadata. */
export type LiveMetadata = Map<string, string>;

/** What an upgrade does to metadata. Every other key is carried over. */
export interface BootChange {
  values: MetadataValue[];
  dropped?: string[];
  findings?: Finding[];
}

/** How this metadata boots a VM, and to which version, where it tells. */
export function recognise(live: LiveMetadata): { boot: Boot; version?: string } {
  const record = readBootRecord(Object.fromEntries(live));
  if (record) return { boot: 'kubeadm', version: record.version };
  const url = readKubeEnv(live.get('kube-env') ?? '').get('SERVER_BINARY_TAR_URL');
  return url === undefined ? { boot: 'custom' } : { boot: 'kube-env', version: versionInUrl(url) };
}
