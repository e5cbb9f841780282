import { bootOf } from '../boot/boot.ts';
import { hostOf } from '../cluster/masters.ts';
import { failure, KuberollError } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { together } from '../core/together.ts';
import { Pending } from '../core/wait.ts';
import { datedName, SCHEDULED, snapshotFileOf } from '../etcd/backups.ts';
import { liveMetadata, withMetadata } from '../gce/metadata.ts';
import { nameOf, parentOf } from '../gce/paths.ts';
import type { Disk, VmBody } from '../gce/types.ts';
import { BootLog } from '../machine/await-boot.ts';
import { dataDiskOf, RESTORE_LABEL } from '../machine/body.ts';
import { destroy } from '../machine/destroy.ts';
import { createVm, editMetadata, joinGroups, protectDisks, settledVm } from '../machine/vm.ts';
import type { LockedRun } from '../session/session.ts';
import type { RestoreRecord } from '../state/masters.ts';
import { ApiServer } from './api-server.ts';
import { backupsOf, pruneBackups, takeBackup } from './backup.ts';
import { openEtcd } from './etcd-access.ts';
import { answers, awaitMaster, UNHEALTHY } from './health.ts';
import { type RestoredNodes, restoreNodes } from './restore-nodes.ts';
import type { RestorePlan } from './restore-plan.ts';
import { reserveAddresses } from './surroundings.ts';

type Target = RestoreRecord['masters'][number];

/** Takes etcd back to a backup, through Compute Engine and the bucket alone, and then its Nodes up to date. Run again, it resumes. */
export async function restoreMasters(run: LockedRun, plan: RestorePlan): Promise<RestoredNodes | undefined> {
  await keepWhatIsReplaced(run, plan);
  await replaceAll(run, plan);
  for (const master of plan.restore.masters) await withdrawRequest(run, master);
  const nodes = await restoreNodes(run);
  // Even with a node that is not Ready: an unfinished restore would refuse the commands that can fix it.
  await finish(run, plan);
  return nodes;
}

async function keepWhatIsReplaced(run: LockedRun, { record, restore, backup, file, masters }: RestorePlan) {
  const present = masters.filter(({ instance }) => instance);
  const backups = backupsOf(run, masters);

  await backups.hold(backup);
  if (file) await backups.put(backup.name, file).then(() => backups.describe(backup));
  const kubernetesVersion = masters[0] && bootOf(masters[0].vm).version;
  const wish = { reason: 'restore', withDisks: true, isEtcdOptional: true, kubernetesVersion };
  // A cluster that a stopped restore left running may have taken writes since that run's backup.
  const isAtRisk = present.some(({ vm }) => vm.labels?.[RESTORE_LABEL] !== restore.id);
  if (!restore.kept || isAtRisk) {
    const kept = { ...wish, masters: restore.kept ? present : masters };
    const { name } = await takeBackup(run, { ...kept, etcd: await openEtcd(run, masters) });
    restore.kept ??= name;
  }
  // The masters may have deleted it between the plan and the hold.
  if (backup.reason === SCHEDULED) await backups.read(backup);
  await reserveAddresses(run, present);
  record.content.restore = restore;
  await record.save(run.store);
}

/** Every old member is gone before the first new one starts, or it would bring the old data back. */
async function replaceAll(run: LockedRun, plan: RestorePlan): Promise<void> {
  const { restore, record } = plan;
  const due: Target[] = [];
  for (const master of restore.masters) {
    const live = await settledVm(run, master.path);
    if (live?.labels?.[RESTORE_LABEL] !== restore.id) due.push(master);
  }
  await together(due.map(({ path }) => protectDisks(run, path)));
  for (const { path } of due) say(run, path, 'deleting the VM');
  await together(due.map(({ path }) => destroy(run, { path, exception: 'restore' })));
  if (plan.from === 'disks') await together(due.map((master) => restoreDisk(run, plan, master)));
  await together(due.map((master) => createVm(run, master.path, restoringBody(plan, master.body))));
  for (const master of restore.masters) await joinGroups(run, master);

  const waits = await Promise.allSettled(restore.masters.map((master) => awaitRestored(run, plan, master)));
  const thrown: unknown = waits.find((wait) => wait.status === 'rejected')?.reason;
  if (!thrown) return;
  if (!(thrown instanceof KuberollError && thrown.code === UNHEALTHY)) throw thrown;
  // A request is spent once, so the next attempt needs its own.
  restore.id = datedName(run.clock.now());
  await record.save(run.store);
  const remedy = `Fix the cause and run the same command again, or restore another backup. ${restore.kept} holds what was there.`;
  throw failure(UNHEALTHY, thrown.message, remedy);
}

async function restoreDisk(
  run: LockedRun,
  { restore, backup }: RestorePlan,
  { body, disk }: Target,
): Promise<void> {
  const path = dataDiskOf(body)?.source ?? '';
  if ((await run.compute.find<Disk>(path))?.labels?.[RESTORE_LABEL] === restore.id) return;
  const sourceSnapshot = backup.disks[body.name];
  say(run, path, `recreating it from ${nameOf(sourceSnapshot ?? '')}`);
  await destroy(run, { path, exception: 'data-disk' });
  await run.compute.insert(parentOf(path), {
    ...disk,
    sourceSnapshot,
    labels: { ...disk.labels, [RESTORE_LABEL]: restore.id },
  });
}

function restoringBody({ restore: { id }, backup, from, masters }: RestorePlan, body: VmBody): VmBody {
  const labelled = { ...body, labels: { ...body.labels, [RESTORE_LABEL]: id } };
  const { restore } = bootOf(body).controlPlane ?? {};
  if (from === 'disks' || !restore) return labelled;
  const request = restore.value({
    id,
    file: snapshotFileOf(backup.name),
    sha256: backup.etcd?.sha256 ?? '',
    members: masters.map(hostOf).map(({ name, addresses: [address = ''] }) => ({ name, address })),
  });
  return { ...labelled, ...withMetadata(labelled, liveMetadata(body).set(restore.key, request)) };
}

/** Our boot script reports ready only once its API server is. Others have to be asked. */
function awaitRestored(
  run: LockedRun,
  { from, masters }: RestorePlan,
  { path, body }: Target,
): Promise<void> {
  const boot = bootOf(body);
  const log = new BootLog(run, path, boot);
  const api = new ApiServer(run, { path, vm: body }, masters.length === 1);
  const hasRestored = async () => {
    const pending = await log.pending(UNHEALTHY);
    if (log.report?.state !== 'ready') return pending ?? new Pending('its boot script has not started');
    const { how } = log.report;
    if (how === (from === 'disks' ? 'rejoined' : 'restored')) return undefined;
    throw failure(UNHEALTHY, `${body.name} came up, but not from the backup: it ${how}.`);
  };
  return awaitMaster(run, path, ['readConsole' in boot ? hasRestored : () => answers(api, boot.version)]);
}

async function finish(run: LockedRun, { record, restore, masters }: RestorePlan): Promise<void> {
  const { upgrade, removal } = record.content;
  // The members that the record knew are gone, and so is any that a removal was about.
  for (const master of upgrade?.masters ?? []) Object.assign(master, { members: [], failed: false });
  if (upgrade && restore.rollback) upgrade.state = 'rolled-back';
  if (removal?.state === 'removing') removal.state = 'aborted';
  await pruneBackups(run, masters, record);
  restore.state = 'done';
  await record.save(run.store);
}

async function withdrawRequest(run: LockedRun, { path, body }: Target): Promise<void> {
  const key = bootOf(body).controlPlane?.restore?.key;
  if (key) await editMetadata(run, path, { [key]: null });
}
