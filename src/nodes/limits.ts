import type { Amount } from '../config/sections/upgrade.ts';
import type { Spec } from '../config/spec.ts';
import { failure } from '../core/errors.ts';
import type { Limits } from './types.ts';

/** A percentage above none is never rounded to none. */
export function countOf(amount: Amount, nodes: number, round: (value: number) => number): number {
  if (typeof amount === 'number') return amount;
  const percent = Number.parseInt(amount, 10);
  return percent === 0 ? 0 : Math.max(1, round((percent * nodes) / 100));
}

/** Percentages are of all the nodes being rolled. Surge rounds up, and unavailable down. */
export function resolveLimits({ maxSurge = 1, maxUnavailable }: Spec['upgrade'], nodes: number): Limits {
  const surge = countOf(maxSurge, nodes, Math.ceil);
  const unavailable = countOf(maxUnavailable ?? (surge === 0 ? 1 : 0), nodes, Math.floor);
  if (surge + unavailable > 0) return { maxSurge: surge, maxUnavailable: unavailable };
  throw failure(
    'bad-limits',
    'With no surge and no node unavailable, nothing could ever be replaced.',
    'Raise --max-surge or --max-unavailable.',
  );
}
