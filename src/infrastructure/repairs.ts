import pMap from 'p-map';
import { newVmBoot } from '../boot/new-cluster.ts';
import type { Spec } from '../config/spec.ts';
import { unless } from '../core/errors.ts';
import { listMembers } from '../gce/groups.ts';
import { pathOf } from '../gce/paths.ts';
import type { Address } from '../gce/resources.ts';
import { instancesIn } from '../gce/unmanaged.ts';
import { BootLog } from '../machine/await-boot.ts';
import type { Reader } from '../session/session.ts';
import { backendGroup } from './balancer.ts';
import { type GroupPlan, growthOf } from './groups.ts';
import { type MasterSlot, publicAddress } from './masters.ts';
import type { ProjectSnapshot } from './observe.ts';
import { EXTERNAL_NAT } from './roles.ts';
import type { Repair } from './wanted.ts';

export function growGroups(groups: GroupPlan[]): Repair[] {
  return groups
    .filter((group) => group.live && growthOf(group) > 0)
    .map(({ path, size, live }) => ({
      path,
      what: `grow from ${live?.targetSize ?? 0} to ${size}`,
      method: 'grow',
      size,
    }));
}

/** A boot that failed is over until the next one. In a cluster that is in service, nodes try again by themselves. */
export async function restartFailed(
  reader: Reader,
  existing: ProjectSnapshot,
  groups: GroupPlan[],
): Promise<Repair[]> {
  const isNew = existing.phase === 'creating';
  const members = await Promise.all(
    groups.filter(({ live }) => live && isNew).map(({ path }) => listMembers(reader.compute, path)),
  );
  const vms = [
    ...existing.masters.map(({ selfLink }) => pathOf(selfLink)),
    ...members.flat().map(({ path }) => path),
  ];
  const judge = async (path: string): Promise<Repair[]> => {
    const outcome = await new BootLog(reader, path, newVmBoot('node')).read();
    return outcome.state === 'failed' && (isNew || outcome.isBeforeKubelet)
      ? [{ path, what: `restart it: its boot failed (${outcome.code})`, method: 'reset' }]
      : [];
  };
  return (await pMap(vms, judge, { concurrency: 16 })).flat();
}

/** The masters that the balancer does not know. A VM that is deleted drops out of its group. */
export async function outsideBalancer({ compute, spec }: Reader, slots: MasterSlot[]): Promise<MasterSlot[]> {
  if (slots.length === 1) return [];
  const isInside = async ({ zone, vm }: MasterSlot) =>
    (await unless(['not-found'], instancesIn(compute, backendGroup(spec, zone))))?.includes(vm);
  const inside = await Promise.all(slots.map(isInside));
  return slots.filter((_, index) => !inside[index]);
}

/** The first master, while it is alone and the public address has not been seen to leave it for the balancer. */
export interface Handover {
  slot: MasterSlot;
  /** The access config by which it holds that address, if it still does. */
  accessConfig?: string;
}

export function planHandover(
  spec: Spec,
  { inventory, masters }: ProjectSnapshot,
  [slot, ...others]: MasterSlot[],
): Handover | undefined {
  const [master] = masters;
  if (!slot?.external || others.length === 0 || masters.length !== 1) return undefined;
  if (pathOf(master?.selfLink ?? '') !== slot.vm) return undefined;
  const [held] = master?.networkInterfaces?.[0]?.accessConfigs ?? [];
  if (!held) return { slot };
  const isPublic = held.natIP === inventory.find<Address>(publicAddress(spec))?.address;
  return isPublic ? { slot, accessConfig: held.name ?? EXTERNAL_NAT.name } : undefined;
}
