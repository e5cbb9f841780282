import { createHash } from 'node:crypto';
import type { Role } from '../release/artifacts/types.ts';
import { accountEmail } from './accounts.ts';
import type { Owner } from './ownership.ts';

// Every name that `up` gives. Where the original kube-up made the same thing, the name is the same.

export const LONGEST_NAME = 63;
const HASH_LENGTH = 6;

/** `PREFIX-SUFFIX`. If that is too long, the prefix is cut and hashed, so that two long ones stay apart. */
export function named(prefix: string, suffix: string, longest = LONGEST_NAME): string {
  if (prefix.length + 1 + suffix.length <= longest) return `${prefix}-${suffix}`;
  const hash = createHash('sha256').update(prefix).digest('hex').slice(0, HASH_LENGTH);
  const kept = prefix.slice(0, longest - suffix.length - HASH_LENGTH - 2).replace(/-+$/, '');
  return `${kept}-${hash}-${suffix}`;
}

/** Masters and groups are found by their names, which therefore are never cut. */
export const masterName = (cluster: string, index: number) =>
  index === 0 ? `${cluster}-master` : `${cluster}-master-${String(index + 1).padStart(3, '0')}`;

/** As in the original, the last of a pool's groups has no number. */
export const groupName = (prefix: string, index: number, groups: number) =>
  index === groups - 1 ? `${prefix}-group` : `${prefix}-group-${index + 1}`;

export const masterTag = (cluster: string) => named(cluster, 'master');
export const nodeTag = (cluster: string) => named(cluster, 'minion');

export const ownAccount = ({ project, name }: Owner, role: Role) =>
  accountEmail(project, named(name, role, 30));
