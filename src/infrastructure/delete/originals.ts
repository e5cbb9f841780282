import { variablesOf } from '../../boot/boot.ts';
import { prefixOf } from '../../cluster/groups.ts';
import type { Spec } from '../../config/spec.ts';
import { unique } from '../../core/collections.ts';
import { templateOf } from '../../gce/groups.ts';
import { isMadeByKuberoll } from '../../gce/ownership.ts';
import { nameOf } from '../../gce/paths.ts';
import type { Firewall, Route } from '../../gce/resources.ts';
import type { InstanceProperties, InstanceTemplate, Resource } from '../../gce/types.ts';
import type { Inventory, Kind } from '../inventory.ts';

// The original scripts write no ownership description. But kube-env names its cluster, and firewall rules name its tags.

const MASTER = 'master(-[0-9a-f]{3})?';
const UUID = '[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}';

/** What is known only by its whole name, after the prefix. */
const BY_NAME: [Kind, string][] = [
  ['addresses', `master-ip|master-internal-ip|${MASTER}-nic\\d-(internal|external)`],
  ['disks', `${MASTER}-pd|influxdb-pd|kube-system-kube-registry`],
  ['forwardingRules', 'master'],
  ['instanceTemplates', 'windows-node-template'],
  ['targetPools', 'master'],
  ['subnetworks', 'subnet-default'],
];

/** All that the original kube-up made for this cluster. Nothing, unless something proves that it made one. */
export function madeByOriginals(spec: Spec, inventory: Inventory): Resource[] {
  const starts = [spec.name, ...spec.nodePools.map((pool) => prefixOf(spec, pool))];
  const isNamedAfter = ({ name }: Resource) => starts.some((start) => name.startsWith(`${start}-`));
  const isOfCluster = (properties?: InstanceProperties) =>
    variablesOf(properties ?? {}).get('INSTANCE_PREFIX') === spec.name;
  const proven = [
    ...inventory.all('instances').filter((vm) => isNamedAfter(vm) && isOfCluster(vm)),
    ...inventory
      .all('instanceTemplates')
      .filter((template) => isNamedAfter(template) && isOfCluster(template.properties)),
    ...inventory
      .all('instanceGroupManagers')
      .filter(
        (group) =>
          isNamedAfter(group) && isOfCluster(inventory.find<InstanceTemplate>(templateOf(group))?.properties),
      ),
    ...inventory.all('firewalls').filter((rule) => isClusterRule(spec.name, rule)),
  ].filter((resource) => !isMadeByKuberoll(resource));
  if (proven.length === 0) return [];

  const named = BY_NAME.flatMap(([kind, suffix]) =>
    inventory.all(kind).filter(({ name }) => new RegExp(`^${spec.name}-(${suffix})$`).test(name)),
  );
  const routes = inventory.all('routes').filter((route) => isPodRoute(spec, route));
  return unique([...proven, ...named, ...routes]).filter((resource) => !isMadeByKuberoll(resource));
}

function isClusterRule(prefix: string, { name, targetTags = [] }: Firewall): boolean {
  const names = new RegExp(
    `^${prefix}-(master-(https|etcd|konnectivity-server)|minion-all)$|-default-internal-(master|node)$`,
  );
  const tags = [`${prefix}-master`, `${prefix}-minion`];
  return names.test(name) && targetTags.length > 0 && targetTags.every((tag) => tags.includes(tag));
}

/** Only 26 characters of the prefix are in a route's name, so its next hop must tell as well. */
function isPodRoute(spec: Spec, { name, nextHopInstance = '' }: Route): boolean {
  const pools = [...spec.nodePools.map((pool) => prefixOf(spec, pool)), `${spec.name}-windows-node`];
  const vms = new RegExp(
    `^(${spec.name}-${MASTER}|(${pools.join('|')})(-group(-\\d+)?|-extra)?-([a-z0-9]{4}|heapster))$`,
  );
  return new RegExp(`^${spec.name.slice(0, 26)}-${UUID}$`).test(name) && vms.test(nameOf(nextHopInstance));
}
