import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { SpecOptions } from '../config/spec.ts';
import { failure, messageOf } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import type { Backup } from '../etcd/backups.ts';
import { backupsOf } from '../masters/backups.ts';
import { openEtcd } from '../masters/etcd-access.ts';
import { bootOf, versionOf } from '../cluster/masters.ts';
import { locateMasters } from '../masters/survey.ts';
import { openCluster } from '../run/open.ts';
import { withLock } from '../run/lock.ts';
import { pruneBackups, takeBackup } from '../masters/backup.ts';

export interface SnapshotOptions extends Pick<SpecOptions, 'config' | 'state' | 'context'> {
  /** A new file to copy the snapshot to as well. */
  out?: string;
}

export interface SnapshotResult {
  backup: Backup;
  /** Where backups are kept. */
  location: string;
  /** Older backups, beyond `etcd.keep`. */
  deleted: string[];
}

export async function snapshotEtcd(options: SnapshotOptions, runtime: Runtime): Promise<SnapshotResult> {
  const session = await openCluster(options, runtime);
  const { places: masters, record } = await locateMasters(session);
  // The boot scripts of kube-up cannot restore a snapshot, so such a cluster goes back by its disks.
  const withDisks =
    session.spec.etcd.endpoints.length === 0 && masters.some(({ vm }) => bootOf(vm) === 'kube-env');
  const kubernetesVersion = masters[0] && versionOf(masters[0].vm);
  const wish = {
    reason: 'snapshot',
    masters,
    withDisks,
    isEtcdOptional: withDisks && !options.out,
    kubernetesVersion,
  };
  const etcd = await openEtcd(session, masters);

  return withLock(session, 'etcd snapshot', async (locked) => {
    await record.assertCurrent(locked.store);
    const backups = backupsOf(locked, masters);
    const backup = await takeBackup(locked, { ...wish, etcd });
    if (options.out) await saveCopy(resolve(runtime.cwd, options.out), await backups.read(backup), backup);
    return {
      backup,
      location: `${backups.store.location}/etcd`,
      deleted: await pruneBackups(locked, masters, record),
    };
  });
}

/** It holds every Secret, so only its owner may read it. */
async function saveCopy(path: string, data: Buffer, { name }: Backup): Promise<void> {
  await writeFile(path, data, { flag: 'wx', mode: 0o600 }).catch((error: unknown) => {
    throw failure(
      'unwritable-file',
      `Backup ${name} was taken, but not copied: ${messageOf(error)}.`,
      'Give --out a file that does not exist yet, in a folder that does.',
    );
  });
}
