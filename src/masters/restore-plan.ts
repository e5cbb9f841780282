import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { failure } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { readBytes } from '../core/text.ts';
import { listed } from '../core/words.ts';
import { type Backup, type Backups, datedName } from '../etcd/backups.ts';
import { isWhole, sha256Of } from '../etcd/snapshot.ts';
import { nameOf } from '../gce/paths.ts';
import type { Instance } from '../gce/types.ts';
import { checkDownloads } from '../boot/downloads.ts';
import type { Session } from '../session/session.ts';
import { imagePath } from '../machine/image.ts';
import { bootDiskOf } from '../machine/properties.ts';
import { backupsOf } from './backups.ts';
import { dataDiskOf, type Disk, keyToGive, revert, type VmBody } from '../machine/body.ts';
import { checkMayReplace } from './checks/permissions.ts';
import { checkOnMasters, checkRestorable } from '../preflight/restore.ts';
import { checkBody, checkDeletable, checkImage } from '../preflight/machines.ts';
import { bootOf, type Located, located } from '../cluster/masters.ts';
import { isUnderWay, type MasterRecord, type RestoreRecord } from '../state/masters.ts';
import { groupsHolding, readBody } from './surroundings.ts';
import { locateMasters, noMaster } from './survey.ts';

export interface RestorePlan {
  record: MasterRecord;
  restore: RestoreRecord;
  backup: Backup;
  /** The user's own snapshot, which is not in the bucket yet. */
  file?: Buffer;
  from: 'snapshot' | 'disks';
  masters: Located[];
  /** Those that have a VM. */
  present: Located[];
  findings: Finding[];
}

const LATEST = 'latest';
// The most that Node reads into one buffer on every platform.
const LARGEST_FILE = 2 ** 31 - 1;

/** Asks nothing of Kubernetes or etcd. */
export async function planRestore(session: Session, wanted: string, rollback: boolean): Promise<RestorePlan> {
  const { instances, record, places: masters } = await locateMasters(session);
  const [first = noMaster(session)] = masters;
  const open = isUnderWay(record.content.restore) ? record.content.restore : undefined;
  const backups = backupsOf(session, masters);
  const { backup, file } = await findBackup(
    session,
    backups,
    wanted === LATEST ? (open?.backup ?? LATEST) : wanted,
  );
  const from = bootOf(first.vm) === 'kubeadm' && backup.etcd ? 'snapshot' : 'disks';
  if (from === 'snapshot' && !file) await backups.read(backup);

  const isResumed = open?.backup === backup.name && open.rollback === rollback;
  const fresh = {
    state: 'restoring',
    id: datedName(session.clock.now()),
    backup: backup.name,
    kept: open?.kept,
    rollback,
  } as const;
  const targetOf = ({ path }: Located) =>
    target(
      session,
      record,
      path,
      instances.find(({ name }) => name === nameOf(path)),
      rollback,
    );
  const restore = isResumed ? open : { ...fresh, masters: await Promise.all(masters.map(targetOf)) };

  const bodies = restore.masters.map(({ body }) => body);
  const ofBodies = await Promise.all(bodies.map((body) => checkBody(session, body)));
  const findings = [
    ...checkOnMasters(session, masters),
    ...instances.flatMap(checkDeletable),
    ...(bodies[0] && instances.length > 0 ? await checkDownloads(session, bodies[0]) : []),
    ...(await checkMayReplace(
      session,
      restore.masters,
      from === 'disks' ? ['disks.delete', 'snapshots.useReadOnly'] : [],
    )),
    // A stopped restore may have deleted a data disk in order to make it anew.
    ...ofBodies.flat().filter(({ code }) => code !== 'data-disk' || from === 'snapshot'),
    ...(await checkRestorable(session, backup, bodies, from)),
  ];
  return { record, restore, backup, file, from, masters, present: instances.map(located), findings };
}

async function findBackup(
  { cwd, clock }: Session,
  backups: Backups,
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
  const takenAt = new Date(clock.now()).toISOString();
  return copy
    ? { backup: copy }
    : {
        backup: { name: datedName(clock.now()), takenAt, reason: 'import', complete: true, etcd, disks: {} },
        file,
      };
}

async function target(
  session: Session,
  { content }: MasterRecord,
  path: string,
  instance: Instance | undefined,
  rollback: boolean,
) {
  const upgraded = content.upgrade?.masters.find((master) => master.path === path);
  const stopped = isUnderWay(content.restore)
    ? content.restore?.masters.find((master) => master.path === path)
    : undefined;
  const current = instance ? await readBody(session, instance) : (stopped?.body ?? upgraded?.former);
  const body = rollback ? current && upgraded && revert(current, upgraded.former) : current;
  if (!body) {
    throw failure(
      'no-upgrade',
      `No upgrade of ${nameOf(path)} is on record in ${session.store.location}.`,
      'Leave out --rollback, or pass --state if it was kept elsewhere.',
    );
  }
  await replaceLostImage(session, body);
  const saved = stopped ?? (isUnderWay(content.upgrade) ? upgraded : undefined);
  const groups = [
    ...new Set([...(saved?.groups ?? []), ...(instance ? await groupsHolding(session, path) : [])]),
  ];
  return { path, groups, members: [], body, disk: stopped?.disk ?? (await describeDataDisk(session, body)) };
}

/** A restore changes nothing else, but an image that is gone must not stand in its way. */
async function replaceLostImage(session: Session, body: VmBody): Promise<void> {
  const { project, masters } = session.spec;
  if (!masters.image || (await checkImage(session, body)).length === 0) return;
  Object.assign(bootDiskOf(body) ?? {}, { sourceImage: imagePath(masters.image, project) });
}

async function describeDataDisk({ compute }: Session, body: VmBody): Promise<Disk> {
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
