import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { bootOf } from '../boot/boot.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { type Master, noMaster } from '../cluster/masters.ts';
import { timestamp } from '../core/clock.ts';
import { unique } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { readBytes } from '../core/text.ts';
import { listed } from '../core/words.ts';
import { type Backup, type Backups, datedName } from '../etcd/backups.ts';
import { isWhole, sha256Of } from '../etcd/snapshot.ts';
import { nameOf } from '../gce/paths.ts';
import { bootDiskOf, type Disk, type VmBody } from '../gce/types.ts';
import { dataDiskOf, keyToGive, readBody, revert } from '../machine/body.ts';
import { imagePath, objectionToImage } from '../machine/image.ts';
import type { Reader } from '../session/session.ts';
import type { MasterRecord, RestoreRecord } from '../state/masters.ts';
import { isUnfinished } from '../state/progress.ts';
import type { StoreReader } from '../state/store.ts';
import { backupsOf } from './backup.ts';
import { groupsHolding } from './surroundings.ts';

export interface RestorePlan {
  record: MasterRecord;
  restore: RestoreRecord;
  backup: Backup;
  /** The user's own snapshot, which is not in the bucket yet. */
  file?: Buffer;
  from: 'snapshot' | 'disks';
  masters: Master[];
}

const LATEST = 'latest';
// The most that Node reads into one buffer on every platform.
const LARGEST_FILE = 2 ** 31 - 1;

/** Asks nothing of Kubernetes or etcd. */
export async function planRestore(cluster: Cluster, wanted: string, rollback: boolean): Promise<RestorePlan> {
  const [masters, record] = [await cluster.masters(), await cluster.masterRecord()];
  if (masters.length === 0) noMaster(cluster);
  const open = isUnfinished(record.content.restore) ? record.content.restore : undefined;
  const backups = backupsOf(cluster, masters);
  const { backup, file } = await findBackup(
    cluster,
    backups,
    wanted === LATEST ? (open?.backup ?? LATEST) : wanted,
  );

  const isResumed = open?.backup === backup.name && open.rollback === rollback;
  const fresh = {
    state: 'restoring',
    id: datedName(cluster.clock.now()),
    backup: backup.name,
    kept: open?.kept,
    rollback,
  } as const;
  const targetOf = (master: Master) => target(cluster, record, master, rollback);
  const restore = isResumed ? open : { ...fresh, masters: await Promise.all(masters.map(targetOf)) };
  // With --rollback, these are not the masters that run now.
  const canRestore = restore.masters.every(({ body }) => bootOf(body).controlPlane?.restore);
  const from = canRestore && backup.etcd ? 'snapshot' : 'disks';
  if (from === 'snapshot' && !file) await backups.read(backup);

  return { record, restore, backup, file, from, masters };
}

async function findBackup(
  { cwd, clock }: Reader,
  backups: Backups<StoreReader>,
  wanted: string,
): Promise<{ backup: Backup; file?: Buffer }> {
  const known = (await backups.list()).filter(({ complete }) => complete);
  // What a restore kept is the very state that someone wanted rid of.
  const named = known.findLast(({ name, reason }) =>
    wanted === LATEST ? reason !== 'restore' : name === wanted,
  );
  if (named) return { backup: named };
  if (!existsSync(resolve(cwd, wanted))) {
    const newest = listed(known.map(({ name }) => name).reverse());
    throw failure(
      'no-backup',
      `${wanted} is neither a backup in ${backups.store.location} nor a file.`,
      newest ? `The newest are ${newest}.` : 'There are no backups there.',
    );
  }
  const file = readBytes(resolve(cwd, wanted), wanted, LARGEST_FILE);
  if (!isWhole(file)) {
    throw failure(
      'bad-snapshot',
      `${wanted} is not a whole etcd snapshot: it does not end in its own checksum.`,
      'Give a file that `kuberoll etcd snapshot --out` or `etcdctl snapshot save` wrote.',
    );
  }
  const etcd = { bytes: file.length, sha256: sha256Of(file) };
  const copy = known.find((backup) => backup.etcd?.sha256 === etcd.sha256);
  const takenAt = timestamp(clock);
  return copy
    ? { backup: copy }
    : {
        backup: { name: datedName(clock.now()), takenAt, reason: 'import', complete: true, etcd, disks: {} },
        file,
      };
}

async function target(
  cluster: Reader,
  { content }: MasterRecord,
  { path, instance }: Master,
  rollback: boolean,
) {
  const upgraded = content.upgrade?.masters.find((master) => master.path === path);
  const stopped = isUnfinished(content.restore)
    ? content.restore?.masters.find((master) => master.path === path)
    : undefined;
  const current = instance ? await readBody(cluster, instance) : (stopped?.body ?? upgraded?.former);
  const body = rollback ? current && upgraded && revert(current, upgraded) : current;
  if (!body) {
    throw failure(
      'no-upgrade',
      `No upgrade of ${nameOf(path)} is on record in ${cluster.store.location}.`,
      'Leave out --rollback, or pass --state if it was kept elsewhere.',
    );
  }
  await replaceLostImage(cluster, body);
  const saved = stopped ?? (isUnfinished(content.upgrade) ? upgraded : undefined);
  const groups = unique([...(saved?.groups ?? []), ...(instance ? await groupsHolding(cluster, path) : [])]);
  return { path, groups, members: [], body, disk: stopped?.disk ?? (await describeDataDisk(cluster, body)) };
}

/** A restore changes nothing else, but an image that is gone must not stand in its way. */
async function replaceLostImage(cluster: Reader, body: VmBody): Promise<void> {
  const { project, masters } = cluster.spec;
  if (!masters.image || !(await objectionToImage(cluster, body))) return;
  Object.assign(bootDiskOf(body) ?? {}, { sourceImage: imagePath(masters.image, project) });
}

async function describeDataDisk({ compute }: Reader, body: VmBody): Promise<Disk> {
  const source = dataDiskOf(body)?.source;
  const disk = source && (await compute.find<Disk>(source));
  if (!disk) {
    throw failure(
      'data-disk',
      `${body.name} has no data disk to restore onto.`,
      'Delete its VM and run `kuberoll up`, which makes it again with a blank disk. Then restore.',
    );
  }
  const { name, description, type, sizeGb, labels, diskEncryptionKey } = disk;
  return { name, description, type, sizeGb, labels, diskEncryptionKey: keyToGive(diskEncryptionKey) };
}
