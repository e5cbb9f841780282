import { createHash, randomUUID } from 'node:crypto';
import { link, mkdir, open, readdir, readFile, rename, rm, stat } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { failure, hasCode, KuberollError, messageOf, unless } from '../core/errors.ts';
import { ABSENT, type Store, type Stored } from './store.ts';

const generationOf = (data: Buffer | string) => createHash('sha256').update(data).digest('hex');

/** State in a local folder. Each write is whole or absent, whenever the process dies. */
export class FolderStore implements Store {
  constructor(readonly location: string) {}

  async inspect(): Promise<void> {
    const found = await this.#guard(unless(['ENOENT'], stat(this.location)));
    if (found && !found.isDirectory()) throw this.#unusable('it is not a folder');
  }

  async prepare(): Promise<void> {
    await this.#guard(mkdir(this.location, { recursive: true, mode: 0o700 }));
  }

  async read(name: string): Promise<Stored | undefined> {
    const data = await this.#guard(unless(['ENOENT'], readFile(join(this.location, name))));
    return data && { data, generation: generationOf(data) };
  }

  async write(name: string, data: Buffer | string, ifGeneration?: string): Promise<string> {
    const path = join(this.location, name);
    const draft = join(dirname(path), `.${randomUUID()}`);
    try {
      await this.#guard(writeDurably(draft, data));
      await this.#expect(name, ifGeneration);
      // Unlike a rename, a link fails if the name is taken: of two creators, one wins.
      await this.#guard(ifGeneration === ABSENT ? link(draft, path) : rename(draft, path));
    } finally {
      await rm(draft, { force: true });
    }
    return generationOf(data);
  }

  async delete(name: string, ifGeneration?: string): Promise<void> {
    if (!(await this.read(name))) return;
    await this.#expect(name, ifGeneration);
    await this.#guard(rm(join(this.location, name), { force: true }));
  }

  async list(prefix: string): Promise<string[]> {
    const entries = await unless(
      ['ENOENT'],
      readdir(this.location, { recursive: true, withFileTypes: true }),
    );
    const files = (entries ?? []).filter((entry) => entry.isFile() && !entry.name.startsWith('.'));
    const names = files.map((file) => relative(this.location, join(file.parentPath, file.name)));
    return names.filter((name) => name.startsWith(prefix)).sort();
  }

  async #expect(name: string, generation?: string): Promise<void> {
    if (generation === undefined || generation === ((await this.read(name))?.generation ?? ABSENT)) return;
    throw this.#changed();
  }

  #guard<T>(work: Promise<T>): Promise<T> {
    return work.catch((error: unknown) => {
      throw hasCode(error, 'EEXIST') ? this.#changed() : this.#unusable(messageOf(error));
    });
  }

  #changed(): KuberollError {
    return failure('precondition-failed', `Something else changed the state in ${this.location}.`);
  }

  #unusable(cause: string): KuberollError {
    return failure(
      'bad-state',
      `Cannot keep state in ${this.location}: ${cause}.`,
      'Give --state a folder that you can write to.',
    );
  }
}

async function writeDurably(path: string, data: Buffer | string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const file = await open(path, 'wx', 0o600);
  try {
    await file.writeFile(data);
    await file.sync();
  } finally {
    await file.close();
  }
}
