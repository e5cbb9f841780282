import { balancersOf } from './compute/balancing.ts';
import { admits } from './compute/firewalls.ts';

import type { Machine } from './machines.ts';
import type { Acceptor } from './network.ts';
import type { World } from './world.ts';

/** Whether the VM would pass a health check on this port. */
export function isHealthy(
  { network, residences }: World,
  { internalIp, name }: Machine,
  port: number,
): boolean {
  const clusters = [...residences.values()]
    .map(({ cluster }) => cluster)
    .filter((cluster) => cluster.listener(name, port));
  return network.find(internalIp, port) !== undefined && clusters.every((cluster) => cluster.isServing(name));
}

/**
 * Where the proxy takes a connection. An internal address is reached as through a bastion in the network;
 * an external one only if a firewall rule lets the outside in.
 */
export function route(world: World, address: string, port: number): Acceptor | undefined {
  const { compute, network } = world;
  const fromOutside = ({ instance, internalIp }: Machine) =>
    admits(compute.store, instance, port) ? network.find(internalIp, port) : undefined;

  const balancer = balancersOf(compute).find(
    (one) => one.address === address && (one.ports.length === 0 || one.ports.includes(port)),
  );
  if (balancer) {
    // A backend with real VMs does its own health checks, and so its own balancing.
    const own = network.find(address, port);
    if (own) return own;
    const healthy = balancer.backends.filter((backend) => isHealthy(world, backend, port));
    const backend = healthy[Math.floor(Math.random() * healthy.length)];
    return backend && (balancer.internal ? network.find(backend.internalIp, port) : fromOutside(backend));
  }
  const vm = [...compute.vms.values()].find(({ machine }) => machine.externalIp === address);
  return vm ? fromOutside(vm.machine) : network.find(address, port);
}
