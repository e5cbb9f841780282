import { sum } from '../../core/collections.ts';
import { error, type Finding, warning } from '../../core/findings.ts';
import { counted } from '../../core/words.ts';
import { nameOf, pathOf } from '../../gce/paths.ts';
import type { Network, Subnetwork } from '../../gce/resources.ts';
import { rangesOf, subnetsOf } from '../../infrastructure/layout.ts';
import { hasNat } from '../../infrastructure/network.ts';
import { type CreatePlan, isPublic } from '../../infrastructure/plan.ts';
import { overlap, sizeOf } from '../../net/ranges.ts';
import type { Reader } from '../../session/session.ts';

type Named = [what: string, range: string];

const RESERVED_BY_GOOGLE = 4;

export function checkRanges(plan: CreatePlan): Finding[] {
  const { layout, existing } = plan;
  const network = existing.inventory.find<Network>(layout.network);
  if (network?.IPv4Range) {
    const message = `${network.name} is a legacy network, which cannot give pods their ranges.`;
    return [error('network', message, 'Name another with `network.name`. It is made if it does not exist.')];
  }
  return [...(plan.live ? [] : checkOverlaps(plan, network)), ...checkSpace(plan)];
}

function checkOverlaps({ layout, existing }: CreatePlan, network?: Network): Finding[] {
  const nodes: Named = ['network.nodeRange', layout.nodeRange];
  const pods: Named = ['network.podRange', layout.podRange];
  const services: Named = ['network.serviceRange', layout.serviceRange];
  const neighbours = subnetsOf(existing.inventory, layout.network).filter(
    ({ selfLink }) => pathOf(selfLink) !== layout.subnet,
  );
  const taken = neighbours.flatMap((subnet) =>
    rangesOf(subnet).map((range): Named => [`subnet ${subnet.name}`, range]),
  );
  const automatic: Named[] = network?.autoCreateSubnetworks
    ? [[`the automatic subnets of ${network.name}`, '10.128.0.0/9']]
    : [];
  const others = existing.inventory.find(layout.subnet) ? [] : [...automatic, ...taken];
  const hidden = neighbours.map(({ name, ipCidrRange }): Named => [`subnet ${name}`, ipCidrRange]);
  const remedy = 'Choose another range, or leave it out and kuberoll finds a free one.';
  return [
    ...[...clash(nodes, [pods, ...others]), ...clash(pods, others), ...clash(services, [nodes, pods])].map(
      (message) => error('range', message, remedy),
    ),
    ...clash(services, hidden).map((message) =>
      warning('range', message, 'Pods will not reach the VMs at those addresses.'),
    ),
  ];
}

function clash([key, range]: Named, others: Named[]): string[] {
  const other = others.find(([, theirs]) => overlap(range, theirs));
  return other ? [`${key} ${range} overlaps ${other[0]} (${other[1]}).`] : [];
}

function checkSpace({ layout, slots, pools }: CreatePlan): Finding[] {
  const vms =
    slots.length +
    sum(
      pools.flatMap(({ groups }) => groups),
      ({ size }) => size,
    );
  const balancers = slots.length > 1 ? 1 : 0;
  const capacities: [string, number][] = [
    [`node range ${layout.nodeRange}`, sizeOf(layout.nodeRange) - RESERVED_BY_GOOGLE - balancers],
    [`pod range ${layout.podRange}, at a /24 each,`, Math.floor(sizeOf(layout.podRange) / 256)],
  ];
  return capacities.flatMap(([what, capacity]) => {
    const message = `The ${what} has addresses for ${counted(capacity, 'VM')}, and the cluster has ${vms}.`;
    if (capacity < vms) return error('range', message, 'Choose a larger range.');
    return capacity === vms
      ? warning('range', message, 'An upgrade will have no address for a surge VM.')
      : [];
  });
}

/** A private cluster's VMs must still reach the state bucket, and whatever is not mirrored. */
export function checkEgress(
  { layout, existing, foundation, artifacts }: CreatePlan,
  { spec }: Reader,
): Finding[] {
  if (!layout.isPrivate) return [];
  const open = spec.network.apiSourceRanges?.includes('0.0.0.0/0')
    ? [
        warning(
          'egress',
          'network.apiSourceRanges restricts nothing.',
          'List the ranges that you reach this network from.',
        ),
      ]
    : [];
  // A NAT brings Private Google Access with it.
  if (hasNat(layout, existing.inventory) || foundation.some(({ path }) => path.includes('/routers/')))
    return open;

  const subnet = nameOf(layout.subnet);
  const live = existing.inventory.find<Subnetwork>(layout.subnet);
  const enable = `gcloud compute networks subnets update ${subnet} --enable-private-ip-google-access`;
  const unmirrored = artifacts.find(isPublic);
  return [
    ...open,
    ...(live && !live.privateIpGoogleAccess
      ? [
          error(
            'egress',
            `Subnet ${subnet} has no way to the state bucket.`,
            `Run \`${enable}\`, or set \`network.nat: true\`.`,
          ),
        ]
      : []),
    ...(unmirrored
      ? [
          error(
            'egress',
            `With no NAT, the VMs cannot fetch ${unmirrored.destination}.`,
            'Set both `registry` and `downloads`, or `network.nat: true`.',
          ),
        ]
      : []),
  ];
}
