import { isStandard, prefixOf } from '../cluster/groups.ts';
import type { PoolConfig } from '../config/schema.ts';
import type { Spec } from '../config/spec.ts';
import { sum } from '../core/collections.ts';
import { groupName, named } from '../gce/names.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import { inZone, nameOf, pathOf } from '../gce/paths.ts';
import type { InstanceGroupManager } from '../gce/types.ts';
import { DEFAULT_NODES } from '../machine/settings.ts';
import { type Journal, surgeLeft } from '../state/journal.ts';
import type { ProjectSnapshot } from './observe.ts';
import { want, type Wanted } from './wanted.ts';

const MOST_PER_GROUP = 1000;
// The group adds a hyphen and four characters.
const LONGEST_BASE_NAME = 58;

export interface GroupPlan {
  path: string;
  /** What it is to be. */
  size: number;
  /** Absent if it has to be made. */
  live?: InstanceGroupManager;
  /** The pool has no place for it any more, as when its zone was given up. */
  isSurplus?: boolean;
}

/** As the original divides them: evenly, with the later ones taking what is left over. */
function divide(total: number, parts: number): number[] {
  return Array.from(
    { length: parts },
    (_, index) => Math.floor(total / parts) + Number(index >= parts - (total % parts)),
  );
}

export function groupSizes({ maxPerGroup }: PoolConfig, nodes: number): number[] {
  return divide(nodes, Math.max(1, Math.ceil(nodes / (maxPerGroup || MOST_PER_GROUP))));
}

/** A group's size without the surge VMs of a stopped roll, which are no part of the pool. */
export function ownSize({ selfLink, targetSize = 0 }: InstanceGroupManager, journal: Journal): number {
  const { surge } = journal.content.groups[pathOf(selfLink)] ?? {};
  return surgeLeft(targetSize, surge)?.size ?? targetSize;
}

/**
 * With `isExact`, the groups are to be as those of a new pool. Otherwise a pool is never shrunk, since that would
 * take nodes away undrained. Either way it keeps its size unless `count` says what that is.
 */
export function planGroups(
  spec: Spec,
  pool: PoolConfig,
  { inventory, journal, phase }: ProjectSnapshot,
  isExact = false,
): GroupPlan[] {
  const existing = inventory
    .all('instanceGroupManagers')
    .filter((group) => isOwnedBy(spec, group) && isStandard(spec, pool, group.name))
    .map((live) => ({ path: pathOf(live.selfLink), size: live.targetSize ?? 0, live }));
  const isScaled = existing.some(({ live }) => live.status?.autoscaler);
  const isMade = isExact ? phase !== 'creating' : phase === 'ready';
  const { autoscaling } = pool;
  const keepsSize = isExact && autoscaling ? false : autoscaling !== undefined || pool.count === undefined;
  if (existing.length > 0 && (isScaled || (isMade && keepsSize))) return existing;
  const count = pool.count ?? autoscaling?.min ?? DEFAULT_NODES;
  const surgeOf = (path: string) =>
    sum(existing, (group) => (group.path === path ? group.size - ownSize(group.live, journal) : 0));
  if (isExact) {
    const ideal = idealGroups(spec, pool, count).map(({ path, size }) => {
      const group = existing.find((one) => one.path === path);
      // The size of a group that exists is the cluster autoscaler's business.
      return (autoscaling && group) ?? { ...group, path, size: size + surgeOf(path) };
    });
    const surplus = existing.filter(({ path }) => !ideal.some((group) => group.path === path));
    return [...ideal, ...surplus.map((group) => ({ ...group, size: 0, isSurplus: true }))];
  }

  let lacking = count - sum(existing, ({ live }) => ownSize(live, journal));
  if (existing.length > 0 && lacking <= 0) return existing;
  const plans = new Map<string, GroupPlan>(existing.map((group) => [group.path, group]));
  for (const { path, size: share } of idealGroups(spec, pool, count)) {
    const group = plans.get(path) ?? { path, size: 0 };
    const more = Math.min(lacking, Math.max(share - group.size + surgeOf(path), 0));
    lacking -= more;
    plans.set(path, { ...group, size: group.size + more });
  }
  return [...plans.values()];
}

export function idealGroups(spec: Spec, pool: PoolConfig, count: number): GroupPlan[] {
  const { zones = [spec.zone] } = pool;
  const share = (total: number, at: number) => divide(total, zones.length).toReversed()[at] ?? 0;
  // There are as many groups as the pool can come to need.
  const groupsIn = (at: number) => groupSizes(pool, share(pool.autoscaling?.max ?? count, at)).length;
  return zones.flatMap((zone, at) =>
    divide(share(count, at), groupsIn(at)).map((size, index, all) => ({
      path: inZone(
        spec.project,
        zone,
        'instanceGroupManagers',
        groupName(prefixOf(spec, pool), index, all.length),
      ),
      size,
    })),
  );
}

/** The groups that the cluster autoscaler sizes, each with its share of its pool's bounds. */
export function autoscaledGroups(spec: Spec): { path: string; min: number; max: number }[] {
  return spec.nodePools.flatMap((pool) => {
    if (!pool.autoscaling || pool.group) return [];
    const least = idealGroups(spec, pool, pool.autoscaling.min);
    return idealGroups(spec, pool, pool.autoscaling.max).map(({ path, size: max }, index) => ({
      path,
      min: least[index]?.size ?? 0,
      max,
    }));
  });
}

/** How many VMs it is to gain. */
export const growthOf = ({ size, live }: GroupPlan) => Math.max(0, size - (live?.targetSize ?? 0));

export function wantGroup(spec: Spec, { path, size }: GroupPlan, instanceTemplate: string): Wanted {
  const name = nameOf(path);
  return want(spec, path, {
    instanceTemplate,
    targetSize: size,
    baseInstanceName: name.length <= LONGEST_BASE_NAME ? name : named(name, 'vm', LONGEST_BASE_NAME),
    // A new template must not start Google's own rollout, which drains nothing.
    updatePolicy: { type: 'OPPORTUNISTIC' },
  });
}
