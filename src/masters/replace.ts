import type { Located } from '../cluster/masters.ts';
import { when } from '../core/collections.ts';
import { say } from '../core/report.ts';
import type { Instance, VmBody } from '../gce/types.ts';
import { CORDON } from '../kube/annotations.ts';
import { hasApi } from '../kube/nodes.ts';
import { bootId } from '../kube/types.ts';
import { isMadeFrom, TEMPLATE_LABEL } from '../machine/body.ts';
import { removeAnnotations } from '../machine/cordon.ts';
import { destroy } from '../machine/destroy.ts';
import { Drain } from '../machine/drain.ts';
import { withNodeEvents } from '../machine/events.ts';
import { createVm, joinGroups, leaveGroups, protectDisks, settledVm } from '../machine/vm.ts';
import { cleanUp, type LockedRun, revise, type Session } from '../session/session.ts';
import type { MasterRecord, Replacement, MasterSlot } from '../state/masters.ts';
import { awaitHealthy } from './health.ts';
import { awaitDispensable } from './quorum.ts';

export interface Roll {
  run: LockedRun;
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
  const { run, masters } = roll;
  const live = await settledVm(run, master.path);
  const isDue = !live || master.failed || !isMadeFrom(live, body);
  const change = { node: isDue ? master.node : undefined, action: 'replace', version } as const;
  await withNodeEvents(run, change, async () => {
    const oldBoot = isDue ? await swap(roll, master, body, live) : undefined;
    await joinGroups(run, master);
    // A stopped run may have cordoned this VM and never replaced it, and then no new boot will come.
    const mayBeOldBoot = !isDue && body === master.former;
    await awaitHealthy(run, { slot: master, masters, version, oldBoot, mayBeOldBoot });
    await restoreScheduling(run, master);
  });
  if (isDue) say(run, master.path, `ready${version ? ` at ${version}` : ''}`);
  return isDue;
}

/** Once the deletion is asked for, nothing stops the creation: nobody who presses Ctrl-C wants to be left without the VM. The answer is the boot that was replaced. */
async function swap(
  { run, record, masters, finished }: Roll,
  master: Replacement,
  body: VmBody,
  live?: Instance,
): Promise<string | undefined> {
  const { path } = master;
  const isAlone = masters.length === 1;
  const steady = revise(run, { signal: new AbortController().signal });
  const drain = new Drain(run, path, {
    template: body.labels?.[TEMPLATE_LABEL] ?? body.name,
    node: master.node,
    startsOver: true,
  });
  const quorum = (run: LockedRun) => awaitDispensable(run, { slot: master, masters, finished });

  try {
    if (live?.status === 'RUNNING') {
      await quorum(run);
      if (!isAlone || (await hasApi(run.kube))) await drain.start();
      if (!isAlone) await leaveGroups(run, master);
    }
    await protectDisks(run, path);
    await run.lock.assertHeld();
    run.signal.throwIfAborted();
    if (live) {
      say(run, path, 'deleting the VM');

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
      if (live) await backInService(run, master, drain);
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

export async function backInService(run: LockedRun, master: MasterSlot, drain: Drain): Promise<void> {
  await cleanUp(run, (cleaning) => joinGroups(cleaning, master));
  await drain.undo();
}

export async function restoreScheduling({ kube }: Session, { node }: MasterSlot): Promise<void> {
  if (node !== undefined) await removeAnnotations(kube, node, [CORDON]);
}
