import type { Spec } from '../../config/spec.ts';
import { templateOf } from '../../gce/groups.ts';
import { CLUSTER_LABEL, isMadeByKuberoll, isOwnedBy } from '../../gce/ownership.ts';
import { pathOf } from '../../gce/paths.ts';
import type { InstanceGroupManager, InstanceTemplate, Resource } from '../../gce/types.ts';
import { type Inventory, kindOf } from '../inventory.ts';

export type Kept = [resource: Resource, why: string];

/** What the user brought, and whatever of the cluster's a group that stays still needs. */
export function keptResources(spec: Spec, inventory: Inventory, claimed: Resource[]): Kept[] {
  const brought = (resources: Resource[], names: (string | undefined)[]) =>
    resources.filter((resource) => names.includes(resource.name) && !isOwnedBy(spec, resource));
  const groups = inventory.all('instanceGroupManagers');
  const adopted = brought(
    groups,
    spec.nodePools.map(({ group }) => group),
  );
  const borrowed = brought(inventory.all('subnetworks'), [spec.network.subnet]);
  const staying = groups.filter((group) => adopted.includes(group) || !claimed.includes(group));
  const needed = claimed.flatMap((resource): Kept[] => {
    // A stranger's group on our subnet is no reason to keep it in silence: its deletion fails, and says why.
    const users =
      kindOf(resource) === 'subnetworks' ? staying.filter((group) => adopted.includes(group)) : staying;
    const user = users.find((group) => needsOf(inventory, group).includes(pathOf(resource.selfLink)));
    return user ? [[resource, `${user.name} uses it`]] : [];
  });
  return [
    ...adopted.map((group): Kept => [group, 'it was adopted, not made']),
    ...borrowed.map((subnet): Kept => [subnet, 'it was there before']),
    ...needed,
  ];
}

function needsOf(inventory: Inventory, group: InstanceGroupManager): string[] {
  const template = templateOf(group);
  const nics = inventory.find<InstanceTemplate>(template)?.properties.networkInterfaces ?? [];
  return [template, ...nics.map(({ subnetwork = '' }) => pathOf(subnetwork))];
}

/** What a user might expect to go, but is a backup, holds data, or cannot be shown to be this cluster's. */
export function namesakes({ name: cluster }: Spec, inventory: Inventory, known: Resource[]): Kept[] {
  function whyKept(resource: Resource): string | undefined {
    const { name, labels } = resource;
    if (kindOf(resource) === 'snapshots' && labels?.[CLUSTER_LABEL] === cluster) return 'it is a backup';
    if (known.includes(resource) || isMadeByKuberoll(resource)) return undefined;
    if (name.startsWith(`${cluster}-dynamic-pvc-`)) return "it holds a volume's data";
    const isNamedSo = new RegExp(`^${cluster}-(master|minion)(-|$)`).test(name);
    return isNamedSo ? "nothing shows that it is this cluster's" : undefined;
  }
  return inventory.everything().flatMap((resource): Kept[] => {
    const why = whyKept(resource);
    return why ? [[resource, why]] : [];
  });
}
