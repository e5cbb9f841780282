import type { RegistryAccess } from '../release/artifacts/access.ts';
import type { Role } from '../release/artifacts/types.ts';

// What the boot scripts expect to find, and what they leave behind. Object names follow the cluster's prefix.

export const API_PORT = 443;
export const DATA_DISK_DEVICE = 'master-pd';

export const PKI_FILES = [
  'pki/ca.crt',
  'pki/ca.key',
  'pki/front-proxy-ca.crt',
  'pki/front-proxy-ca.key',
  'pki/etcd/ca.crt',
  'pki/etcd/ca.key',
  'pki/sa.key',
  'pki/sa.pub',
] as const;

/** All that a VM's identity may do in the bucket. */
export const BUCKET_GRANTS: { role: Role; iamRole: string; folder: string }[] = [
  { role: 'master', iamRole: 'roles/storage.objectViewer', folder: 'pki/' },
  { role: 'master', iamRole: 'roles/storage.objectViewer', folder: 'mirror/' },
  { role: 'master', iamRole: 'roles/storage.objectViewer', folder: 'etcd/' },
  { role: 'master', iamRole: 'roles/storage.objectViewer', folder: 'claims/' },
  { role: 'master', iamRole: 'roles/storage.objectCreator', folder: 'claims/' },
  { role: 'node', iamRole: 'roles/storage.objectViewer', folder: 'mirror/' },
];

/** With `etcd.schedule`. The masters can write and delete their own backups, and no others. */
export const BACKUP_GRANT = {
  role: 'master',
  iamRole: 'roles/storage.objectUser',
  folder: 'etcd/scheduled-',
} as const;

export function mirrorObjects({ ca, username, password }: RegistryAccess): Record<string, string> {
  return {
    ...(ca && { 'mirror/ca.crt': ca }),
    ...(username && { 'mirror/credentials': `${username}:${password}` }),
  };
}

/** On a master's Node: a hash of the cluster-wide parts that it booted with. */
export const REVISION_ANNOTATION = 'kuberoll.dev/revision';

/** Holds `version` and `revision`, written once the cluster-wide parts are applied. */
export const APPLIED_CONFIG_MAP = '/api/v1/namespaces/kube-system/configmaps/kuberoll';
