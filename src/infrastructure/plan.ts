import { PKI_FILES } from '../boot/layout.ts';
import { staleMirrorObjects } from '../boot/new-cluster.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { sum } from '../core/collections.ts';
import { locate } from '../gce/paths.ts';
import { subjectsOf } from '../machine/user-metadata.ts';
import type { Artifact } from '../release/artifacts/types.ts';
import { NEWEST_VERSION } from '../release/pins.ts';
import { type AccessPlan, planAccess } from './access.ts';
import { wantBalancer } from './balancer.ts';
import { planDrift, planProtection } from './drift.ts';
import { repairFirewalls, wantFirewalls } from './firewalls.ts';
import { growthOf } from './groups.ts';
import { type Layout, layOut, masterCountFor } from './layout.ts';
import { type Live, liveCluster } from './live.ts';
import { type MasterSlot, masterSlots, wantMasterSlot } from './masters.ts';
import { hasNat, wantNat, wantNetwork } from './network.ts';
import { observeProject, type ProjectSnapshot } from './observe.ts';
import { growGroups, type Handover, outsideBalancer, planHandover, restartFailed } from './repairs.ts';
import { planMasters, planPool, type RolePlan } from './roles.ts';
import type { Repair, Wanted } from './wanted.ts';

/** What stands between a site and a whole cluster. */
export interface CreatePlan {
  existing: ProjectSnapshot;
  live?: Live;
  /** The plan is that of `apply`, which also takes back what the file no longer says. */
  isExact: boolean;
  /** The cluster's lone master is to be one of three, and does not know of the others yet. */
  isGrowing: boolean;
  handover?: Handover;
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
  /** The repairs that this plan leaves for `apply`. */
  drift: Repair[];
}

/** `wanted` is the version of a new cluster. One that exists keeps its own. */
export async function planCreation(cluster: Cluster, wanted?: string, isExact = false): Promise<CreatePlan> {
  const { spec } = cluster;
  const existing = await observeProject(cluster);
  const { inventory } = existing;
  const live = liveCluster(spec, existing);
  const version = live?.record.version ?? wanted ?? NEWEST_VERSION;
  const actual = layOut(spec, inventory, live);
  const mayGrow = isExact && existing.phase !== 'creating' && existing.masters.length > 0;
  const layout = mayGrow ? { ...actual, masterCount: masterCountFor(spec, actual.masterCount) } : actual;
  const slots = masterSlots(spec, layout, inventory);
  const site = { existing, layout, version, live, isExact };
  const [masters, ...ofPools] = await Promise.all([
    planMasters(cluster, site),
    ...subjectsOf(spec).flatMap(({ pool }) => (pool ? planPool(cluster, site, pool) : [])),
  ]);
  const pools = ofPools.flat();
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
    ...pools.filter((pool) => sum(pool.groups, growthOf) > 0 || !pool.running),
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
  const drift = planDrift(spec, foundation, inventory);
  const asked = [
    ...repairFirewalls(spec, inventory),
    // A master that is made in another zone needs its group there behind the balancers.
    ...drift.filter(({ path }) => locate(path).collection === 'backendServices'),
    ...planProtection(
      spec,
      slots.map(({ disk }) => disk),
      inventory,
    ),
  ];
  const isAmong = (some: Repair[]) => (repair: Repair) => some.some(({ path }) => path === repair.path);
  const settings = isExact ? [...drift, ...asked.filter((one) => !isAmong(drift)(one))] : asked;
  const repairs = [...settings, ...growGroups(groups), ...restarts];
  return {
    existing,
    live,
    isExact,
    isGrowing: layout.masterCount > actual.masterCount,
    handover: planHandover(spec, existing, slots),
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
    drift: drift.filter((one) => !isAmong(repairs)(one)),
  };
}

export const isPublic = ({ source, destination }: Artifact) => source === destination;

/** With no master, or before the cluster was ever seen to work, the only context to trust is one that the run writes. */
export const isReachable = ({ existing }: CreatePlan) =>
  existing.phase !== 'creating' && existing.masters.length > 0;
