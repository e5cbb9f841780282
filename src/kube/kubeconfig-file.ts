import { randomUUID } from 'node:crypto';
import { constants } from 'node:fs';
import {
  access,
  chown,
  mkdir,
  open,
  readFile,
  readlink,
  realpath,
  rename,
  rm,
  stat,
  writeFile,
} from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { boolYaml11Tag, CORE_SCHEMA, dump, loadAll, mergeTag } from 'js-yaml';
import { z } from 'zod';
import { SECOND } from '../core/duration.ts';
import { KuberollError, messageOf, unless } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { decodeText } from '../core/text.ts';
import { Pending, waitFor } from '../core/wait.ts';

// The client library forgets every field that it does not know, so files are edited as plain YAML.

export type Fields = Record<string, unknown>;

const entries = z.array(z.looseObject({ name: z.unknown().optional() })).nullish();
const shape = z.looseObject({ clusters: entries, users: entries, contexts: entries });

export type Kubeconfig = z.output<typeof shape>;

// As kubectl reads it: `yes` is true, and a timestamp is text.
const SCHEMA = CORE_SCHEMA.withTags(mergeTag, boolYaml11Tag);

export const formatKubeconfig = (config: Kubeconfig) => dump(config, { lineWidth: -1, noRefs: true });

function unusable(path: string, cause: string): KuberollError {
  return new KuberollError('bad-kubeconfig', `Cannot keep a kubeconfig in ${path}: ${cause}.`, {
    remedy: 'It was left as it is. Mend it, or point KUBECONFIG at another file.',
  });
}

async function guarded<T>(path: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    // Only the first line: the rest quotes the file, keys included.
    throw error instanceof KuberollError ? error : unusable(path, messageOf(error).split('\n')[0] ?? '');
  }
}

/** `undefined` if there is no such file. */
export function readKubeconfig(path: string): Promise<Kubeconfig | undefined> {
  return guarded(path, async () => {
    const bytes = await unless(['ENOENT'], readFile(path));
    if (!bytes) return undefined;
    const documents = loadAll(decodeText(bytes, path).text, { schema: SCHEMA }).filter((one) => one !== null);
    if (documents.length > 1) throw unusable(path, 'it holds several YAML documents');
    const [document = {}] = documents;
    if (!shape.safeParse(document).success) throw unusable(path, 'it is not a kubeconfig');
    // Not the parser's copy, whose keys are in another order.
    return document as Kubeconfig;
  });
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
      await replace(await followed(path), formatKubeconfig(edit((await readKubeconfig(path)) ?? {})));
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
