import { bootOf } from '../boot/boot.ts';
import type { Located } from '../cluster/masters.ts';
import { HOUR } from '../core/duration.ts';
import { failure, KuberollError } from '../core/errors.ts';
import { orWarn, say, warn } from '../core/report.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { counted } from '../core/words.ts';
import { type Backup, Backups, datedName, expired } from '../etcd/backups.ts';
import type { Etcd } from '../etcd/etcd.ts';
import { takeSnapshot } from '../etcd/snapshot.ts';
import { CLUSTER_LABEL } from '../gce/ownership.ts';
import { inGlobal, nameOf } from '../gce/paths.ts';
import { withinSnapshotLimit } from '../gce/snapshots.ts';
import { dataDiskOf } from '../machine/body.ts';
import type { Reader, Session } from '../session/session.ts';
import type { MasterRecord } from '../state/masters.ts';

/** In the bucket that the masters restore from, if they can. Otherwise with the state. */
export function backupsOf<From extends Reader>(from: From, [master]: Located[]): Backups<From['store']> {
  const record = master && bootOf(master.vm).record;
  return new Backups(record ? from.bucket(record) : from.store);
}

export interface BackupWish {
  reason: string;
  masters: Located[];
  withDisks: boolean;
  etcd?: Etcd;
  /** Where the cluster is already in trouble, the disks alone will do. */
  isEtcdOptional?: boolean;
  kubernetesVersion?: string;
}

/** Returns once every part is seen to be usable. The caller holds the lock. */
export async function takeBackup(session: Session, wish: BackupWish): Promise<Backup> {
  const { reason, masters, withDisks, kubernetesVersion } = wish;
  const backups = backupsOf(session, masters);
  const now = session.clock.now();
  const name = datedName(now);
  const disks = (withDisks ? masters : []).flatMap(({ path, vm }) => {
    const source = dataDiskOf(vm)?.source;
    const snapshot = inGlobal(
      session.spec.project,
      'snapshots',
      `${nameOf(path)
        .slice(-42)
        .replace(/^[^a-z]+/, '')}-${name}`,
    );
    return source ? { vm: nameOf(path), source, snapshot } : [];
  });
  const paths = Object.fromEntries(disks.map(({ vm, snapshot }) => [vm, snapshot]));
  const started: Backup = {
    name,
    takenAt: new Date(now).toISOString(),
    reason,
    complete: false,
    kubernetesVersion,
    disks: paths,
  };

  await backups.describe(started);
  const etcd = await saveEtcd(session, backups, name, wish);
  // A restore is urgent, and an etcd snapshot is way back enough where the masters can boot from one.
  const isUrgent =
    Boolean(wish.isEtcdOptional && etcd) && masters.every(({ vm }) => bootOf(vm).controlPlane?.restore);
  await Promise.all(
    disks.map(async ({ vm, source, snapshot }) => {
      if (await withinSnapshotLimit(session, source, () => snapshotDisk(session, source, snapshot), isUrgent))
        return;
      delete paths[vm];
      warn(
        session,
        'rate-limited',
        `${nameOf(source)} has had its six snapshots for this hour.`,
        'The backup holds the etcd snapshot without it.',
      );
    }),
  );
  const backup = { ...started, etcd, complete: true };
  await backups.describe(backup);
  say(session, name, 'the backup is complete, and verified');
  return backup;
}

async function saveEtcd(
  session: Session,
  backups: Backups,
  name: string,
  { etcd, isEtcdOptional }: BackupWish,
) {
  if (!etcd) return undefined;
  try {
    const { data, member } = await takeSnapshot(etcd);
    say(session, member.name, `took an etcd snapshot of ${counted(data.length, 'byte')}`);
    if (member.trouble)
      warn(
        session,
        'etcd-access',
        `${member.name} ${member.trouble}.`,
        'Its snapshot may lack the last writes.',
      );
    return await backups.put(name, data, member.version);
  } catch (error) {
    if (!isEtcdOptional || !(error instanceof KuberollError)) throw error;
    warn(session, 'etcd-access', error, 'The backup holds the data disks alone.');
    return undefined;
  }
}

async function snapshotDisk(session: Session, disk: string, path: string): Promise<void> {
  const { compute, spec } = session;
  await compute.act(disk, 'createSnapshot', {
    body: { name: nameOf(path), labels: { [CLUSTER_LABEL]: spec.name } },
  });
  say(session, disk, `taking snapshot ${nameOf(path)}`);
  // The operation ends once the disk is captured, and the snapshot is of no use until it is uploaded.
  await waitFor(session, { what: `snapshot ${nameOf(path)}`, timeoutMs: HOUR, eager: true }, async () => {
    const { status } = await compute.get<{ status: string }>(path);
    if (status !== 'FAILED') return status === 'READY' ? undefined : new Pending(`it is ${status}`);
    throw failure(
      'bad-snapshot',
      `Compute Engine could not finish snapshot ${nameOf(path)}.`,
      'Nothing was replaced. Run the same command again.',
    );
  });
}

/** Deletes the backups beyond `etcd.keep`, except those that the record still points to. A failure only warns. */
export async function pruneBackups(
  session: Session,
  masters: Located[],
  { content }: MasterRecord,
): Promise<string[]> {
  const backups = backupsOf(session, masters);
  const inUse = [
    content.upgrade?.backup,
    content.removal?.backup,
    content.restore?.backup,
    content.restore?.kept,
  ];
  const deleted: string[] = [];
  await orWarn(session, 'backup-kept', 'The next backup will try again to delete the old ones.', async () => {
    for (const backup of expired(await backups.list(), session.spec.etcd.keep, inUse)) {
      // So that a backup is never listed with a part missing.
      if (backup.complete) await backups.describe({ ...backup, complete: false });
      for (const snapshot of Object.values(backup.disks)) await session.compute.delete(snapshot);
      await backups.forget(backup.name);
      deleted.push(backup.name);
    }
  });
  return deleted;
}
