import type { Located } from '../cluster/masters.ts';
import { failure } from '../core/errors.ts';
import { warn } from '../core/report.ts';
import { nameOf } from '../gce/paths.ts';
import { hasApi } from '../kube/nodes.ts';
import { restoreResizing } from '../machine/group-settings.ts';
import { createVm, joinGroups, settledVm } from '../machine/vm.ts';
import type { LockedRun } from '../session/session.ts';
import type { MasterRecord, RemovalRecord, UpgradeRecord } from '../state/masters.ts';
import { isUnfinished } from '../state/progress.ts';
import { openEtcdsOf } from './etcd-access.ts';
import { awaitHealthy } from './health.ts';
import { restoreScheduling } from './replace.ts';
import type { MastersOutcome } from './roll.ts';

/** Closes a stopped upgrade, rollback or removal. It deletes nothing, and makes a master only if its VM is gone. */
export async function abortMasters(
  run: LockedRun,
  record: MasterRecord,
  masters: Located[],
): Promise<MastersOutcome> {
  const { upgrade, removal } = record.content;

  if (removal && isUnfinished(removal)) await abortRemoval(run, removal, masters);
  const replaced = upgrade && isUnfinished(upgrade) ? await abortUpgrade(run, upgrade, masters) : [];
  await record.save(run.store);
  return { replaced };
}

async function abortUpgrade(run: LockedRun, upgrade: UpgradeRecord, masters: Located[]): Promise<string[]> {
  const made: string[] = [];
  for (const master of upgrade.masters) {
    const isGone = !(await settledVm(run, master.path));
    // The former body is the proven one, unless the new one may have rewritten the disk.
    if (isGone) await createVm(run, master.path, upgrade.rewritten ? master.target : master.former);
    if (isGone) made.push(nameOf(master.path));
    await joinGroups(run, master);
    const isAwaited = isGone || (!master.failed && !(await hasApi(run.kube)));
    if (isAwaited) await awaitHealthy(run, { slot: master, masters, mayBeOldBoot: !isGone });
    if (isGone) master.failed = false;
  }
  if (await hasApi(run.kube))
    await Promise.all(upgrade.masters.map((master) => restoreScheduling(run, master)));
  for (const { path } of upgrade.masters.filter(({ failed }) => failed)) {
    warn(
      run,
      'health',
      `${nameOf(path)} never came up, and stays as it is.`,
      'See `kuberoll rollback` and `kuberoll etcd restore`.',
    );
  }
  upgrade.state = 'aborted';
  return made;
}

async function abortRemoval(run: LockedRun, removal: RemovalRecord, masters: Located[]): Promise<void> {
  const name = nameOf(removal.path);
  const tooLate = (cause: string) =>
    failure(
      'too-late',
      `The removal of ${name} cannot be called off: ${cause}.`,
      `Finish it with \`kuberoll remove ${name}\`.`,
    );
  if (!(await settledVm(run, removal.path))) throw tooLate('its VM is gone');
  for (const { etcd, clusterId, id } of await openEtcdsOf(run, masters, removal.members)) {
    const view = await etcd.observe();
    if (view.clusterId === clusterId && !view.members.some((member) => member.id === id))
      throw tooLate(`it has left ${etcd.name}`);
  }
  await joinGroups(run, removal);
  await restoreScheduling(run, removal);
  if (removal.manager && removal.restore) await restoreResizing(run, removal.manager, removal.restore);
  removal.state = 'aborted';
}
