import { API_PORT } from '../boot/layout.ts';
import type { Spec } from '../config/spec.ts';
import { masterTag, named, nodeTag } from '../gce/names.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import { inGlobal } from '../gce/paths.ts';
import type { Firewall } from '../gce/resources.ts';
import { type Inventory, networkProjectOf } from './inventory.ts';
import type { Layout } from './layout.ts';
import { type Repair, want, type Wanted } from './wanted.ts';

const PRIVATE_RANGES = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16'];

// Google's own: Identity-Aware Proxy's tunnels, and the checkers of internal and external balancers.
const TUNNELS = ['35.235.240.0/20'];
const HEALTH_CHECKERS = ['35.191.0.0/16', '130.211.0.0/22', '209.85.152.0/22', '209.85.204.0/22'];

const tcp = (...ports: string[]) => ({ IPProtocol: 'tcp', ports });
const API = tcp(String(API_PORT));
const ALL_BUT_ETCD = [
  tcp('1-2378', '2382-65535'),
  ...['udp', 'icmp', 'sctp'].map((IPProtocol) => ({ IPProtocol })),
];

const rulePath = (spec: Spec, suffix: string) =>
  inGlobal(networkProjectOf(spec), 'firewalls', named(spec.name, suffix));

export function wantFirewalls(spec: Spec, layout: Layout): Wanted[] {
  const [masters, nodes] = [[masterTag(spec.name)], [nodeTag(spec.name)]];
  const cluster = [layout.nodeRange, layout.podRange];
  const { apiSourceRanges = layout.isPrivate ? PRIVATE_RANGES : ['0.0.0.0/0'], sshSourceRanges = TUNNELS } =
    spec.network;
  const rules = {
    'master-https': { sourceRanges: apiSourceRanges, targetTags: masters, allowed: [API] },
    'master-etcd': { sourceTags: masters, targetTags: masters, allowed: [tcp('2379-2380')] },
    'master-internal': { sourceRanges: cluster, targetTags: masters, allowed: ALL_BUT_ETCD },
    'minion-all': { sourceRanges: cluster, targetTags: nodes, allowed: [{ IPProtocol: 'all' }] },
    ...(layout.masterCount > 1 && {
      'master-health': { sourceRanges: HEALTH_CHECKERS, targetTags: masters, allowed: [API] },
    }),
    ...(sshSourceRanges.length > 0 && {
      ssh: { sourceRanges: sshSourceRanges, targetTags: [...masters, ...nodes], allowed: [tcp('22')] },
    }),
  };
  return Object.entries(rules).map(([suffix, rule]) =>
    want(spec, rulePath(spec, suffix), { network: layout.network, direction: 'INGRESS', ...rule }),
  );
}

/** Only for ranges that the spec sets: a run without them must not undo a restriction. */
export function repairFirewalls(spec: Spec, inventory: Inventory): Repair[] {
  const wanted = { 'master-https': spec.network.apiSourceRanges, ssh: spec.network.sshSourceRanges };
  return Object.entries(wanted).flatMap(([suffix, sourceRanges]): Repair[] => {
    const path = rulePath(spec, suffix);
    const live = inventory.find<Firewall>(path);
    if (!live || !sourceRanges || sameSet(live.sourceRanges ?? [], sourceRanges)) return [];
    // With no source at all, a rule would be open to everyone.
    if (sourceRanges.length === 0)
      return isOwnedBy(spec, live) ? [{ path, what: 'delete it', method: 'delete' }] : [];
    return [{ path, what: `allow ${sourceRanges.join(', ')}`, method: 'patch', body: { sourceRanges } }];
  });
}

const sameSet = (a: string[], b: string[]) => a.toSorted().join() === b.toSorted().join();
