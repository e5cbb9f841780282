import type { Located } from '../cluster/masters.ts';
import { say } from '../core/report.ts';
import { ownershipDescription } from '../gce/ownership.ts';
import { inRegion, inZone, locate, nameOf, pathOf, regionOf } from '../gce/paths.ts';
import type { Resource } from '../gce/types.ts';
import { instancesIn } from '../gce/unmanaged.ts';
import type { Reader, Session } from '../session/session.ts';

// What belongs to a master besides its VM, and has to outlive it.

/** The unmanaged instance groups that hold a VM, such as a load balancer's. */
export async function groupsHolding(reader: Reader, vm: string): Promise<string[]> {
  const { project, zone = '' } = locate(vm);
  const [groups = [], managers = []] = await Promise.all(
    ['instanceGroups', 'instanceGroupManagers'].map((kind) =>
      reader.compute.list<Resource>(inZone(project, zone, kind)),
    ),
  );
  const unmanaged = groups.filter(({ name }) => !managers.some((manager) => manager.name === name));
  const paths = unmanaged.map(({ selfLink }) => pathOf(selfLink));
  const holds = await Promise.all(
    paths.map(async (group) => (await instancesIn(reader.compute, group)).includes(vm)),
  );
  return paths.filter((_, index) => holds[index]);
}

export interface Reservation {
  name: string;
  address: string;
  addressType: 'INTERNAL' | 'EXTERNAL';
  subnetwork?: string;
  networkTier?: string;
}

export const addressesIn = ({ spec }: Reader) => inRegion(spec.project, regionOf(spec.zone), 'addresses');

/** Those of the VMs' addresses that would be lost with them. A legacy network cannot reserve internal ones. */
export async function unreservedAddresses(reader: Reader, vms: Located[]): Promise<Reservation[]> {
  const reserved = await reader.compute.list<Reservation>(addressesIn(reader));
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

export async function reserveAddresses(session: Session, vms: Located[]): Promise<void> {
  for (const reservation of await unreservedAddresses(session, vms)) {
    say(session, reservation.name, `reserving ${reservation.address}`);
    await session.compute.insert(addressesIn(session), {
      ...reservation,
      description: ownershipDescription(session.spec),
    });
  }
}
