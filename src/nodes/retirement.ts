import { groupBy } from '../core/collections.ts';
import { locate } from '../gce/paths.ts';
import { hasAnnotation, SURGE } from '../kube/annotations.ts';
import { isReady } from '../kube/types.ts';
import type { GroupRoll } from './group.ts';

// Which VMs go when a group shrinks back to its own size.

/**
 * Moves VMs of the fullest zones to the end of the queue, where they are retired. Left uneven, a
 * regional group would even itself out undrained.
 */
export function keepZonesEven(group: GroupRoll): void {
  const { memberList, queue, surgeVms, retiring } = group;
  const zoneOf = (vm: string) => locate(memberList.get(vm)?.path ?? '').zone;
  const sizes = new Map(
    [...groupBy(memberList.members(), ({ name }) => zoneOf(name))].map(([zone, members]) => [
      zone,
      members.length,
    ]),
  );
  const sizeOf = (vm: string) => sizes.get(zoneOf(vm)) ?? 0;
  const fitness = (vm: string) => (group.isKept(vm) ? 0 : sizeOf(vm));
  const toRetire: string[] = [];
  while (toRetire.length < surgeVms - retiring && queue.length > 0) {
    const chosen = queue.reduce((best, vm) => (fitness(vm) >= fitness(best) ? vm : best));
    sizes.set(zoneOf(chosen), sizeOf(chosen) - 1);
    toRetire.unshift(...queue.splice(queue.indexOf(chosen), 1));
  }
  queue.push(...toRetire);
}

/** The VM whose loss costs least, when no outdated one is left to retire. */
export function surgeVmToRemove(group: GroupRoll): string | undefined {
  const cost = (vm: string) => {
    const node = group.nodeOf(vm);
    if (!isReady(node)) return 0;
    if (hasAnnotation(node, SURGE)) return 1;
    return group.memberList.get(vm)?.template === group.record.target && !group.isKept(vm) ? 2 : 3;
  };
  const isDeferred = (vm: string) => group.roll.outcome.deferred.some(({ name }) => name === vm);
  return group.memberList
    .names()
    .filter((vm) => !isDeferred(vm))
    .sort((a, b) => cost(a) - cost(b))[0];
}
