import { createHash } from 'node:crypto';
import { readFileSync, readlinkSync, statSync } from 'node:fs';
import { homedir } from 'node:os';

/** Equal in two processes only if a process ID means the same to both. `undefined` where that cannot be known. */
export function processTableId(): string | undefined {
  try {
    return createHash('sha256').update(traits().join()).digest('hex').slice(0, 32);
  } catch {
    return undefined;
  }
}

function traits(): unknown[] {
  if (process.platform === 'linux') {
    return [readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'), readlinkSync('/proc/self/ns/pid')];
  }
  // Other systems have no PID namespaces, so it is enough to tell two machines apart.
  const { ino, birthtimeMs } = statSync(homedir());
  return [ino, birthtimeMs];
}
