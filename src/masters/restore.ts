import { RESTORE_KEY, restoreMetadata } from '../boot/kubeadm/restore.ts';
import type { SpecOptions } from '../config/spec.ts';
import { failure, KuberollError } from '../core/errors.ts';
import { report, say, warn } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { Pending } from '../core/wait.ts';
import { counted } from '../core/words.ts';
import { datedName, snapshotFileOf } from '../etcd/backups.ts';
import { nameOf, parentOf } from '../gce/paths.ts';
import type { Instance } from '../gce/types.ts';
import { ApiServer } from './api-server.ts';
import { backupsOf } from './backups.ts';
import { dataDiskOf, type Disk, RESTORE_LABEL, type VmBody } from '../machine/body.ts';
import { openEtcd } from './etcd-access.ts';
import { bootOf, bootRecordOf, hostOf, versionOf } from '../cluster/masters.ts';
import type { RestoreRecord } from '../state/masters.ts';
import { planRestore, type RestorePlan } from './restore-plan.ts';
import { surveyMasters } from './survey.ts';
import { observeGroups } from '../cluster/groups.ts';
import { openCluster } from '../run/open.ts';
import { liveMetadata, withMetadata } from '../machine/properties.ts';
import { applyWaivers, assertWaivable } from '../preflight/waivers.ts';
import { expectUnlocked } from '../state/lock.ts';
import { confirmOrStop, type Locked, withLock } from '../run/lock.ts';
import { ensureJoinToken } from '../nodes/templates.ts';
import { together } from '../core/together.ts';
import { pruneBackups, takeBackup } from './backup.ts';
import { BootLog, UNHEALTHY } from '../machine/await-boot.ts';
import { answers, awaitBoot } from './health.ts';
import { createVm, deleteVm, joinGroups, protectDisks, reserveAddresses, settledVm } from '../machine/vm.ts';

export interface RestoreOptions extends Pick<
  SpecOptions,
  'config' | 'state' | 'context' | 'bootTimeout' | 'waive'
> {
  /** A backup's name, `latest`, or the path of a snapshot file. */
  backup: string;
  /** Also take the masters back to what they were before the last upgrade. */
  rollback?: boolean;
}

export interface RestoreResult {
  backup: string;
  /** The backup of what was replaced. */
  kept?: string;
  masters: string[];
}

type Target = RestoreRecord['masters'][number];

/** Takes etcd back to a backup, through Compute Engine and the bucket alone. Run again, it resumes. */
export async function restoreEtcd(options: RestoreOptions, runtime: Runtime): Promise<RestoreResult> {
  const session = await openCluster(options, runtime);
  assertWaivable(session.spec.upgrade.waive);
  const plan = await planRestore(session, options.backup, options.rollback === true);
  const { restore, backup } = plan;
  await expectUnlocked(session.store, session.clock.now());
  report(session, applyWaivers(plan.findings, session.spec.upgrade.waive));
  const loss = plan.file ? 'the snapshot was taken' : backup.takenAt;
  await confirmOrStop(
    session,
    `Replace ${counted(restore.masters.length, 'master')} of ${session.spec.name} at once, and undo every write since ${loss}?`,
  );
  await withLock(session, `etcd restore ${backup.name}`, async (locked) => {
    await keepWhatIsReplaced(locked, plan);
    await replaceAll(locked, plan);
    await finish(locked, plan);
  });
  return {
    backup: backup.name,
    kept: restore.kept,
    masters: restore.masters.map(({ path }) => nameOf(path)),
  };
}

async function keepWhatIsReplaced(
  locked: Locked,
  { record, restore, backup, file, masters, present }: RestorePlan,
) {
  const backups = backupsOf(locked, masters);
  await record.assertCurrent(locked.store);
  if (file) await backups.put(backup.name, file).then(() => backups.describe(backup));
  const kubernetesVersion = masters[0] && versionOf(masters[0].vm);
  const wish = { reason: 'restore', withDisks: true, isEtcdOptional: true, kubernetesVersion };
  // A cluster that a stopped restore left running may have taken writes since that run's backup.
  const isAtRisk = present.some(({ vm }) => vm.labels?.[RESTORE_LABEL] !== restore.id);
  if (!restore.kept || isAtRisk) {
    const kept = { ...wish, masters: restore.kept ? present : masters };
    const { name } = await takeBackup(locked, { ...kept, etcd: await openEtcd(locked, masters) });
    restore.kept ??= name;
  }
  await reserveAddresses(locked, present);
  record.content.restore = restore;
  await record.save(locked.store);
}

