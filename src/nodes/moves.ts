import { hasCode } from '../core/errors.ts';
import { orWarn } from '../core/report.ts';
import type { Drain } from '../machine/drain.ts';

import type { GroupRoll } from './group.ts';
import { Machine } from './machine.ts';
import { orderQueue } from './retirement.ts';

/** For the canary, once its pods run elsewhere: soaks, and lets the other nodes start. */
export type PassCanary = () => Promise<void>;

// Each step answers whether the VM is now done with. If not, it is queued again, at the latest by the next pass.

async function replaceInPlace(machine: Machine, group: GroupRoll, passCanary?: PassCanary): Promise<boolean> {
  const drain = await machine.drain(group.template);
  // The canary's pods are tried on a surge VM while their own is still there.
  if (passCanary && group.surgeVms > 0) await tryPodsElsewhere(machine, drain, passCanary);
  await machine.recreate(drain);
  // The name comes back, so the old Node can still look Ready: only a new boot proves anything.
  return putInService(machine, group);
}

async function putInService(machine: Machine, group: GroupRoll): Promise<boolean> {
  if (!(await machine.awaitNewBoot())) {
    // It stays cordoned, and is recreated again once the group is seen to have our template.
    await group.noticeChanges({ now: true });
    group.putBack(machine.name);
    return false;
  }
  await machine.passHook();
  await machine.passHealthGate();
  group.roll.proven.add(group.template);
  return true;
}

function tryPodsElsewhere(machine: Machine, drain: Drain, passCanary?: PassCanary): Promise<void> {
  return machine.whileDrained(drain, async () => {
    if (await machine.awaitReplacementPods()) await passCanary?.();
  });
}

async function retire(machine: Machine, group: GroupRoll, passCanary?: PassCanary): Promise<boolean> {
  const drain = group.drained.get(machine.name) ?? (await machine.drain(''));
  await tryPodsElsewhere(machine, drain, passCanary);
  group.drained.delete(machine.name);
  return machine.delete(drain);
}

async function drainOnly(machine: Machine, group: GroupRoll): Promise<boolean> {
  group.drained.set(machine.name, await machine.drain(''));
  return true;
}

/** A VM that is already on its way: one of our surge, or one that an earlier run asked for. */
async function join(machine: Machine, group: GroupRoll): Promise<boolean> {
  const isSurgeVm = group.newSurgeVms.delete(machine.name);
  try {
    const isNew = await putInService(machine, group);
    if (group.surgeVms > 0) await machine.annotateAsSurge();
    return isNew;
  } catch (error) {
    // A surge VM that failed is taken away again, which leaves the group as it was.
    if (
      isSurgeVm &&
      group.surgeVms > group.retiring &&
      hasCode(error, 'never-joined', 'stockout', 'quota', 'rejected', 'forbidden')
    ) {
      const remedy = 'The surge VM was kept. `kuberoll abort` takes it away.';
      await orWarn(group.roll.session, 'not-tidied', remedy, async () =>
        machine.delete(await machine.drain('', { outlastsFailures: true })),
      );
    }
    throw error;
  }
}

export async function surge(group: GroupRoll, count: number): Promise<void> {
  const added = await group.size.grow(count, group.nodeOf(group.waiting().at(-1) ?? '')?.metadata.name);
  for (const vm of added) {
    group.newSurgeVms.add(vm);
    group.counted.add(vm);
  }
  group.arriving.push(...added);
  orderQueue(group);
  group.growing = false;
}

export const STEPS = { replace: replaceInPlace, retire, join, drain: drainOnly, removeSurge: retire };
