import { existsSync, readdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from './eventually.ts';

const ROOT = '/sys/fs/cgroup';

/** Removes the cgroups whose names start with `prefix`. The kernel refuses while their processes are still ending. */
export function removeCgroups(prefix: string): Promise<void> {
  const ours = (hierarchy: string) =>
    folders(hierarchy).filter((group) => group.startsWith(join(hierarchy, prefix)));
  return eventually(() => folders(ROOT).flatMap(ours).forEach(removeTree), 60_000);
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
