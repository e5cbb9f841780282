import { bootOf } from '../boot/boot.ts';
import { moveComponents } from '../components/install.ts';
import { HOUR } from '../core/duration.ts';
import { orWarn } from '../core/report.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import { inGlobal, nameOf, pathOf } from '../gce/paths.ts';
import type { InstanceTemplate } from '../gce/types.ts';
import { TEMPLATE_LABEL } from '../machine/body.ts';
import { isOverdue, timeIsUp } from '../machine/max-duration.ts';
import { noteFailure } from '../machine/rollback-due.ts';
import { deleteTemplates, ensureTemplate, KEPT_LENGTH, masterStem } from '../machine/template.ts';
import type { LockedRun, Session } from '../session/session.ts';
import type { UpgradeRecord } from '../state/masters.ts';
import { goalOf, type MasterPlan } from './assess.ts';
import { backupsOf, pruneBackups, takeBackup } from './backup.ts';
import { openEtcd } from './etcd-access.ts';
import { giveUp } from './give-up.ts';
import { awaitHealthy } from './health.ts';
import { replaceMaster, type Roll } from './replace.ts';
import { reserveAddresses } from './surroundings.ts';

export interface MastersOutcome {
  replaced: string[];
  /** Taken before the upgrade's first deletion. */
  backup?: string;
}

/** Replaces the masters one at a time, forward or back. */
export async function rollMasters(
  run: LockedRun,
  plan?: MasterPlan,
): Promise<MastersOutcome & { paused?: string }> {
  if (!plan) return { replaced: [] };
  const masters = plan.upgrade.masters.map(({ path, former }) => ({ path, vm: former }));
  const roll: Roll = { run, record: plan.plane.record, masters, finished: [] };
  // Until this upgrade is on record, a rollback would undo the one before it.
  await prepare(roll, plan);
  return replaceInTurn(roll, plan).catch(async (error: unknown) => {
    throw plan.kind === 'upgrade' ? await noteFailure(run, error) : error;
  });
}

async function replaceInTurn(roll: Roll, { kind, upgrade }: MasterPlan) {
  const { run, record, masters } = roll;
  const replaced: string[] = [];
  const report = (active: string[]) =>
    run.emit({ kind: 'progress', done: roll.finished.length, total: masters.length, active });
  for (const master of upgrade.masters) {
    // Each run gets one master further, so that a pause never leaves one missing.
    if (kind === 'upgrade' && replaced.length > 0 && isOverdue(run))
      return { replaced, backup: upgrade.backup, paused: timeIsUp(run) };
    report([nameOf(master.path)]);
    const isNew = await replaceMaster(roll, master, goalOf(upgrade, master)).catch((error: unknown) =>
      giveUp(roll, upgrade, master, error),
    );
    if (isNew) replaced.push(nameOf(master.path));
    roll.finished.push(master);
  }
  report([]);

  const nodes = upgrade.masters.map(({ node, path }) => node ?? nameOf(path));
  const { body, version } = upgrade.masters[0] ? goalOf(upgrade, upgrade.masters[0]) : {};
  const { controlPlane, record: bootRecord } = bootOf(body ?? {});
  await controlPlane?.awaitClusterParts?.(run, nodes, version, kind === 'rollback');
  if (bootRecord) {
    const move = () => moveComponents(run, bootRecord);
    await (kind === 'upgrade'
      ? move()
      : orWarn(run, 'component-unready', 'Run `kuberoll apply` once the rollback is done.', move));
  }
  if (kind === 'upgrade') await deleteSpentTemplates(run, upgrade);
  await pruneBackups(run, masters, record);
  // A master that was done first may have failed while the others were replaced.
  for (const slot of upgrade.masters)
    await awaitHealthy(run, { slot, masters, version: goalOf(upgrade, slot).version, mayBeOldBoot: true });
  upgrade.state = kind === 'upgrade' ? 'done' : 'rolled-back';
  await record.save(run.store);
  return { replaced, backup: upgrade.backup };
}

/** All that must be there before the first deletion. The record comes last: it says that the rest is. */
async function prepare(roll: Roll, plan: MasterPlan): Promise<void> {
  const { run, record, masters } = roll;
  for (const { target } of plan.templates) await ensureTemplate(run, target);
  await plan.upload?.(run);
  if (plan.kind === 'upgrade') await bootOf(masters[0]?.vm ?? {}).updateMirror?.(run);
  const present = masters.filter(({ path }) =>
    plan.plane.masters.some((master) => master.path === path && master.instance),
  );
  await reserveAddresses(run, present);
  await backUp(roll, plan, present.length === masters.length);
  record.content.upgrade = plan.upgrade;
  await record.save(run.store);
}

async function backUp({ run, masters }: Roll, plan: MasterPlan, areAllPresent: boolean): Promise<void> {
  const {
    kind,
    upgrade,
    due,
    plane: { open },
  } = plan;
  const earlier = open && upgrade.backup ? await backupsOf(run, masters).find(upgrade.backup) : undefined;
  const isFresh = earlier && run.clock.now() - Date.parse(earlier.takenAt) < HOUR;
  // A master that is gone does not wait for a second backup.
  if (isFresh || due.length === 0 || (earlier && !areAllPresent)) return;
  const [{ formerVersion, version } = {}] = upgrade.masters;
  const isRecovery = open !== undefined || kind === 'rollback';
  const isUntouched = kind === 'upgrade' && !upgrade.rewritten && due.length === masters.length;
  const { name } = await takeBackup(run, {
    reason: kind,
    masters,
    withDisks: true,
    etcd: plan.etcds.length > 0 ? await openEtcd(run, masters) : undefined,
    isEtcdOptional: isRecovery,
    kubernetesVersion: isRecovery && !isUntouched ? version : formerVersion,
  });
  // The way back is the newest backup that the former masters can use.
  if (isUntouched || !upgrade.backup) upgrade.backup = name;
}

/** Keeps the masters' templates, and those that a rollback would go back to. */
function deleteSpentTemplates(session: Session, { masters }: UpgradeRecord): Promise<void> {
  const { compute, spec } = session;
  const kept = masters.flatMap(({ former, target }) =>
    [former, target].map(({ labels }) => labels?.[TEMPLATE_LABEL]),
  );
  const filter = `name eq "${masterStem(spec.name).slice(0, KEPT_LENGTH)}.*"`;
  return deleteTemplates(session, async () => {
    const all = await compute.list<InstanceTemplate>(inGlobal(spec.project, 'instanceTemplates'), { filter });
    return all
      .filter((template) => isOwnedBy(spec, template) && !kept.includes(template.name))
      .map(({ selfLink }) => pathOf(selfLink));
  });
}
