import pMap from 'p-map';
import { bootOf } from '../boot/boot.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Master } from '../cluster/masters.ts';
import { when } from '../core/collections.ts';
import { formatDuration, MINUTE, SECOND } from '../core/duration.ts';
import { KuberollError, orFailure, unless } from '../core/errors.ts';
import { type Finding, warning } from '../core/findings.ts';
import { SCHEDULED } from '../etcd/backups.ts';
import { accessExpiries, describeExpiry, type Expiry, EXPIRY_NOTICE } from '../kube/expiries.ts';
import { ApiServer } from './api-server.ts';
import { backupsOf } from './backup.ts';

/** For a change of leader, a second attempt and the upload. */
const BACKUP_GRACE = 15 * MINUTE;

/** What goes wrong with time alone, in a cluster that works today. */
export async function upkeepWarnings(cluster: Cluster, isApiUp: boolean): Promise<Finding[]> {
  const masters = (await cluster.masters()).filter(({ instance }) => instance);
  const findings = await Promise.all([
    overdueBackup(cluster, masters),
    endingCertificates(cluster, isApiUp ? masters : []),
  ]);
  return findings.flat();
}

async function overdueBackup(cluster: Cluster, masters: Master[]): Promise<Finding[]> {
  const { seconds } = bootOf(masters[0]?.vm ?? {}).record?.backups ?? {};
  if (!seconds) return [];
  const backups = await orFailure(backupsOf(cluster, masters).list());
  if (backups instanceof KuberollError)
    return [
      warning(
        'backup-overdue',
        `The scheduled backups were not checked. ${backups.message}`,
        backups.remedy ?? 'Try again.',
      ),
    ];
  const newest = backups.findLast(({ reason, complete }) => reason === SCHEDULED && complete);
  const [born = ''] = masters.flatMap(({ instance }) => instance?.creationTimestamp ?? []).sort();
  const age = cluster.clock.now() - Date.parse(newest?.takenAt ?? born);
  const state = newest
    ? `the newest, ${newest.name}, is ${formatDuration(age)} old`
    : `there has been none in ${formatDuration(age)}`;
  return when(
    age > seconds * SECOND + BACKUP_GRACE,
    warning(
      'backup-overdue',
      `The masters are to back etcd up every ${formatDuration(seconds * SECOND)}, but ${state}.`,
      "Run `kuberoll etcd snapshot` now. For the cause, see `journalctl -u kuberoll-backup` on the master of etcd's leader.",
    ),
  );
}

async function endingCertificates(cluster: Cluster, masters: Master[]): Promise<Finding[]> {
  const access = await unless(['no-kubeconfig', 'bad-kubeconfig'], cluster.kube.access());
  if (!access) return [];
  const running = masters.filter(({ instance }) => instance?.status === 'RUNNING');
  const ofMasters = await pMap(running, async (master): Promise<Expiry> => {
    const at = await orFailure(new ApiServer(cluster, master, masters.length === 1).certificateExpiry());
    const remedy = bootOf(master.vm).controlPlane?.renewsCertificates
      ? 'Run `kuberoll upgrade -M --renew-certificates`.'
      : "Issue new certificates from the cluster's certificate authority.";
    // A master that does not answer is reported as such.
    return {
      what: `The API server certificate of ${master.name}`,
      at: typeof at === 'number' ? at : NaN,
      remedy,
    };
  });
  const now = cluster.clock.now();
  // A token may be meant to last an hour.
  const certificates = accessExpiries({ ...access, headers: {} });
  return [...certificates, ...ofMasters]
    .filter(({ at }) => Number.isFinite(at) && at < now + EXPIRY_NOTICE)
    .map((expiry) => warning('expiry', `${describeExpiry(expiry, now)}.`, expiry.remedy));
}
