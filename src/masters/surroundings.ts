import { locate, inRegion, inZone, nameOf, pathOf, regionOf } from '../gce/paths.ts';
import type { Instance, Resource } from '../gce/types.ts';
import { instancesIn } from '../gce/unmanaged.ts';
import type { Session } from '../session/session.ts';
import { bodyOf, type Disk, type VmBody } from '../machine/body.ts';
import type { Located } from '../cluster/masters.ts';

// What belongs to a master besides its VM, and has to outlive it.

export async function readBody({ compute }: Session, instance: Instance): Promise<VmBody> {
  const source = instance.disks?.find(({ boot }) => boot)?.source ?? '';
  return bodyOf(instance, await compute.get<Disk>(source));
}

/** The unmanaged instance groups that hold a VM, such as a load balancer's. */
export async function groupsHolding(session: Session, vm: string): Promise<string[]> {
  const { project, zone = '' } = locate(vm);
  const [groups = [], managers = []] = await Promise.all(
    ['instanceGroups', 'instanceGroupManagers'].map((kind) =>
      session.compute.list<Resource>(inZone(project, zone, kind)),
    ),
  );
  const unmanaged = groups.filter(({ name }) => !managers.some((manager) => manager.name === name));
  const paths = unmanaged.map(({ selfLink }) => pathOf(selfLink));
  const holds = await Promise.all(paths.map((group) => isInGroup(session, group, vm)));
  return paths.filter((_, index) => holds[index]);
}

export async function isInGroup({ compute }: Session, group: string, vm: string): Promise<boolean> {
  return (await instancesIn(compute, group)).includes(vm);
}

export interface Reservation {
  name: string;
  address: string;
  addressType: 'INTERNAL' | 'EXTERNAL';
  subnetwork?: string;
  networkTier?: string;
}

export const addressesIn = ({ spec }: Session) => inRegion(spec.project, regionOf(spec.zone), 'addresses');

/** Those of the VMs' addresses that would be lost with them. A legacy network cannot reserve internal ones. */
export async function unreservedAddresses(session: Session, vms: Located[]): Promise<Reservation[]> {
  const reserved = await session.compute.list<Reservation>(addressesIn(session));
  const isReserved = ({ address, subnetwork = '' }: Reservation) =>
    reserved.some(
      (other) => other.address === address && pathOf(other.subnetwork ?? '') === pathOf(subnetwork),
    );
  return vms.flatMap(addressesOf).filter((wanted) => !isReserved(wanted));
}

function addressesOf({ path, vm }: Located): Reservation[] {
  return (vm.networkInterfaces ?? []).flatMap(({ networkIP, subnetwork, accessConfigs }, index) => {
    const stem = `${nameOf(path)
      .slice(-49)
      .replace(/^[^a-z]+/, '')}-nic${index}`;
    const { natIP, networkTier } = (accessConfigs?.[0] ?? {}) as { natIP?: string; networkTier?: string };
    const found: Reservation[] = [];
    if (networkIP && subnetwork)
      found.push({ name: `${stem}-internal`, address: networkIP, addressType: 'INTERNAL', subnetwork });
    if (natIP) found.push({ name: `${stem}-external`, address: natIP, addressType: 'EXTERNAL', networkTier });
    return found;
  });
}
