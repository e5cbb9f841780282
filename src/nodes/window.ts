import { sum } from '../core/collections.ts';
import type { Limits } from './types.ts';

// A group surges once. Its surge VMs carry the load while outdated ones are recreated in place, and
// the last outdated ones are then retired instead of recreated. So n nodes take n boots and one resize.

/** One group's part in the window. */
export interface GroupWindow {
  readonly template: string;
  readonly canSurge: boolean;
  /** Outdated VMs that have not been started on, in order. */
  readonly queue: string[];
  /** New VMs that nothing is waiting for yet. */
  readonly arriving: string[];
  /** How many VMs the group has beyond its own size. */
  surgeVms: number;
  /** VMs being worked on. They count as unavailable, new ones too. */
  busy: number;
  /** Its surge VMs are asked for, but not yet listed, so it is not known which VMs they relieve. */
  growing: boolean;
  /** Of the busy VMs, the ones that are leaving. */
  retiring: number;
  /** Outdated VMs that are left for after a pause. */
  readonly postponed?: string[];
  /** A canary's drain is under way, and its workloads have not yet been seen to run. */
  readonly awaitsCanary?: boolean;
  /** VMs that are unavailable, though not being worked on. */
  down(): string[];
  /** It is down, or an earlier run has begun on it, so taking it out costs nothing more. */
  isOut(vm: string): boolean;
  /** An operator has cordoned it. That should outlast the roll, so it is never retired. */
  isKept(vm: string): boolean;
  /** An earlier run had begun to retire it. */
  isLeaving(vm: string): boolean;
}

export type Move<L extends GroupWindow = GroupWindow> =
  /** `drain` leaves the VM as it is, for blue-green to retire later. */
  | { kind: 'join' | 'replace' | 'retire' | 'drain'; group: L; vm: string }
  | { kind: 'surge'; group: L; count: number }
  /** Shrink the group back to its size, when no outdated VM is left to retire. */
  | { kind: 'removeSurge'; group: L };

/** What may start now. `proven` holds the templates from which a VM has been seen to join. */
export function nextMove<L extends GroupWindow>(
  groups: L[],
  limits: Limits,
  proven: Set<string>,
  downElsewhere: number,
): Move<L> | undefined {
  const join = nextJoin(groups);
  if (join) return join;
  const freeSlots = limits.maxSurge + limits.maxUnavailable - sum(groups, (group) => group.busy);
  if (freeSlots <= 0) return undefined;

  const shortfalls = groups.map((group) => group.busy + group.down().length - group.surgeVms);
  const unavailable = downElsewhere + sum(shortfalls, (shortfall) => Math.max(0, shortfall));
  const surgeAllowed = Math.min(freeSlots, limits.maxSurge - sum(groups, (group) => group.surgeVms));

  for (const [i, group] of groups.entries()) {
    if (group.growing || waitsForFirstBoot(group, groups, proven)) continue;
    const mayLoseOne = unavailable + ((shortfalls[i] ?? 0) < 0 ? 0 : 1) <= limits.maxUnavailable;
    const move = moveIn(group, Math.min(surgeAllowed, proven.has(group.template) ? Infinity : 1), mayLoseOne);
    if (move) return move;
  }
  return undefined;
}

export function nextJoin<L extends GroupWindow>(groups: L[]): Move<L> | undefined {
  const group = groups.find(({ arriving }) => arriving.length > 0);
  return group && { kind: 'join', group, vm: group.arriving[0] ?? '' };
}

/** Each template boots one VM before any more, and the very first runs alone. */
export function waitsForFirstBoot(
  { template }: GroupWindow,
  groups: GroupWindow[],
  proven: Set<string>,
): boolean {
  return (
    !proven.has(template) &&
    groups.some((other) => other.busy > 0 && (proven.size === 0 || other.template === template))
  );
}

function moveIn<L extends GroupWindow>(
  group: L,
  surgeAllowed: number,
  mayLoseOne: boolean,
): Move<L> | undefined {
  const surplus = group.surgeVms - group.retiring;
  const takeOut = (vm: string): Move<L> => {
    const retires = group.queue.length <= surplus || (surplus > 0 && group.isLeaving(vm));
    return { kind: retires && !group.isKept(vm) ? 'retire' : 'replace', group, vm };
  };
  const [first] = group.queue;
  if (!first)
    return surplus > 0 && group.busy === 0 && !group.postponed?.length
      ? { kind: 'removeSurge', group }
      : undefined;

  const out = group.queue.find((vm) => group.isOut(vm));
  if (out) return takeOut(out);
  const count = group.canSurge ? Math.min(surgeAllowed, group.queue.length - surplus) : 0;
  if (count > 0) return { kind: 'surge', group, count };
  return mayLoseOne && !group.awaitsCanary ? takeOut(first) : undefined;
}
