import { appendFileSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { KuberollError, messageOf } from '../core/errors.ts';

type Log = 'requests.jsonl' | 'boots.jsonl';

/** Where a sandbox leaves its variables and logs. A temporary one goes when the sandbox does. */
export class Folder {
  readonly path: string;

  constructor(private readonly chosen?: string) {
    this.path = chosen ? resolve(chosen) : mkdtempSync(join(tmpdir(), 'kuberoll-sandbox-'));
    try {
      mkdirSync(this.path, { recursive: true });
      // Whoever waits for `env` must not find an earlier run's.
      rmSync(join(this.path, 'env'), { force: true });
      for (const log of ['requests.jsonl', 'boots.jsonl']) writeFileSync(join(this.path, log), '');
    } catch (error) {
      const remedy = 'Give --dir a folder that you can write to.';
      throw new KuberollError('bad-folder', `Cannot use ${this.path}: ${messageOf(error)}`, { remedy });
    }
  }

  /** Written before the reply is sent, so that a client finds its own request there. */
  append(log: Log, entry: object): void {
    appendFileSync(join(this.path, log), `${JSON.stringify(entry)}\n`);
  }

  /** In one step, since its being there means that the sandbox is ready. */
  announce(exports: string): void {
    writeFileSync(join(this.path, 'env.draft'), exports);
    renameSync(join(this.path, 'env.draft'), join(this.path, 'env'));
  }

  close(): void {
    if (!this.chosen) rmSync(this.path, { recursive: true, force: true });
  }
}
