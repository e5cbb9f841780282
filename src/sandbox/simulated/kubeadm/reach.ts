import { balancersOf } from '../../compute/balancing.ts';
import { admits } from '../../compute/firewalls.ts';
import type { Machine } from '../../machines.ts';
import type { Guest } from '../guest.ts';

/** The running VMs that answer at an internal address of the guest's network: its owner, or a balancer's backends. */
export function machinesAt({ world: { compute }, machine }: Guest, address: string): Machine[] {
  const networkOf = ({ instance }: Machine) => instance.networkInterfaces[0]?.network;
  const behind = balancersOf(compute).flatMap((balancer) =>
    balancer.address === address ? balancer.backends : [],
  );
  const owners = [...compute.vms.values()].flatMap((vm) =>
    vm.machine.internalIp === address ? vm.machine : [],
  );
  return [...behind, ...owners].filter((other) => networkOf(other) === networkOf(machine));
}

/** Why the guest's connections to those ports would be dropped, if they would. */
export function blockedFrom(guest: Guest, address: string, ports: number[]): string | undefined {
  const { store } = guest.world.compute;
  for (const { instance } of machinesAt(guest, address)) {
    const port = ports.find((one) => !admits(store, instance, one, guest.machine.instance));
    if (port) return `no firewall rule lets this VM reach ${instance.name} on port ${port}`;
  }
  return undefined;
}
