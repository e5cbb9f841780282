import { say } from '../core/report.ts';
import { hasApi } from './api-server.ts';
import { TEMPLATE_LABEL, type VmBody } from '../machine/body.ts';
import { isMadeFrom, type Located } from '../cluster/masters.ts';
import type { MasterRecord, Replacement } from '../state/masters.ts';
import { revise } from '../session/session.ts';
import { type Locked, tidily } from '../run/lock.ts';
import { awaitDispensable } from './quorum.ts';
import { awaitHealthy } from './health.ts';
import { empty, restoreScheduling } from './node.ts';
import { createVm, deleteVm, joinGroups, leaveGroups, protectDisks, settledVm } from '../machine/vm.ts';

export interface Roll {
  locked: Locked;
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
  if (isDue && live?.status === 'RUNNING') await retire(roll, master, body);
  if (isDue) await swap(roll, master, body, live !== undefined);
  await joinGroups(locked, master);
  // A stopped run may have cordoned this VM and never replaced it, and then no new boot will come.
  const mayBeOldBoot = !isDue && body === master.former;
  await awaitHealthy(locked, { seat: master, masters, version, mayBeOldBoot });
  await restoreScheduling(locked, master);
  if (isDue) say(locked, master.path, `ready${version ? ` at ${version}` : ''}`);
  return isDue;
}

async function retire({ locked, masters, finished }: Roll, master: Replacement, body: VmBody): Promise<void> {
  const departure = { seat: master, masters, finished };
  try {
    await awaitDispensable(locked, departure);
    if (masters.length > 1 || (await hasApi(locked)))
      await empty(locked, master, body.labels?.[TEMPLATE_LABEL] ?? body.name);
    if (masters.length > 1) await leaveGroups(locked, master);
    // A drain can take a while, and the deletion cannot be undone.
    await awaitDispensable(locked, departure);
  } catch (error) {
    await tidily(locked, async (tidy) => {
      await joinGroups(tidy, master);
      await restoreScheduling(tidy, master);
    });
    throw error;
  }
}

/** An interrupt waits for both halves: nobody who presses Ctrl-C wants to be left without the VM. */
async function swap(
  { locked, record }: Roll,
  master: Replacement,
  body: VmBody,
  exists: boolean,
): Promise<void> {
  if (exists) await protectDisks(locked, master.path);
  await locked.lock.assertHeld();
  locked.signal.throwIfAborted();
  const steady = revise(locked, { signal: locked.lock.lost });
  if (exists) await deleteVm(steady, master.path);
  master.failed = false;
  const { upgrade } = record.content;
  if (upgrade?.irreversible && body === master.target) upgrade.rewritten = true;
  await record.save(steady.store);
  await createVm(steady, master.path, body);
}
