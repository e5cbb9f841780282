import { HOUR } from '../../core/duration.ts';
import { hasCode, KuberollError } from '../../core/errors.ts';
import { nameOf } from '../../gce/paths.ts';
import { goalOf } from '../../plan/masters/assess.ts';
import { backupsOf } from '../../plan/masters/backups.ts';
import { checkImage } from '../../plan/masters/checks/vms.ts';
import { openEtcd } from '../../plan/masters/etcd-access.ts';
import { bootOf, bootRecordOf } from '../../plan/masters/find.ts';
import type { Replacement, UpgradeRecord } from '../../plan/masters/record.ts';
import type { MasterPlan } from '../../plan/masters/types.ts';
import { restoreCommand } from '../../plan/masters/undo.ts';
import { refreshMirror } from '../../plan/mirror.ts';
import type { Locked } from '../locked.ts';
import { ensureTemplate } from '../nodes/templates.ts';
import { pruneBackups, takeBackup, warn } from './backup.ts';
import { UNHEALTHY } from './boot-log.ts';
import { awaitClusterParts } from './health.ts';
import { replaceMaster, type Roll } from './replace.ts';
import { stageBuild } from './stage.ts';
import { deleteSpentTemplates } from './templates.ts';
import { reserveAddresses, say } from './vm.ts';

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

  if (masters.every(({ vm }) => bootOf(vm) === 'kubeadm'))
    await awaitClusterParts(locked, upgrade.masters, plan.version);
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
  await reserveAddresses(
    locked,
    masters.filter(({ path }) => plan.present.includes(path)),
  );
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
  const { name } = await takeBackup(locked, {
    reason: plan.kind,
    masters,
    withDisks: true,
    etcd: plan.summary?.backup.includes('etcd') ? await openEtcd(locked, masters) : undefined,
    isEtcdOptional: plan.resumed || plan.kind === 'rollback',
    kubernetesVersion: plan.resumed || plan.kind === 'rollback' ? version : formerVersion,
  });
  upgrade.backup ??= name;
}

// What Compute Engine says when it will not make this VM, as opposed to not answering.
const NOT_CREATED = ['stockout', 'quota', 'rejected', 'forbidden', 'policy', 'too-large', 'not-found'];

/** Puts a master that did not come up back as it was, where that is safe. The run stops either way. */
async function giveUp(
  roll: Roll,
  upgrade: UpgradeRecord,
  master: Replacement,
  error: unknown,
): Promise<never> {
  const { locked, record } = roll;
  const name = nameOf(master.path);
  const isMissing = hasCode(error, ...NOT_CREATED) && !(await locked.compute.find(master.path));
  if (!(error instanceof KuberollError) || !(isMissing || error.code === UNHEALTHY)) throw error;
  const stop = (...remedy: (string | undefined)[]) =>
    new KuberollError(error.code, error.message, { remedy: [error.remedy, ...remedy].join(' ').trim() });
  const orRestore = `Or go back to the backup, losing every write since: \`${restoreCommand(upgrade)}\`.`;
  master.failed = true;
  await record.save(locked.store);

  const obstacle = await obstacleToPuttingBack(locked, upgrade, master);
  if (obstacle)
    throw stop(
      `${name} was not put back, since ${obstacle}. Mend the cause and run the same command again.`,
      orRestore,
    );
  warn(locked, error.code, error.message.split('\n')[0], `Putting ${name} back as it was.`);
  try {
    await replaceMaster(roll, master, { body: master.former, version: master.formerVersion });
  } catch (second) {
    if (!(second instanceof KuberollError)) throw second;
    throw stop(
      `Putting ${name} back failed too: ${second.message.split('\n')[0]} Run \`kuberoll rollback\` to try that again.`,
      orRestore,
    );
  }
  say(locked, master.path, 'put back');
  const back = `${name} was put back${master.formerVersion ? ` to ${master.formerVersion}` : ''}, and is healthy.`;
  throw stop(back, 'Mend the cause and run the same command again, or run `kuberoll rollback`.');
}

async function obstacleToPuttingBack(
  locked: Locked,
  upgrade: UpgradeRecord,
  { former, target }: Replacement,
) {
  if (upgrade.state !== 'rolling' || JSON.stringify(former) === JSON.stringify(target))
    return 'this is what it was';
  if (upgrade.irreversible) return upgrade.irreversible;
  return (await checkImage(locked, former)).length > 0 ? 'its former image is gone' : undefined;
}
