import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';

/** Where Linux and macOS keep shell scripts. */
export const HOST_FOLDERS = [
  '/usr/bin',
  '/usr/sbin',
  '/etc',
  '/var/lib/dpkg/info',
  '/usr/libexec',
  '/usr/lib',
  '/usr/share',
];

const SHEBANG = /^#! *\S*\/(env +)?(ba|da)?sh\b/;

/** Every distinct shell script under `folders`, in a fixed order, as it is found. */
export function* scriptsIn(folders, seen = new Set()) {
  for (const folder of folders) {
    for (const entry of orNothing(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      const path = join(folder, entry.name);
      if (entry.isDirectory() && entry.name !== '.git') yield* scriptsIn([path], seen);
      const text = entry.isFile() ? orNothing(() => readScript(path)) : undefined;
      if (text === undefined || seen.has(text)) continue;
      seen.add(text);
      yield { path, text };
    }
  }
}

function readScript(path) {
  const head = Buffer.alloc(64);
  const descriptor = openSync(path, 'r');
  readSync(descriptor, head);
  closeSync(descriptor);
  const start = head.toString('latin1');
  if (!(start.startsWith('#!') ? SHEBANG.test(start) : path.endsWith('.sh'))) return undefined;
  const bytes = readFileSync(path);
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}

/** Much of a host is not ours to read. */
function orNothing(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}
