import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { removeCgroups } from './cgroups.ts';
import { execute, kill, startTied } from './programs.ts';

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** Waits for this machine's one rig of that name, and clears away what a killed one left. */
export async function takeHost(name = 'rig') {
  await execute('bash', here('../../real/install.sh'));
  const cache = (await execute('bash', here('../install.sh'))).trim();
  const lock = startTied(
    ['flock', '--no-fork', join(dirname(cache), `${name}.lock`), 'sh', '-c', 'echo; exec cat'],
    {
      stdio: ['pipe', 'pipe', 'inherit'],
    },
  );
  await once(lock.stdout!, 'data');

  const dir = join(tmpdir(), `kuberoll-${name}`);
  const cgroupPrefix = `kuberoll-${name}-`;
  const clear = async () => {
    await removeCgroups(cgroupPrefix);
    await rm(dir, { recursive: true, force: true });
  };
  await clear().catch(async (error) => {
    await kill(lock);
    throw error;
  });
  mkdirSync(dir, { mode: 0o700 });
  // A copy, since an overlay breaks if its layers change under it, as a work tree does.
  await execute('cp', '-r', here('../image'), join(dir, 'image'));

  return {
    cache,
    dir,
    cgroupPrefix,
    image: `${join(dir, 'image')}:${join(cache, 'root')}`,
    release: () => clear().finally(() => kill(lock)),
  };
}
