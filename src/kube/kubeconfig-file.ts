import { randomUUID } from 'node:crypto';
import { constants, existsSync } from 'node:fs';
import {
  access,
  chown,
  mkdir,
  open,
  readlink,
  realpath,
  rename,
  rm,
  stat,
  writeFile,
} from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { boolYaml11Tag, CORE_SCHEMA, dump, mergeTag } from 'js-yaml';
import { z } from 'zod';
import { SECOND } from '../core/duration.ts';
import { failure, KuberollError, messageOf, Refusal, unless } from '../core/errors.ts';
import { ParseError } from '../core/parse.ts';
import type { Runtime } from '../core/runtime.ts';
import { decodeLeniently, decodeText, MIB, readBytes } from '../core/text.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { parseYaml } from '../core/yaml.ts';

// The client library forgets every field that it does not know, so files are edited as plain YAML.

export type Fields = Record<string, unknown>;

const entries = z.array(z.looseObject({ name: z.unknown().optional() })).nullish();
const shape = z.looseObject({ clusters: entries, users: entries, contexts: entries });

export type Kubeconfig = z.output<typeof shape>;

// As kubectl reads it: `yes` is true, and a timestamp is text.
const SCHEMA = CORE_SCHEMA.withTags(mergeTag, boolYaml11Tag);

export const formatKubeconfig = (config: Kubeconfig) => dump(config, { lineWidth: -1, noRefs: true });

function unusable(path: string, cause: string): KuberollError {
  return failure(
    'bad-kubeconfig',
    `Cannot keep a kubeconfig in ${path}: ${cause}.`,
    'It was left as it is. Fix it, or point KUBECONFIG at another file.',
  );
}

async function guarded<T>(path: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof KuberollError ? error : unusable(path, messageOf(error));
  }
}

/** `undefined` if there is no such file. One that is to be written back must be understood in full. */
export function readKubeconfig(path: string, purpose: 'use' | 'edit' = 'edit'): Kubeconfig | undefined {
  if (!existsSync(path)) return undefined;
  const unreadable = (problem: string, remedy = 'Fix the file, or take it out of KUBECONFIG.') =>
    failure('bad-kubeconfig', `Cannot read the kubeconfig ${problem}`, remedy);
  try {
    const bytes = readBytes(path, path, 16 * MIB);
    const text = purpose === 'edit' ? decodeText(bytes, path).text : decodeLeniently(bytes);
    const { data = {} } = parseYaml({ file: path, text }, { schema: SCHEMA });
    const fault = (purpose === 'edit' ? shape : z.looseObject({})).safeParse(data).error?.issues[0];
    // Not the checker's copy, whose keys are in another order.
    if (!fault) return data as Kubeconfig;
    const [section] = fault.path;
    const cause = section ? `${String(section)} must be a list of entries` : 'it must be a block of keys';
    throw unreadable(`${path}: ${cause}.`);
  } catch (error) {
    if (error instanceof Refusal) throw unreadable(error.message, error.findings[0]?.remedy);
    throw error instanceof ParseError ? unreadable(error.message, error.remedy) : error;
  }
}

export function assertWritable(path: string): Promise<void> {
  return guarded(path, async () => {
    const target = await followed(path);
    const found = await unless(['ENOENT'], stat(target));
    if (found && !found.isFile()) throw unusable(path, 'it is not a regular file');
    if (found) await access(target, constants.W_OK);
    let folder = dirname(target);
    while (!(await unless(['ENOENT'], stat(folder)))) folder = dirname(folder);
    await access(folder, constants.W_OK);
  });
}

/** Edits a file under kubectl's own lock. It is replaced whole, or not at all. */
export async function editKubeconfig(
  runtime: Runtime,
  path: string,
  edit: (config: Kubeconfig) => Kubeconfig,
): Promise<void> {
  await assertWritable(path);
  await guarded(path, async () => {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    const lock = `${path}.lock`;
    const wait = {
      what: `kubectl to let go of ${path}`,
      timeoutMs: 10 * SECOND,
      eager: true,
      remedy: `If none is running, delete ${lock}.`,
    };
    await waitFor(runtime, wait, async () => {
      const file = await unless(['EEXIST'], open(lock, 'wx'));
      return file ? file.close() : new Pending('it is still locked');
    });
    try {
      await replace(await followed(path), formatKubeconfig(edit(readKubeconfig(path) ?? {})));
    } finally {
      await rm(lock, { force: true });
    }
  });
}

/** A symlink stays one, even if it leads to no file yet. */
async function followed(path: string): Promise<string> {
  const real = await unless(['ENOENT'], realpath(path));
  const link = real ? undefined : await unless(['ENOENT', 'EINVAL'], readlink(path));
  return link ? followed(resolve(dirname(path), link)) : (real ?? path);
}

async function replace(path: string, text: string): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  const former = await unless(['ENOENT'], stat(path));
  try {
    await writeFile(draft, text, { mode: 0o600, flag: 'wx', flush: true });
    // Under sudo, the file must stay its owner's.
    if (former) await unless(['EPERM'], chown(draft, former.uid, former.gid));
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
