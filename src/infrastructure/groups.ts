import { prefixOf } from '../cluster/groups.ts';
import type { PoolConfig } from '../config/schema.ts';
import type { Spec } from '../config/spec.ts';
import { sum } from '../core/collections.ts';
import { groupName, named } from '../gce/names.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import { inZone, nameOf, pathOf } from '../gce/paths.ts';
import type { InstanceGroupManager } from '../gce/types.ts';
import { DEFAULT_NODES } from '../machine/settings.ts';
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

/** A pool is never shrunk, since that would take nodes away undrained, and never grown unless `count` says so. */
export function planGroups(
  spec: Spec,
  pool: PoolConfig,
  { inventory, journal, phase }: ProjectSnapshot,
): GroupPlan[] {
  const prefix = prefixOf(spec, pool);
  const existing = inventory
    .all('instanceGroupManagers')
    .filter((group) => isOwnedBy(spec, group) && group.name.replace(/-\d+$/, '') === `${prefix}-group`)
    .map((live) => ({ path: pathOf(live.selfLink), size: live.targetSize ?? 0, live }));
  const isScaled = existing.some(({ live }) => live.status?.autoscaler);
  const count = pool.count ?? DEFAULT_NODES;
  // The surge VMs of a stopped roll are no part of the pool.
  const surgeOf = (path: string) => journal.content.groups[path]?.surge?.spares ?? 0;
  let lacking = count - sum(existing, ({ path, size }) => size - surgeOf(path));
  if (existing.length > 0 && (isScaled || lacking <= 0 || (phase === 'ready' && pool.count === undefined)))
    return existing;

  const plans = new Map<string, GroupPlan>(existing.map((group) => [group.path, group]));
  for (const { path, size: share } of idealGroups(spec, pool, count)) {
    const group = plans.get(path) ?? { path, size: 0 };
    const more = Math.min(lacking, Math.max(share - group.size + surgeOf(path), 0));
    lacking -= more;
    plans.set(path, { ...group, size: group.size + more });
  }
  return [...plans.values()];
}

function idealGroups(spec: Spec, pool: PoolConfig, count: number): GroupPlan[] {
  const { zones = [spec.zone] } = pool;
  const shares = divide(count, zones.length).toReversed();
  return zones.flatMap((zone, at) =>
    groupSizes(pool, shares[at] ?? 0).map((size, index, all) => ({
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
