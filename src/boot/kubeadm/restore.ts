export const RESTORE_KEY = 'kuberoll-restore';

export interface RestoreRequest {
  /** New for each restore: lowercase letters, digits and hyphens. */
  id: string;
  /** The snapshot's full name in the cluster's bucket. */
  object: string;
  /** Of the whole file. */
  sha256: string;
  /** The masters that make up the restored etcd. */
  members: { name: string; address: string }[];
}

/** What to add to each master's own metadata, so that it restores etcd at its next boot. */
export function restoreMetadata({ id, object, sha256, members }: RestoreRequest): Record<string, string> {
  const cluster = members.map(({ name, address }) => `${name}=https://${address}:2380`).join(',');
  return { [RESTORE_KEY]: ['1', id, encodeURIComponent(object), sha256, cluster].join(' ') };
}
