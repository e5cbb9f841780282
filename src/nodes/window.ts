import { sum } from '../core/collections.ts';
import type { Limits } from './types.ts';

// A group surges once. Its spare VMs carry the load while outdated ones are recreated in place, and
// the last outdated ones are then retired instead of recreated. So n nodes take n boots and one resize.

/** One group's part in the window. */
export interface Lane {
  readonly template: string;
  readonly canSurge: boolean;
  /** Outdated VMs that have not been started on, in order. */
  readonly queue: string[];
  /** New VMs that nothing is waiting for yet. */
  readonly arriving: string[];
  /** How many VMs the group has beyond its own size. */
  spares: number;
  /** VMs being worked on. They count as unavailable, new ones too. */
  busy: number;
  /** Its surge VMs are asked for, but not yet listed, so it is not known which VMs they relieve. */
  growing: boolean;
  /** Of the busy VMs, the ones that are leaving. */
  retiring: number;
  /** VMs that are unavailable, though not being worked on. */
  down(): string[];
  /** It is down, or an earlier run has begun on it, so taking it out costs nothing more. */
  isOut(vm: string): boolean;
  /** An operator has cordoned it. That should outlast the roll, so it is never retired. */
  isKept(vm: string): boolean;
  /** An earlier run had begun to retire it. */
  isLeaving(vm: string): boolean;
}

export type Move<L extends Lane = Lane> =
  | { kind: 'admit' | 'replace' | 'retire'; lane: L; vm: string }
  | { kind: 'surge'; lane: L; count: number }
  /** Give back a spare that no outdated VM is left to pay for. */
  | { kind: 'repay'; lane: L };

/** What may start now. `proven` holds the templates from which a VM has been seen to join. */
export function nextMove<L extends Lane>(
  lanes: L[],
  limits: Limits,
  proven: Set<string>,
  downElsewhere: number,
): Move<L> | undefined {
  for (const lane of lanes) if (lane.arriving[0]) return { kind: 'admit', lane, vm: lane.arriving[0] };
  const room = limits.maxSurge + limits.maxUnavailable - sum(lanes, (lane) => lane.busy);
  if (room <= 0) return undefined;

  const shortfalls = lanes.map((lane) => lane.busy + lane.down().length - lane.spares);
  const unavailable = downElsewhere + sum(shortfalls, (shortfall) => Math.max(0, shortfall));
  const surgeRoom = Math.min(room, limits.maxSurge - sum(lanes, (lane) => lane.spares));
  // Each template has a canary of its own, and the very first runs alone.
  const waitsForCanary = ({ template }: Lane) =>
    !proven.has(template) &&
    lanes.some((other) => other.busy > 0 && (proven.size === 0 || other.template === template));

  for (const [i, lane] of lanes.entries()) {
    if (lane.growing || waitsForCanary(lane)) continue;
    const mayLoseOne = unavailable + ((shortfalls[i] ?? 0) < 0 ? 0 : 1) <= limits.maxUnavailable;
    const move = moveIn(lane, Math.min(surgeRoom, proven.has(lane.template) ? Infinity : 1), mayLoseOne);
    if (move) return move;
  }
  return undefined;
}

function moveIn<L extends Lane>(lane: L, surgeRoom: number, mayLoseOne: boolean): Move<L> | undefined {
  const unpaid = lane.spares - lane.retiring;
  const takeOut = (vm: string): Move<L> => {
    const retires = lane.queue.length <= unpaid || (unpaid > 0 && lane.isLeaving(vm));
    return { kind: retires && !lane.isKept(vm) ? 'retire' : 'replace', lane, vm };
  };
  const [first] = lane.queue;
  if (!first) return unpaid > 0 && lane.busy === 0 ? { kind: 'repay', lane } : undefined;

  const out = lane.queue.find((vm) => lane.isOut(vm));
  if (out) return takeOut(out);
  const count = lane.canSurge ? Math.min(surgeRoom, lane.queue.length - unpaid) : 0;
  if (count > 0) return { kind: 'surge', lane, count };
  return mayLoseOne ? takeOut(first) : undefined;
}
