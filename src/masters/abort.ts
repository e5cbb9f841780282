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
  locked: LockedRun,
  record: MasterRecord,
  masters: Located[],
): Promise<MastersOutcome> {
  const { upgrade, removal } = record.content;

  if (removal && isUnfinished(removal)) await abortRemoval(locked, removal, masters);
  const replaced = upgrade && isUnfinished(upgrade) ? await abortUpgrade(locked, upgrade, masters) : [];
  await record.save(locked.store);
  return { replaced };
}

async function abortUpgrade(
  locked: LockedRun,
  upgrade: UpgradeRecord,
  masters: Located[],
): Promise<string[]> {
  const made: string[] = [];
  for (const master of upgrade.masters) {
    const isGone = !(await settledVm(locked, master.path));
    // The former body is the proven one, unless the new one may have rewritten the disk.
    if (isGone) await createVm(locked, master.path, upgrade.rewritten ? master.target : master.former);
    if (isGone) made.push(nameOf(master.path));
    await joinGroups(locked, master);
    const isAwaited = isGone || (!master.failed && !(await hasApi(locked.kube)));
    if (isAwaited) await awaitHealthy(locked, { seat: master, masters, mayBeOldBoot: !isGone });
    if (isGone) master.failed = false;
  }
  if (await hasApi(locked.kube))
    await Promise.all(upgrade.masters.map((master) => restoreScheduling(locked, master)));
  for (const { path } of upgrade.masters.filter(({ failed }) => failed)) {
    warn(
      locked,
      'health',
      `${nameOf(path)} never came up, and stays as it is.`,
      'See `kuberoll rollback` and `kuberoll etcd restore`.',
    );
  }
  upgrade.state = 'aborted';
  return made;
}

async function abortRemoval(locked: LockedRun, removal: RemovalRecord, masters: Located[]): Promise<void> {
  const name = nameOf(removal.path);
  const tooLate = (cause: string) =>
    failure(
      'too-late',
      `The removal of ${name} cannot be called off: ${cause}.`,
      `Finish it with \`kuberoll remove ${name}\`.`,
    );
  if (!(await settledVm(locked, removal.path))) throw tooLate('its VM is gone');
  for (const { etcd, clusterId, id } of await openEtcdsOf(locked, masters, removal.members)) {
    const view = await etcd.observe();
    if (view.clusterId === clusterId && !view.members.some((member) => member.id === id))
      throw tooLate(`it has left ${etcd.name}`);
  }
  await joinGroups(locked, removal);
  await restoreScheduling(locked, removal);
  if (removal.manager && removal.restore) await restoreResizing(locked, removal.manager, removal.restore);
  removal.state = 'aborted';
}
