import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { bootOf } from '../boot/boot.ts';
import type { SpecOptions } from '../config/spec.ts';
import { when } from '../core/collections.ts';
import { failure, messageOf, unless } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import type { Backup } from '../etcd/backups.ts';
import { backupsOf, type BackupWish, pruneBackups, takeBackup } from '../masters/backup.ts';
import { openEtcd } from '../masters/etcd-access.ts';
import { combine } from '../preflight/impact.ts';
import { diskSnapshots } from '../preflight/impact/masters.ts';
import { type Operation, type Planned, runOperation } from '../run/runner.ts';
import type { MasterRecord } from '../state/masters.ts';

export interface SnapshotOptions extends Pick<SpecOptions, 'config' | 'state' | 'context' | 'waive'> {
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

export function snapshotEtcd(options: SnapshotOptions, runtime: Runtime): Promise<SnapshotResult> {
  const operation: Operation<
    Planned & { wish: BackupWish; record: MasterRecord },
    SnapshotResult,
    SnapshotResult
  > = {
    command: 'etcd snapshot',
    resumes: 'any',
    async plan(cluster) {
      const masters = await cluster.masters();
      // Masters that cannot restore a snapshot as they boot go back by their disks.
      const withDisks =
        cluster.spec.etcd.endpoints.length === 0 &&
        masters.some(({ vm }) => !bootOf(vm).controlPlane?.restore);
      const kubernetesVersion = masters[0] && bootOf(masters[0].vm).version;
      // Their etcd may have no TLS, so only the kubeconfig context says whose it is.
      if (withDisks) await unless(['no-kubeconfig', 'bad-kubeconfig'], cluster.assertOwnContext());
      const etcd = await openEtcd(cluster, masters);
      const wish = {
        reason: 'snapshot',
        masters,
        withDisks,
        etcd,
        isEtcdOptional: withDisks && !options.out,
        kubernetesVersion,
      };
      const impact = combine({ resources: diskSnapshots(when(withDisks, ...masters), true) });
      return { impact, writes: true, wish, record: await cluster.masterRecord() };
    },
    async apply(run, { wish, record }) {
      const backups = backupsOf(run, wish.masters);
      const backup = await takeBackup(run, wish);
      if (options.out) await saveCopy(resolve(runtime.cwd, options.out), await backups.read(backup), backup);
      return {
        backup,
        location: `${backups.store.location}/etcd`,
        deleted: await pruneBackups(run, wish.masters, record),
      };
    },
    finish: (_, __, result) => result as SnapshotResult,
  };
  return runOperation(operation, options, runtime);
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