/** Every old member is gone before the first new one starts, or it would bring the old data back. */
async function replaceAll(locked: Locked, plan: RestorePlan): Promise<void> {
  const { restore, record } = plan;
  const due: Target[] = [];
  for (const master of restore.masters) {
    const live = await settledVm(locked, master.path);
    if (live?.labels?.[RESTORE_LABEL] !== restore.id) due.push(master);
  }
  await together(due.map(({ path }) => protectDisks(locked, path)));
  await locked.lock.assertHeld();
  await together(due.map(({ path }) => deleteVm(locked, path)));
  if (plan.from === 'disks') await together(due.map((master) => restoreDisk(locked, plan, master)));
  await together(due.map((master) => createVm(locked, master.path, restoringBody(plan, master.body))));
  for (const master of restore.masters) await joinGroups(locked, master);

  const waits = await Promise.allSettled(
    restore.masters.map((master) => awaitRestored(locked, plan, master)),
  );
  const thrown: unknown = waits.find((wait) => wait.status === 'rejected')?.reason;
  if (!thrown) return;
  if (!(thrown instanceof KuberollError && thrown.code === UNHEALTHY)) throw thrown;
  // A request is spent once, so the next attempt needs its own.
  restore.id = datedName(locked.clock.now());
  await record.save(locked.store);
  const remedy = `Mend the cause and run the same command again, or restore another backup. ${restore.kept} holds what was there.`;
  throw failure(UNHEALTHY, thrown.message, remedy);
}

async function restoreDisk(
  locked: Locked,
  { restore, backup }: RestorePlan,
  { body, disk }: Target,
): Promise<void> {
  const path = dataDiskOf(body)?.source ?? '';
  if ((await locked.compute.find<Disk>(path))?.labels?.[RESTORE_LABEL] === restore.id) return;
  const sourceSnapshot = backup.disks[body.name];
  say(locked, path, `making it anew from ${nameOf(sourceSnapshot ?? '')}`);
  await locked.compute.delete(path);
  await locked.compute.insert(parentOf(path), {
    ...disk,
    sourceSnapshot,
    labels: { ...disk.labels, [RESTORE_LABEL]: restore.id },
  });
}

function restoringBody({ restore: { id }, backup, from, masters }: RestorePlan, body: VmBody): VmBody {
  const labelled = { ...body, labels: { ...body.labels, [RESTORE_LABEL]: id } };
  if (from === 'disks') return labelled;
  const request = restoreMetadata({
    id,
    object: `${bootRecordOf(body)?.prefix}/${snapshotFileOf(backup.name)}`,
    sha256: backup.etcd?.sha256 ?? '',
    members: masters.map(hostOf).map(({ name, addresses: [address = ''] }) => ({ name, address })),
  });
  return { ...labelled, ...withMetadata(labelled, [...liveMetadata(body), ...Object.entries(request)]) };
}

/** Our boot script reports ready only once its API server is. Others have to be asked. */
function awaitRestored(
  locked: Locked,
  { from, masters }: RestorePlan,
  { path, body }: Target,
): Promise<void> {
  const log = new BootLog(locked, path);
  const api = new ApiServer(locked, { path, vm: body }, masters.length === 1);
  const hasRestored = async () => {
    const how = (await log.outcome()) ?? new Pending('its boot script has not started');
    if (how instanceof Pending) return how;
    if (how === (from === 'disks' ? 'rejoined' : 'restored')) return undefined;
    throw failure(UNHEALTHY, `${body.name} came up, but not from the backup: it ${how}.`);
  };
  return awaitBoot(locked, log, path, [
    bootOf(body) === 'kubeadm' ? hasRestored : () => answers(api, versionOf(body)),
  ]);
}

async function finish(locked: Locked, { record, restore, masters }: RestorePlan): Promise<void> {
  for (const { path } of restore.masters) await withdrawRequest(locked, path);
  if (masters.some(({ vm }) => bootOf(vm) === 'kubeadm')) await renewJoinTokens(locked);
  const { upgrade, removal } = record.content;
  // The members that the record knew are gone, and so is any that a removal was about.
  for (const master of upgrade?.masters ?? []) Object.assign(master, { members: [], failed: false });
  if (upgrade && restore.rollback) upgrade.state = 'rolled-back';
  if (removal?.state === 'removing') removal.state = 'aborted';
  await pruneBackups(locked, masters, record);
  restore.state = 'done';
  await record.save(locked.store);
}

async function withdrawRequest({ compute }: Locked, path: string): Promise<void> {
  const { items = [], fingerprint } = (await compute.get<Instance>(path)).metadata ?? {};
  const others = items.filter(({ key }) => key !== RESTORE_KEY);
  if (others.length < items.length)
    await compute.act(path, 'setMetadata', { body: { fingerprint, items: others } });
}

/** The backup knows nothing of the tokens of node templates made since. */
async function renewJoinTokens(locked: Locked): Promise<void> {
  try {
    const groups = await observeGroups(locked);
    // A token must not be planted in another cluster.
    await surveyMasters(locked);
    for (const { template } of groups) await ensureJoinToken(locked, template);
  } catch (error) {
    if (!(error instanceof KuberollError)) throw error;
    warn(locked, 'join-tokens', error, 'New nodes may be unable to join until you run `kuberoll up`.');
  }
}
