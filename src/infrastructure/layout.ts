import type { Spec } from '../config/spec.ts';
import { sum } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { listed } from '../core/words.ts';
import { named } from '../gce/names.ts';
import { inGlobal, inRegion, pathOf, regionOf } from '../gce/paths.ts';
import type { Subnetwork } from '../gce/resources.ts';
import type { InstanceProperties } from '../gce/types.ts';
import { mostNodes } from '../machine/settings.ts';
import { firstFree } from '../net/ranges.ts';
import { type Inventory, networkProjectOf } from './inventory.ts';
import type { Live } from './live.ts';

/** The shape of a cluster: what exists, else what the spec says, else a default that fits its network. */
export interface Layout {
  masterCount: number;
  isPrivate: boolean;
  network: string;
  subnet: string;
  /** Whether the subnet is somebody else's, which we neither change nor delete. */
  isBorrowed: boolean;
  nodeRange: string;
  podRange: string;
  podRangeName: string;
  serviceRange: string;
  dnsDomain: string;
}

const POD_RANGE_NAME = 'pods-default';

export const rangesOf = ({ ipCidrRange, secondaryIpRanges = [] }: Subnetwork) => [
  ipCidrRange,
  ...secondaryIpRanges.map((secondary) => secondary.ipCidrRange),
];

export const subnetsOf = (inventory: Inventory, network: string) =>
  inventory.all('subnetworks').filter((subnet) => pathOf(subnet.network) === network);

export const isPrivateVm = ({ networkInterfaces }: InstanceProperties) =>
  !networkInterfaces?.[0]?.accessConfigs?.length;

/** How many masters `apply` leaves a cluster with. One can become three, and three stay. */
export const masterCountFor = ({ masters }: Spec, running = 1) => Math.max(running, masters.count ?? 1);

export function layOut(spec: Spec, inventory: Inventory, live?: Live): Layout {
  const given = spec.network;
  const nic = live?.template.properties.networkInterfaces?.[0];
  const controlPlane = live?.record.controlPlane;
  const inSubnets = (name: string) =>
    inRegion(networkProjectOf(spec), regionOf(spec.zone), 'subnetworks', name);
  const own = inSubnets(named(spec.name, 'subnet-default'));
  const subnet = nic?.subnetwork ? pathOf(nic.subnetwork) : given.subnet ? inSubnets(given.subnet) : own;
  const isBorrowed = subnet !== own || given.subnet !== undefined;

  const existing = inventory.find<Subnetwork>(subnet);
  if (isBorrowed && !existing) {
    throw failure(
      'no-subnet',
      `There is no subnet ${subnet}.`,
      'Check `zone`, `network.subnet` and, in a Shared VPC, `network.project`.',
    );
  }
  const network = pathOf(
    existing?.network ?? inGlobal(networkProjectOf(spec), 'networks', given.name ?? 'default'),
  );
  const neighbours = subnetsOf(inventory, network);
  const podRangeName = nic?.aliasIpRanges?.[0]?.subnetworkRangeName ?? given.podRangeName;
  const ranges = existing
    ? rangesIn(existing, podRangeName ?? (isBorrowed ? undefined : POD_RANGE_NAME))
    : newRanges(spec, neighbours.flatMap(rangesOf));
  const reachable = [ranges.nodeRange, ranges.podRange, ...neighbours.map(({ ipCidrRange }) => ipCidrRange)];
  return {
    masterCount: controlPlane?.addresses.length ?? spec.masters.count ?? 1,
    isPrivate: live ? isPrivateVm(live.template.properties) : (given.private ?? false),
    network,
    subnet,
    isBorrowed,
    ...ranges,
    serviceRange: controlPlane?.serviceRange ?? given.serviceRange ?? firstFree('10.0.0.0/16', reachable),
    dnsDomain: controlPlane?.dnsDomain ?? given.dnsDomain ?? 'cluster.local',
  };
}

function rangesIn(
  { name, ipCidrRange: nodeRange, secondaryIpRanges = [] }: Subnetwork,
  podRangeName?: string,
) {
  const fitting = secondaryIpRanges.filter(({ rangeName }) => rangeName === (podRangeName ?? rangeName));
  const [pods] = fitting;
  if (pods && fitting.length === 1)
    return { nodeRange, podRange: pods.ipCidrRange, podRangeName: pods.rangeName };
  const names = secondaryIpRanges.map(({ rangeName }) => rangeName);
  throw failure(
    'no-pod-range',
    `Cannot tell which secondary range of subnet ${name} is for pods.`,
    names.length > 0
      ? `Set network.podRangeName to one of these: ${listed(names)}.`
      : `It has none. Run \`gcloud compute networks subnets update ${name} --add-secondary-ranges pods=RANGE\`.`,
  );
}

/** The original's defaults, which double above 1000, 2000 and 4000 nodes, moved clear of what the network has. */
function newRanges({ network, nodePools }: Spec, inUse: string[]) {
  const nodes = sum(nodePools, mostNodes);
  const doublings = [1000, 2000, 4000].filter((step) => nodes > step).length;
  const taken = [
    ...inUse,
    ...[network.nodeRange, network.podRange, network.serviceRange].flatMap((range) => range ?? []),
  ];
  const podRange = network.podRange ?? firstFree(`10.64.0.0/${14 - doublings}`, taken);
  const nodeRange = network.nodeRange ?? firstFree(`10.40.0.0/${22 - doublings}`, [...taken, podRange]);
  return { nodeRange, podRange, podRangeName: network.podRangeName ?? POD_RANGE_NAME };
}
