import { groupBy } from '../core/collections.ts';
import { locate } from '../gce/paths.ts';
import { cordonAnnotation, hasAnnotation, SURGE } from '../kube/annotations.ts';
import { isReady } from '../kube/types.ts';
import type { GroupRoll } from './group.ts';
import type { GroupWindow } from './window.ts';

// Which VMs go when a group shrinks back to its own size.

/**
 * Moves VMs of the fullest zones to the end of the queue, where they are retired. Left uneven, a
 * regional group would even itself out undrained. What is beyond the group's allowance is postponed,
 * so that the group pauses at its own size.
 */
export function orderQueue(group: GroupRoll): void {
  const { memberList, queue, postponed, surgeVms, retiring, allowance } = group;
  queue.push(...postponed.splice(0));
  const pauses = queue.length > allowance;
  const isBlueGreen = group.record.strategy === 'blue-green';
  const zones = new Map(memberList.members().map(({ name, path }) => [name, locate(path).zone]));
  const toRetire = takeToRetire(
    group,
    isBlueGreen ? 0 : Math.min(surgeVms - retiring, allowance),
    zones,
    pauses,
  );
  for (const vm of queue.splice(Math.max(0, allowance - toRetire.length))) {
    // A pause must not leave a node half-way.
    const isBegun = !isBlueGreen && cordonAnnotation(group.nodeOf(vm)) !== undefined;
    (isBegun ? queue : postponed).push(vm);
  }
  queue.push(...toRetire);
}

/** Takes VMs of the fullest zones out of the queue: the last of equals, or the first. `zones` has every member. */
export function takeToRetire(
  group: GroupWindow,
  count: number,
  zones: Map<string, string | undefined>,
  prefersFirst = false,
): string[] {
  const { queue } = group;
  const zoneOf = (vm: string) => zones.get(vm);
  const sizes = new Map([...groupBy(zones.keys(), zoneOf)].map(([zone, vms]) => [zone, vms.length]));
  const sizeOf = (vm: string) => sizes.get(zoneOf(vm)) ?? 0;
  const fitness = (vm: string) => (group.isKept(vm) ? 0 : sizeOf(vm));
  const taken: string[] = [];
  while (taken.length < count && queue.length > 0) {
    const chosen = (prefersFirst ? queue.toReversed() : queue).reduce((best, vm) =>
      fitness(vm) >= fitness(best) ? vm : best,
    );
    sizes.set(zoneOf(chosen), sizeOf(chosen) - 1);
    taken.unshift(...queue.splice(queue.indexOf(chosen), 1));
  }
  return taken;
}

/** The VM whose loss costs least, when no outdated one is left to retire. */
export function surgeVmToRemove(group: GroupRoll): string | undefined {
  const cost = (vm: string) => {
    const node = group.nodeOf(vm);
    if (!isReady(node)) return 0;
    const isNew =
      group.memberList.get(vm)?.template === group.record.target && !group.record.forced?.includes(vm);
    // Blue-green annotates its old VMs too.
    if (hasAnnotation(node, SURGE) && (isNew || !group.record.strategy)) return 1;
    return isNew && !group.isKept(vm) ? 2 : 3;
  };
  return group.memberList
    .names()
    .filter((vm) => !group.isDeferred(vm))
    .sort((a, b) => cost(a) - cost(b))[0];
}
