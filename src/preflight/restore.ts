import { bootOf } from '../boot/boot.ts';
import { hostOf } from '../cluster/masters.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import type { Backup } from '../etcd/backups.ts';
import type { VmBody } from '../gce/types.ts';
import type { RestorePlan } from '../masters/restore-plan.ts';
import { canRestore, FIRST_TO_RESTORE } from '../release/etcd.ts';
import { minorOf } from '../release/version.ts';
import type { Reader } from '../session/session.ts';
import { findEach } from './impact.ts';

/** Replacing the masters would look like a restore, and leave an etcd that runs elsewhere as it is. */
export function checkEtcdOnMasters({ masters }: RestorePlan, { spec }: Reader): Finding[] {
  if (masters.every(({ vm }) => bootOf(vm).controlPlane?.restore)) return [];
  const addresses = masters.flatMap((master) => hostOf(master).addresses);
  const elsewhere = spec.etcd.endpoints.filter((url) => !addresses.includes(new URL(url).hostname));
  if (elsewhere.length === 0) return [];
  const remedy = "Restore the backup's .db file on those hosts, with `etcdutl snapshot restore`.";
  return [
    error('etcd-elsewhere', `etcd runs at ${listed(elsewhere)}, and only masters can be restored.`, remedy),
  ];
}

export async function checkRestorable(
  { backup, restore, from }: RestorePlan,
  reader: Reader,
): Promise<Finding[]> {
  const bodies = restore.masters.map(({ body }) => body);
  const ofVersions = bodies.slice(0, 1).flatMap((body) => checkVersions(backup, body));
  if (from === 'snapshot') return ofVersions;
  return [...(await checkDisks(reader, backup, bodies)), ...checkMembership(backup, bodies), ...ofVersions];
}

/** A disk remembers the members of its time, and waits for a quorum of those. */
function checkMembership({ name, disks }: Backup, bodies: VmBody[]): Finding[] {
  const departed = Object.keys(disks).filter((vm) => !bodies.some((body) => body.name === vm));
  if (departed.length > 0) {
    return [
      error(
        'bad-snapshot',
        `The disks of ${name} count on ${listed(departed)}, which is no master now.`,
        'Choose a later backup.',
      ),
    ];
  }
  const message = `The disks of ${name} were not captured at one instant, so its members may disagree about the last writes.`;
  return bodies.length > 1
    ? [warning('disk-restore', message, 'Afterwards, compare them with `etcdctl endpoint hashkv`.')]
    : [];
}

async function checkDisks({ compute }: Reader, backup: Backup, bodies: VmBody[]): Promise<Finding[]> {
  return findEach(bodies, async (body) => {
    const { name } = body;
    const path = backup.disks[name];
    if (path && (await compute.find<{ status: string }>(path))?.status === 'READY') return [];
    const message = `${name} can be restored only from a snapshot of its data disk, and ${backup.name} has none.`;
    const etcd = bootOf(body).record?.controlPlane?.etcdVersion ?? '';
    const remedy = canRestore(etcd)
      ? 'Choose another from `kuberoll etcd backups`.'
      : `The image of etcd ${etcd} has no etcdutl. Choose a backup with disks, or first upgrade the masters with \`pins.etcd: ${FIRST_TO_RESTORE}\`.`;
    return [error('bad-snapshot', message, remedy)];
  });
}

function checkVersions({ name, etcd, kubernetesVersion: then }: Backup, body: VmBody): Finding[] {
  const [now, etcdNow] = [bootOf(body).version, bootOf(body).record?.controlPlane?.etcdVersion];
  if (etcd?.version && etcdNow && minorOf(etcd.version) > minorOf(etcdNow)) {
    return [
      error(
        'etcd-version',
        `${name} is from etcd ${etcd.version}, which ${etcdNow} cannot read.`,
        'Choose an older backup.',
      ),
    ];
  }
  if (!then || !now || minorOf(then) === minorOf(now)) return [];
  const message = `${name} holds the objects of Kubernetes ${then}, and the masters would run ${now}.`;
  if (minorOf(now) - minorOf(then) === 1)
    return [
      warning('version-skew', message, 'They can read those. --rollback would take them back as well.'),
    ];
  return [
    error('version-skew', message, 'Choose a backup of their own minor version, or of the one before.'),
  ];
}
