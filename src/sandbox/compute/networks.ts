import { mergePatch, unlessEmpty } from '../google/api.ts';
import { badRequest, invalid, required } from '../google/errors.ts';
import { formatAddress, overlap, parseRange, rangeOf } from './ranges.ts';
import { checkFingerprint, checkName, inUse } from './rules.ts';
import type { Collection, Request } from './state.ts';
import { newFingerprint, type Store } from './store.ts';
import type { Given, Network, Subnetwork } from './types.ts';

const AUTOMATIC = rangeOf('10.128.0.0/9');

const subnetworksOf = (store: Store, link: string) =>
  store.all('subnetworks').filter(({ network }) => network === link);

const isAutomatic = (network: Network, subnetwork: Subnetwork) =>
  network.autoCreateSubnetworks === true && subnetwork.name === network.name;

const rangesOf = ({ ipCidrRange = '', secondaryIpRanges = [] }: Partial<Subnetwork>) => [
  ipCidrRange,
  ...secondaryIpRanges.map((secondary) => secondary.ipCidrRange),
];

function checkRanges(store: Store, network: Network, given: Given<Subnetwork>): void {
  const others = subnetworksOf(store, network.selfLink).filter(({ selfLink }) => selfLink !== given.selfLink);
  const taken = others.flatMap(rangesOf).map(rangeOf);
  for (const [index, text] of rangesOf(given).entries()) {
    const field =
      index === 0 ? 'resource.ipCidrRange' : `resource.secondaryIpRanges[${index - 1}].ipCidrRange`;
    const range = parseRange(text);
    if (!range || range.end - range.first < 8)
      throw invalid(field, text, 'Must be a CIDR range of /29 or larger.');
    if (taken.some((other) => overlap(other, range)))
      throw invalid(field, text, 'It conflicts with an existing range.');
    if (
      network.autoCreateSubnetworks &&
      overlap(range, AUTOMATIC) &&
      !(index === 0 && given.name === network.name)
    ) {
      throw invalid(
        field,
        text,
        'Extended subnetworks in auto subnet mode networks cannot overlap with 10.128.0.0/9.',
      );
    }
    taken.push(range);
  }
  for (const { rangeName } of given.secondaryIpRanges ?? [])
    checkName(rangeName, 'resource.secondaryIpRanges.rangeName');
}

function addSubnetwork(store: Store, region: string, given: Given<Subnetwork>): void {
  const network = store.follow('networks', given.network, 'resource.network');
  const { ipCidrRange } = given;
  if (network.IPv4Range) throw badRequest('A legacy network cannot have subnetworks.');
  if (!ipCidrRange) throw required('resource.ipCidrRange');
  checkRanges(store, network, { ...given, selfLink: undefined });
  store.add('subnetworks', region, {
    privateIpGoogleAccess: false,
    ...given,
    ipCidrRange,
    network: network.selfLink,
    gatewayAddress: formatAddress(rangeOf(ipCidrRange).first + 1),
    fingerprint: newFingerprint(),
  });
}

export const networks = {
  view: ({ store }, network) => ({
    ...network,
    subnetworks: unlessEmpty(subnetworksOf(store, network.selfLink).map(({ selfLink }) => selfLink)),
  }),
  insert({ compute: { store, seeding }, scope, body }) {
    // Leaving the mode out asks for a legacy network.
    if (body.autoCreateSubnetworks === undefined && !seeding) {
      throw badRequest(
        'Creation of legacy mode networks is deprecated. Set autoCreateSubnetworks to true or false.',
      );
    }
    const { selfLink: network, name, id } = store.add('networks', scope, { mtu: 1460, ...body });
    const internet = { destRange: '0.0.0.0/0', nextHopGateway: `${scope}/gateways/default-internet-gateway` };
    store.add('routes', scope, {
      name: `default-route-${id.slice(-16)}`,
      network,
      priority: 1000,
      ...internet,
    });
    if (!body.autoCreateSubnetworks) return;
    for (const [index, region] of store.all('regions').entries()) {
      addSubnetwork(store, region.selfLink, { name, network, ipCidrRange: `10.${128 + 4 * index}.0.0/20` });
    }
  },
  remove({ store }, { selfLink }) {
    for (const subnetwork of subnetworksOf(store, selfLink)) store.remove('subnetworks', subnetwork.selfLink);
    for (const route of store.all('routes'))
      if (route.network === selfLink) store.remove('routes', route.selfLink);
    store.remove('networks', selfLink);
  },
} satisfies Collection<Network>;

export const subnetworks = {
  insert: ({ compute, scope, body }) => addSubnetwork(compute.store, scope, body),
  remove({ store }, subnetwork) {
    if (isAutomatic(store.need('networks', subnetwork.network), subnetwork)) {
      throw inUse(subnetwork.selfLink, subnetwork.network);
    }
    store.remove('subnetworks', subnetwork.selfLink);
  },
  uses: (subnetwork, { store }) =>
    isAutomatic(store.need('networks', subnetwork.network), subnetwork) ? [] : [subnetwork.network],
  // Roles are granted on whole projects here.
  reads: { GetIamPolicy: () => ({ etag: 'ACAB' }) },
  changes: {
    Patch({ compute: { store }, body }: Request<Partial<Subnetwork>>, subnetwork) {
      checkFingerprint(body.fingerprint, subnetwork.fingerprint);
      const { network, ipCidrRange } = subnetwork;
      const next = { ...mergePatch(subnetwork, body), network, ipCidrRange, fingerprint: newFingerprint() };
      checkRanges(store, store.need('networks', network), next);
      Object.assign(subnetwork, next);
    },
    SetPrivateIpGoogleAccess({ body }: Request<Partial<Subnetwork>>, subnetwork) {
      subnetwork.privateIpGoogleAccess = body.privateIpGoogleAccess ?? false;
      subnetwork.fingerprint = newFingerprint();
    },
  },
} satisfies Collection<Subnetwork>;
