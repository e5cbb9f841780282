import { once } from 'node:events';
import { mkdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CGROUP_PREFIX, removeCgroups } from './cgroups.ts';
import { execute, kill, startTied } from './programs.ts';

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** Waits for this machine's one rig, and clears away what a killed one left. */
export async function takeHost() {
  await execute('bash', here('../../real/install.sh'));
  const cache = (await execute('bash', here('../install.sh'))).trim();
  const lock = startTied(
    ['flock', '--no-fork', join(dirname(cache), 'rig.lock'), 'sh', '-c', 'echo; exec cat'],
    {
      stdio: ['pipe', 'pipe', 'inherit'],
    },
  );
  await once(lock.stdout!, 'data');

  const dir = join(tmpdir(), 'kuberoll-rig');
  const clear = () => {
    removeCgroups(CGROUP_PREFIX);
    rmSync(dir, { recursive: true, force: true });
  };
  clear();
  mkdirSync(dir, { mode: 0o700 });
  // A copy, since an overlay breaks if its layers change under it, as a work tree does.
  await execute('cp', '-r', here('../image'), join(dir, 'image'));

  return {
    cache,
    dir,
    image: `${join(dir, 'image')}:${join(cache, 'root')}`,
    async release() {
      try {
        clear();
      } finally {
        await kill(lock);
      }
    },
  };
}
