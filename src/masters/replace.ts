import type { Located } from '../cluster/masters.ts';
import { when } from '../core/collections.ts';
import { say } from '../core/report.ts';
import type { Instance, VmBody } from '../gce/types.ts';
import { CORDON } from '../kube/marks.ts';
import { hasApi } from '../kube/nodes.ts';
import { bootId } from '../kube/types.ts';
import { isMadeFrom, TEMPLATE_LABEL } from '../machine/body.ts';
import { unmark } from '../machine/cordon.ts';
import { destroy } from '../machine/destroy.ts';
import { Drain } from '../machine/drain.ts';
import { createVm, joinGroups, leaveGroups, protectDisks, settledVm } from '../machine/vm.ts';
import { cleanUp, type LockedRun, revise, type Session } from '../session/session.ts';
import type { MasterRecord, Replacement, Seat } from '../state/masters.ts';
import { awaitHealthy } from './health.ts';
import { awaitDispensable } from './quorum.ts';

export interface Roll {
  locked: LockedRun;
  record: MasterRecord;
  masters: Located[];
  finished: Replacement[];
}

export interface Goal {
  body: VmBody;
  version?: string;
}

/** Brings one master to its goal, from wherever an earlier run left it. True if that took a new VM. */
export async function replaceMaster(
  roll: Roll,
  master: Replacement,
  { body, version }: Goal,
): Promise<boolean> {
  const { locked, masters } = roll;
  const live = await settledVm(locked, master.path);
  const isDue = !live || master.failed || !isMadeFrom(live, body);
  const oldBoot = isDue ? await swap(roll, master, body, live) : undefined;
  await joinGroups(locked, master);
  // A stopped run may have cordoned this VM and never replaced it, and then no new boot will come.
  const mayBeOldBoot = !isDue && body === master.former;
  await awaitHealthy(locked, { seat: master, masters, version, oldBoot, mayBeOldBoot });
  await restoreScheduling(locked, master);
  if (isDue) say(locked, master.path, `ready${version ? ` at ${version}` : ''}`);
  return isDue;
}

/** Once the deletion is asked for, nothing stops the creation: nobody who presses Ctrl-C wants to be left without the VM. The answer is the boot that was replaced. */
async function swap(
  { locked, record, masters, finished }: Roll,
  master: Replacement,
  body: VmBody,
  live?: Instance,
): Promise<string | undefined> {
  const { path } = master;
  const isAlone = masters.length === 1;
  const steady = revise(locked, { signal: new AbortController().signal });
  const drain = new Drain(locked, path, {
    template: body.labels?.[TEMPLATE_LABEL] ?? body.name,
    node: master.node,
    startsOver: true,
  });
  const quorum = (run: LockedRun) => awaitDispensable(run, { seat: master, masters, finished });

  try {
    if (live?.status === 'RUNNING') {
      await quorum(locked);
      if (!isAlone || (await hasApi(locked.kube))) await drain.start();
      if (!isAlone) await leaveGroups(locked, master);
    }
    await protectDisks(locked, path);
    await locked.lock.assertHeld();
    locked.signal.throwIfAborted();
    if (live) {
      say(locked, path, 'deleting the VM');

      await destroy(steady, {
        path,
        drain,
        quorum,
        exceptions: ['dead-vm', 'no-node', ...when(isAlone, 'lone-master' as const)],
      });
    }
  } catch (error) {
    // An attempt whose reply was lost may have deleted it all the same.
    if (!drain.isCommitted || (await settledVm(steady, path))) {
      if (live) await backInService(locked, master, drain);
      throw error;
    }
  }
  master.node ??= drain.node?.metadata.name;
  master.failed = false;
  const { upgrade } = record.content;
  if (upgrade?.irreversible && body === master.target) upgrade.rewritten = true;
  await record.save(steady.store);
  await createVm(steady, path, body);
  return bootId(drain.node);
}

export async function backInService(run: LockedRun, master: Seat, drain: Drain): Promise<void> {
  await cleanUp(run, (cleaning) => joinGroups(cleaning, master));
  await drain.undo();
}

export async function restoreScheduling({ kube }: Session, { node }: Seat): Promise<void> {
  if (node !== undefined) await unmark(kube, node, [CORDON]);
}
