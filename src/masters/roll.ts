import { HOUR } from '../core/duration.ts';
import { nameOf } from '../gce/paths.ts';
import { goalOf } from './assess.ts';
import { backupsOf } from './backups.ts';
import { openEtcd } from './etcd-access.ts';
import { bootOf, bootRecordOf } from '../cluster/masters.ts';
import type { UpgradeRecord } from '../state/masters.ts';
import type { MasterPlan } from './types.ts';
import { refreshMirror } from '../boot/kubeadm/mirror.ts';
import type { Locked } from '../run/lock.ts';
import { ensureTemplate } from '../nodes/templates.ts';
import { pruneBackups, takeBackup } from './backup.ts';
import { awaitClusterParts, awaitKubeProxy } from '../boot/kubeadm/cluster-parts.ts';
import { giveUp } from './give-up.ts';
import { replaceMaster, type Roll } from './replace.ts';
import { stageBuild } from '../boot/kube-env/stage.ts';
import { deleteSpentTemplates } from './templates.ts';
import { reserveAddresses } from '../machine/vm.ts';

export interface MastersOutcome {
  replaced: string[];
  /** Taken before the upgrade's first deletion. */
  backup?: string;
}

/** Replaces the masters one at a time, forward or back. */
export async function rollMasters(locked: Locked, plan?: MasterPlan): Promise<MastersOutcome> {
  if (!plan?.upgrade) return { replaced: [] };
  const { record, kind, upgrade } = plan;
  const masters = upgrade.masters.map(({ path, former }) => ({ path, vm: former }));
  const roll: Roll = { locked, record, masters, finished: [] };
  await prepare(roll, plan, upgrade);

  const replaced: string[] = [];
  const report = (active: string[]) =>
    locked.emit({ kind: 'progress', done: roll.finished.length, total: masters.length, active });
  for (const master of upgrade.masters) {
    report([nameOf(master.path)]);
    const isNew = await replaceMaster(roll, master, goalOf(upgrade, master)).catch((error: unknown) =>
      giveUp(roll, upgrade, master, error),
    );
    if (isNew) replaced.push(nameOf(master.path));
    roll.finished.push(master);
  }
  report([]);

  if (masters.every(({ vm }) => bootOf(vm) === 'kubeadm')) {
    await awaitClusterParts(locked, upgrade.masters, plan.version);
    await awaitKubeProxy(locked);
  }
  if (kind === 'upgrade') await deleteSpentTemplates(locked, upgrade);
  await pruneBackups(locked, masters, record);
  upgrade.state = kind === 'upgrade' ? 'done' : 'rolled-back';
  await record.save(locked.store);
  return { replaced, backup: upgrade.backup };
}

/** All that must be there before the first deletion. The record comes last: it says that the rest is. */
async function prepare(roll: Roll, plan: MasterPlan, upgrade: UpgradeRecord): Promise<void> {
  const { locked, record, masters } = roll;
  await record.assertCurrent(locked.store);
  for (const template of plan.templates) await ensureTemplate(locked, template);
  if (plan.build) await stageBuild(locked, plan.build);
  const live = masters[0] && bootRecordOf(masters[0].vm);
  if (live && plan.kind === 'upgrade') await refreshMirror(locked, live);
  const present = masters.filter(({ path }) => plan.present.includes(path));
  await reserveAddresses(locked, present);
  await backUp(roll, plan, upgrade);
  record.content.upgrade = upgrade;
  await record.save(locked.store);
}

async function backUp({ locked, masters }: Roll, plan: MasterPlan, upgrade: UpgradeRecord): Promise<void> {
  const earlier =
    plan.resumed && upgrade.backup ? await backupsOf(locked, masters).find(upgrade.backup) : undefined;
  const isFresh = earlier && locked.clock.now() - Date.parse(earlier.takenAt) < HOUR;
  // A master that is gone does not wait for a second backup.
  if (isFresh || plan.summary?.replace.length === 0 || (earlier && plan.present.length < masters.length))
    return;
  const [{ formerVersion, version } = {}] = upgrade.masters;
  const isMending = plan.resumed || plan.kind === 'rollback';
  const isUntouched =
    plan.kind === 'upgrade' && !upgrade.rewritten && plan.summary?.replace.length === masters.length;
  const { name } = await takeBackup(locked, {
    reason: plan.kind,
    masters,
    withDisks: true,
    etcd: plan.summary?.backup.includes('etcd') ? await openEtcd(locked, masters) : undefined,
    isEtcdOptional: isMending,
    kubernetesVersion: isMending && !isUntouched ? version : formerVersion,
  });
  // The way back is the newest backup that the former masters can use.
  if (isUntouched || !upgrade.backup) upgrade.backup = name;
}
