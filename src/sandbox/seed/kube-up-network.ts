import type { Compute } from '../compute/state.ts';
import type { Firewall, NetworkInterface } from '../compute/types.ts';
import { minorOf } from '../release/versions.ts';
import { EXTERNAL_ADDRESS, make } from './make.ts';

export interface Site {
  prefix: string;
  version: string;
  region: string;
  nodes: number;
  legacy: boolean;
}

/** Large clusters get wider ranges: one bit at each of these sizes. */
const widening = (nodes: number) => [1000, 2000, 4000].filter((step) => nodes >= step).length;

export const podRangeOf = ({ legacy, nodes }: Site) =>
  legacy ? '10.244.0.0/14' : `10.64.0.0/${14 - widening(nodes)}`;

/** Returns the interface that every VM of the cluster gets. */
export async function seedNetwork(compute: Compute, site: Site): Promise<NetworkInterface> {
  const network = `${compute.store.global}/networks/default`;
  await seedFirewalls(compute, site);
  if (site.legacy) return { network, accessConfigs: [EXTERNAL_ADDRESS] };
  const { selfLink: subnetwork } = await make(compute, 'subnetworks', site.region, {
    name: `${site.prefix}-subnet-default`,
    network,
    ipCidrRange: `10.40.0.0/${22 - widening(site.nodes)}`,
    secondaryIpRanges: [
      { rangeName: 'pods-default', ipCidrRange: podRangeOf(site) },
      { rangeName: 'services-default', ipCidrRange: '10.0.0.0/16' },
    ],
  });
  const aliasIpRanges = [{ subnetworkRangeName: 'pods-default', ipCidrRange: '/24' }];
  return { network, subnetwork, aliasIpRanges, accessConfigs: [EXTERNAL_ADDRESS] };
}

async function seedFirewalls(compute: Compute, site: Site): Promise<void> {
  const { prefix, version, legacy } = site;
  const [master, minion] = [[`${prefix}-master`], [`${prefix}-minion`]];
  const tcp = (...ports: string[]) => ({ IPProtocol: 'tcp', ports });
  const protocols = (...names: string[]) => names.map((IPProtocol) => ({ IPProtocol }));
  const internal = { sourceRanges: ['10.0.0.0/8'], allowed: protocols('tcp', 'udp', 'icmp') };
  const internalName = `${legacy ? 'default' : prefix}-default-internal`;

  const rules: Record<string, Partial<Firewall>> = {
    'default-default-ssh': { allowed: [tcp('22')] },
    [`${prefix}-master-https`]: { allowed: [tcp('443')], targetTags: master },
    [`${prefix}-minion-all`]: {
      sourceRanges: [podRangeOf(site)],
      allowed: protocols('tcp', 'udp', 'icmp', 'esp', 'ah', 'sctp'),
      targetTags: minion,
    },
  };
  if (minorOf(version) < 5) {
    rules[internalName] = internal;
  } else {
    const allowed = [tcp('1-2379', '2382-65535'), ...protocols('udp', 'icmp')];
    rules[`${internalName}-master`] = { ...internal, allowed, targetTags: master };
    rules[`${internalName}-node`] = { ...internal, targetTags: minion };
    rules[`${prefix}-master-etcd`] = {
      allowed: [tcp('2380', '2381')],
      sourceTags: master,
      targetTags: master,
    };
  }
  if (!legacy) rules[`${prefix}-master-konnectivity-server`] = { allowed: [tcp('8132')], targetTags: master };
  for (const [name, rule] of Object.entries(rules)) {
    const exists = compute.store.get('firewalls', `${compute.store.global}/firewalls/${name}`);
    if (!exists) await make(compute, 'firewalls', compute.store.global, { name, ...rule });
  }
}
