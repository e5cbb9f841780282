import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Environment } from '../core/runtime.ts';
import { decodeLeniently } from '../core/text.ts';

/** gcloud's `core/project`, which the original scripts fall back on. Read from its files, so gcloud need not be installed. */
export async function gcloudProject(env: Environment): Promise<string | undefined> {
  if (env.CLOUDSDK_CORE_PROJECT) return env.CLOUDSDK_CORE_PROJECT;
  const dir = env.CLOUDSDK_CONFIG || join(env.HOME || homedir(), '.config/gcloud');
  const read = (name: string) => readFile(join(dir, name)).then(decodeLeniently, () => '');
  const active = env.CLOUDSDK_ACTIVE_CONFIG_NAME || (await read('active_config')).trim() || 'default';
  const core = (await read(`configurations/config_${active}`))
    .split(/^(?=\[)/m)
    .find((part) => part.startsWith('[core]'));
  return /^project\s*=\s*(\S+)/m.exec(core ?? '')?.[1];
}
