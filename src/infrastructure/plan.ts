import { PKI_FILES } from '../boot/layout.ts';
import { staleMirrorObjects } from '../boot/new-cluster.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { sum } from '../core/collections.ts';
import { subjectsOf } from '../machine/user-metadata.ts';
import type { Artifact } from '../release/artifacts/types.ts';
import { NEWEST_VERSION } from '../release/pins.ts';
import { type AccessPlan, planAccess } from './access.ts';
import { wantBalancer } from './balancer.ts';
import { repairFirewalls, wantFirewalls } from './firewalls.ts';
import { type Layout, layOut } from './layout.ts';
import { type Live, liveCluster } from './live.ts';
import { type MasterSlot, masterSlots, wantMasterSlot } from './masters.ts';
import { hasNat, wantNat, wantNetwork } from './network.ts';
import { observeProject, type ProjectSnapshot } from './observe.ts';
import { growGroups, outsideBalancer, restartFailed } from './repairs.ts';
import { planRole, type RolePlan } from './roles.ts';
import type { Repair, Wanted } from './wanted.ts';

/** What stands between a site and a whole cluster. */
export interface CreatePlan {
  existing: ProjectSnapshot;
  live?: Live;
  version: string;
  layout: Layout;
  access: AccessPlan;
  /** All that the VMs stand on, whether it is there or not. */
  foundation: Wanted[];
  masters: RolePlan;
  pools: RolePlan[];
  slots: MasterSlot[];
  /** What the VMs that are to be made will fetch. */
  artifacts: Artifact[];
  /** What is not there yet. */
  missing: { foundation: Wanted[]; objects: string[]; masters: MasterSlot[]; backends: MasterSlot[] };
  repairs: Repair[];
}

/** `wanted` is the version of a new cluster. One that exists keeps its own. */
export async function planCreation(cluster: Cluster, wanted?: string): Promise<CreatePlan> {
  const { spec } = cluster;
  const existing = await observeProject(cluster);
  const { inventory } = existing;
  const live = liveCluster(spec, existing);
  const version = live?.record.version ?? wanted ?? NEWEST_VERSION;
  const layout = layOut(spec, inventory, live);
  const slots = masterSlots(spec, layout, inventory);
  const [masters, pools] = await Promise.all([
    planRole(cluster, existing, layout, { role: 'master' }, version, live),
    Promise.all(
      subjectsOf(spec)
        .slice(1)
        .map((subject) => planRole(cluster, existing, layout, subject, version, live)),
    ),
  ]);
  const groups = pools.flatMap((pool) => pool.groups);
  const [access, mirror, backends, restarts] = await Promise.all([
    planAccess(cluster, existing, [masters, ...pools]),
    staleMirrorObjects(cluster),
    outsideBalancer(cluster, slots),
    restartFailed(cluster, existing, groups),
  ]);

  const vacant = slots.filter(({ vm }) => !inventory.find(vm));
  const growing = [
    ...(vacant.length > 0 ? [masters] : []),
    ...pools.filter((pool) => newNodes(pool) > 0 || !pool.running),
  ];
  const artifacts = growing.flatMap((role) => role.artifacts);
  const needsNat =
    layout.isPrivate && (spec.network.nat ?? artifacts.some(isPublic)) && !hasNat(layout, inventory);
  const foundation = [
    ...wantNetwork(spec, layout, inventory),
    ...(needsNat ? [wantNat(spec, layout)] : []),
    ...wantFirewalls(spec, layout),
    ...slots.flatMap((slot) => wantMasterSlot(spec, layout, slot, masters.properties.machineType)),
    ...wantBalancer(spec, layout, slots),
  ];
  const missing = {
    foundation: foundation.filter(({ path }) => !inventory.find(path)),
    objects: [
      ...PKI_FILES.filter((name) => !existing.objects.includes(name)),
      ...mirror.map(([name]) => name),
    ],
    masters: vacant,
    backends,
  };
  const repairs = [...repairFirewalls(spec, inventory), ...growGroups(groups), ...restarts];
  return {
    existing,
    live,
    version,
    layout,
    access,
    foundation,
    masters,
    pools,
    slots,
    artifacts,
    missing,
    repairs,
  };
}

export const isPublic = ({ source, destination }: Artifact) => source === destination;

function newNodes({ groups }: RolePlan): number {
  return sum(groups, ({ size, live }) => size - (live?.targetSize ?? 0));
}
