import type { Balancer } from '../machines.ts';
import type { Compute, Vm } from './state.ts';
import type { ForwardingRule } from './types.ts';

/** The VMs of a managed or unmanaged instance group. */
export function instancesIn({ memberships, groups, vms }: Compute, link: string): Vm[] {
  const managed = groups.get(link.replace('/instanceGroups/', '/instanceGroupManagers/'));
  const links = memberships.get(link) ?? [...(managed?.members.values() ?? [])].map((member) => member.link);
  return [...links].flatMap((member) => vms.get(member) ?? []);
}

function backendsOf(compute: Compute, { backendService, target }: ForwardingRule): Vm[] {
  const { backends = [] } = compute.store.get('backendServices', backendService) ?? {};
  const { instances = [] } = compute.store.get('targetPools', target) ?? {};
  return [
    ...backends.flatMap(({ group }) => instancesIn(compute, group)),
    ...instances.flatMap((link) => compute.vms.get(link) ?? []),
  ];
}

function portsOf({ ports = [], portRange }: ForwardingRule): number[] {
  if (!portRange) return ports.map(Number);
  const [first = 0, last = first] = portRange.split('-').map(Number);
  return last - first >= 65_534 ? [] : Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

export function balancersOf(compute: Compute): Balancer[] {
  return compute.store.all('forwardingRules').map((rule) => ({
    address: rule.IPAddress,
    ports: portsOf(rule),
    internal: rule.loadBalancingScheme === 'INTERNAL',
    backends: backendsOf(compute, rule)
      .filter(({ instance }) => instance.status === 'RUNNING')
      .map(({ machine }) => machine),
  }));
}

/** Tells the backend, if anything about the balancers has changed. */
export async function announceBalancers(compute: Compute): Promise<void> {
  const balancers = balancersOf(compute);
  const summary = balancers
    .map(({ address, ports, backends }) => [address, ports, backends.map(({ id }) => id)])
    .join(';');
  if (summary === compute.announced) return;
  compute.announced = summary;
  await compute.machines.balance(balancers);
}
