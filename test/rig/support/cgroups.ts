import { existsSync, readdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';

const ROOT = '/sys/fs/cgroup';

export const CGROUP_PREFIX = 'kuberoll-rig-';

/** Removes the cgroups whose names start with `prefix`. The kernel refuses any that still holds a process. */
export function removeCgroups(prefix: string): void {
  for (const hierarchy of folders(ROOT)) {
    for (const group of folders(hierarchy)) {
      if (group.startsWith(join(hierarchy, prefix))) removeTree(group);
    }
  }
}

function removeTree(group: string): void {
  folders(group).forEach(removeTree);
  if (existsSync(group)) rmdirSync(group);
}

function folders(dir: string): string[] {
  return readdirSync(dir, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => join(dir, entry.name));
}
