import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { by, groupBy } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { type DocumentKind, readDocument, writeDocument } from '../state/document.ts';
import type { Store, StoreReader } from '../state/store.ts';
import { isWhole, sha256Of } from './snapshot.ts';

const FOLDER = 'etcd/';

/** The reason of those that the masters take, and delete, by themselves. */
export const SCHEDULED = 'schedule';

const schema = z.object({
  name: z.string(),
  takenAt: z.string(),
  /** The command that took it: `snapshot`, `upgrade`, `remove` or `restore`. Or `schedule`. */
  reason: z.string(),
  /** Written first as false, so that what a killed run left can be found and deleted. */
  complete: z.boolean(),
  kubernetesVersion: z.string().optional(),
  etcd: z.object({ version: z.string().optional(), bytes: z.int(), sha256: z.string() }).optional(),
  /** The path of each data disk's snapshot, by its master's name. */
  disks: z.record(z.string(), z.string()).default({}),
});

/** An etcd snapshot, snapshots of the masters' data disks, or both. */
export type Backup = z.output<typeof schema>;

const manifestOf = (name: string): DocumentKind<Backup> => ({
  name: `${FOLDER}${name}.json`,
  format: 1,
  schema,
  remedy: 'Move it out of that folder.',
});

export const snapshotFileOf = (name: string) => `${FOLDER}${name}.db`;

/** Such as `20260314-091500-7f3a`: it sorts by time, and fits in a resource's name and a label. */
export function datedName(now: number): string {
  const time = new Date(now).toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  return `${time}-${randomBytes(2).toString('hex')}`;
}

/** Those beyond the newest `keep` of each reason, and those never finished. Upgrades do not crowd out snapshots. */
export function expired(backups: Backup[], keep: number, inUse: (string | undefined)[]): Backup[] {
  const complete = backups.filter((backup) => backup.complete);
  const kept = [...groupBy(complete, ({ reason }) => reason).values()].flatMap((same) => same.slice(-keep));
  return backups.filter(
    (backup) => backup.reason !== SCHEDULED && !kept.includes(backup) && !inUse.includes(backup.name),
  );
}

export class Backups<Where extends StoreReader = Store> {
  constructor(readonly store: Where) {}

  /** Oldest first. */
  async list(): Promise<Backup[]> {
    const names = (await this.store.list(FOLDER)).flatMap(
      (file) => /^etcd\/([\w-]+)\.json$/.exec(file)?.[1] ?? [],
    );
    const backups = await Promise.all(names.map((name) => this.find(name)));
    return backups.flatMap((backup) => backup ?? []).sort(by(({ takenAt }) => takenAt));
  }

  async find(name: string): Promise<Backup | undefined> {
    return (await readDocument(this.store, manifestOf(name))).content;
  }

  async describe(this: Backups, backup: Backup): Promise<void> {
    await writeDocument(this.store, manifestOf(backup.name), backup);
  }

  /** Stores a snapshot, and reads it back. */
  async put(this: Backups, name: string, data: Buffer, version?: string): Promise<Backup['etcd']> {
    const etcd = { version, bytes: data.length, sha256: sha256Of(data) };
    await this.store.write(snapshotFileOf(name), data);
    await this.read({ name, etcd });
    return etcd;
  }

  async read({ name, etcd }: Pick<Backup, 'name' | 'etcd'>): Promise<Buffer> {
    const { data } = (await this.store.read(snapshotFileOf(name))) ?? {};
    if (data && sha256Of(data) === etcd?.sha256 && isWhole(data)) return data;
    const fault = data ? 'does not match its checksum' : 'is missing';
    throw failure(
      'bad-snapshot',
      `${this.store.location}/${snapshotFileOf(name)} ${fault}.`,
      'Nothing was replaced. Take another backup, or choose another from `kuberoll etcd backups`.',
    );
  }

  /** Keeps the masters from deleting a scheduled backup that is being restored. */
  async hold(this: Backups, { name, reason }: Backup): Promise<void> {
    if (reason === SCHEDULED) await this.store.write(`${FOLDER}scheduled-hold`, name);
  }

  async forget(this: Backups, name: string): Promise<void> {
    await this.store.delete(snapshotFileOf(name));
    await this.store.delete(manifestOf(name).name);
  }
}
