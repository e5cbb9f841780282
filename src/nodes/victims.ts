import { groupBy } from '../core/collections.ts';
import { locate } from '../gce/paths.ts';
import { hasMark, SPARE } from '../kube/marks.ts';
import { isReady } from '../kube/types.ts';
import type { GroupRoll } from './group.ts';

// Which VMs go when a group shrinks back to its own size.

/**
 * Moves VMs of the fullest zones to the end of the queue, where they are retired. Left uneven, a
 * regional group would even itself out undrained.
 */
export function keepZonesEven(group: GroupRoll): void {
  const { roster, queue, spares, retiring } = group;
  const zoneOf = (vm: string) => locate(roster.get(vm)?.path ?? '').zone;
  const sizes = new Map(
    [...groupBy(roster.members(), ({ name }) => zoneOf(name))].map(([zone, members]) => [
      zone,
      members.length,
    ]),
  );
  const sizeOf = (vm: string) => sizes.get(zoneOf(vm)) ?? 0;
  const fitness = (vm: string) => (group.isKept(vm) ? 0 : sizeOf(vm));
  const victims: string[] = [];
  while (victims.length < spares - retiring && queue.length > 0) {
    const victim = queue.reduce((best, vm) => (fitness(vm) >= fitness(best) ? vm : best));
    sizes.set(zoneOf(victim), sizeOf(victim) - 1);
    victims.unshift(...queue.splice(queue.indexOf(victim), 1));
  }
  queue.push(...victims);
}

/** The VM whose loss costs least, when no outdated one is left to retire. */
export function spareToGiveBack(group: GroupRoll): string | undefined {
  const cost = (vm: string) => {
    const node = group.nodeOf(vm);
    if (!isReady(node)) return 0;
    if (hasMark(node, SPARE)) return 1;
    return group.roster.get(vm)?.template === group.record.target && !group.isKept(vm) ? 2 : 3;
  };
  const isDeferred = (vm: string) => group.roll.outcome.deferred.some(({ name }) => name === vm);
  return group.roster
    .names()
    .filter((vm) => !isDeferred(vm))
    .sort((a, b) => cost(a) - cost(b))[0];
}
