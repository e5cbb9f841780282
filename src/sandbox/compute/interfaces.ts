import { invalid } from '../google/errors.ts';
import { INTERNET, isReservation, type Space } from './leases.ts';
import { nameOf, regionOf, scopeOf } from './links.ts';
import type { Compute } from './state.ts';
import { newFingerprint, type Store } from './store.ts';
import type { Network, NetworkInterface, Subnetwork } from './types.ts';

export const ACCESS_CONFIG = {
  kind: 'compute#accessConfig',
  name: 'external-nat',
  type: 'ONE_TO_ONE_NAT',
  networkTier: 'PREMIUM',
};

interface Placement {
  network: Network;
  /** None on a legacy network. */
  subnetwork?: Subnetwork;
  space: Space;
}

/** The network that an interface is on, and its subnetwork if it names one. */
export function networkOf(store: Store, given: NetworkInterface, at: string) {
  const named = given.subnetwork
    ? store.follow('subnetworks', given.subnetwork, `${at}.subnetwork`)
    : undefined;
  const network = store.follow(
    'networks',
    given.network ?? named?.network ?? 'global/networks/default',
    `${at}.network`,
  );
  return { network, named };
}

/** Where an interface, address or forwarding rule lands in a region. */
export function placementOf(store: Store, region: string, given: NetworkInterface, at: string): Placement {
  const { network, named } = networkOf(store, given, at);
  if (!named && network.IPv4Range) {
    return { network, space: { network: network.selfLink, cidr: network.IPv4Range, primary: true } };
  }
  if (!named && !network.autoCreateSubnetworks) {
    throw invalid(at, '', 'Subnetwork should be specified for custom subnetmode network.');
  }
  const subnetwork = named ?? store.need('subnetworks', `${region}/subnetworks/${network.name}`);
  if (subnetwork.network !== network.selfLink || nameOf(subnetwork.region ?? '') !== nameOf(region)) {
    throw invalid(
      `${at}.subnetwork`,
      given.subnetwork,
      `Must be in network ${network.name} and region ${nameOf(region)}.`,
    );
  }
  return {
    network,
    subnetwork,
    space: { network: network.selfLink, cidr: subnetwork.ipCidrRange, primary: true },
  };
}

/** The interface as the instance will show it, with its addresses leased to `holder`. */
export function connectInterface(compute: Compute, holder: string, given: NetworkInterface, index: number) {
  const { store, leases } = compute;
  const at = `resource.networkInterfaces[${index}]`;
  const placement = placementOf(store, regionOf(scopeOf(holder)), given, at);
  const networkIP = given.networkIP
    ? leases.claim(placement.space, holder, literalAddress(store, given.networkIP, at), `${at}.networkIP`)
    : leases.take(placement.space, holder);
  return {
    stackType: 'IPV4_ONLY',
    ...given,
    kind: 'compute#networkInterface',
    name: `nic${index}`,
    network: placement.network.selfLink,
    subnetwork: placement.subnetwork?.selfLink,
    networkIP,
    fingerprint: newFingerprint(),
    accessConfigs: given.accessConfigs?.map((config) => ({
      ...ACCESS_CONFIG,
      ...config,
      natIP: leaseExternal(compute, holder, config.natIP, `${at}.accessConfigs[0].natIP`),
    })),
    aliasIpRanges: given.aliasIpRanges?.map((alias, position) => ({
      ...alias,
      ipCidrRange: leaseAlias(compute, holder, placement, alias, `${at}.aliasIpRanges[${position}]`),
    })),
  };
}

/** Some fields take an address, or the URL of its reservation. */
export function literalAddress(store: Store, given: string, at: string): string {
  return given.includes('addresses/') ? store.follow('addresses', given, at).address : given;
}

/** A chosen external address must be reserved in the holder's region: an ephemeral one does not come back. */
export function leaseExternal(
  { leases }: Compute,
  holder: string,
  wanted: string | undefined,
  at: string,
): string {
  if (!wanted) return leases.take(INTERNET, holder);
  const region = regionOf(scopeOf(holder));
  if (!leases.holders(INTERNET, wanted).some((other) => isReservation(other) && scopeOf(other) === region)) {
    throw invalid(
      at,
      wanted,
      `The specified external IP address '${wanted}' was not found in region '${nameOf(region)}'.`,
    );
  }
  return leases.claim(INTERNET, holder, wanted, at);
}

function leaseAlias(
  { leases }: Compute,
  holder: string,
  { subnetwork, space: primary }: Placement,
  { ipCidrRange = '', subnetworkRangeName: name }: NonNullable<NetworkInterface['aliasIpRanges']>[number],
  at: string,
): string {
  if (!subnetwork) throw invalid(at, ipCidrRange, 'Alias IP ranges are not supported on legacy networks.');
  const secondary = subnetwork.secondaryIpRanges?.find(({ rangeName }) => rangeName === name);
  if (name && !secondary)
    throw invalid(`${at}.subnetworkRangeName`, name, 'The subnetwork has no such secondary range.');
  const space = secondary ? { ...primary, cidr: secondary.ipCidrRange, primary: false } : primary;
  const length = /^\/(\d+)$/.exec(ipCidrRange)?.[1];
  if (length) return `${leases.take(space, holder, Number(length))}/${length}`;
  return leases.claim(space, holder, ipCidrRange, `${at}.ipCidrRange`);
}
