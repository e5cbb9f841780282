import type { Spec } from '../config/spec.ts';
import { parentOf, pathOf } from '../gce/paths.ts';
import type { Router } from '../gce/resources.ts';
import type { Inventory } from './inventory.ts';
import type { Layout } from './layout.ts';
import { named } from '../gce/names.ts';
import { want, type Wanted } from './wanted.ts';

export function wantNetwork(spec: Spec, layout: Layout, inventory: Inventory): Wanted[] {
  const { network, subnet, nodeRange, podRange, podRangeName } = layout;
  if (layout.isBorrowed) return [];
  const subnetwork = want(spec, subnet, {
    network,
    ipCidrRange: nodeRange,
    secondaryIpRanges: [{ rangeName: podRangeName, ipCidrRange: podRange }],
    // VMs with no external address reach the state bucket through this.
    privateIpGoogleAccess: true,
  });
  // Any network of that name will do, whoever made it.
  if (inventory.find(network)) return [subnetwork];
  return [want(spec, network, { autoCreateSubnetworks: false }), subnetwork];
}

const routersOf = ({ subnet }: Layout) => `${parentOf(parentOf(subnet))}/routers`;

/** Whether some Cloud NAT serves the cluster's subnet already. A second one would be refused. */
export function hasNat(layout: Layout, inventory: Inventory): boolean {
  const isHere = ({ selfLink, network }: Router) =>
    parentOf(selfLink) === routersOf(layout) && pathOf(network) === layout.network;
  return inventory
    .all('routers')
    .filter(isHere)
    .flatMap(({ nats = [] }) => nats)
    .filter(
      ({ type, endpointTypes = ['ENDPOINT_TYPE_VM'] }) =>
        type !== 'PRIVATE' && endpointTypes.includes('ENDPOINT_TYPE_VM'),
    )
    .some(
      ({ sourceSubnetworkIpRangesToNat: scope, subnetworks = [] }) =>
        scope?.startsWith('ALL_') || subnetworks.some(({ name }) => pathOf(name) === layout.subnet),
    );
}

export const natName = (spec: Spec) => named(spec.name, 'nat');

export function wantNat(spec: Spec, layout: Layout): Wanted {
  const name = natName(spec);
  const nat = {
    name,
    natIpAllocateOption: 'AUTO_ONLY',
    sourceSubnetworkIpRangesToNat: 'LIST_OF_SUBNETWORKS',
    subnetworks: [{ name: layout.subnet, sourceIpRangesToNat: ['ALL_IP_RANGES'] }],
  };
  return want(spec, `${routersOf(layout)}/${name}`, { network: layout.network, nats: [nat] });
}
