import type { Spec } from '../../config/spec.ts';
import { unique } from '../../core/collections.ts';
import { KuberollError, unless } from '../../core/errors.ts';
import { listed } from '../../core/words.ts';
import { listMembers, templateOf } from '../../gce/groups.ts';
import { CLUSTER_LABEL, isMarked, isOwnedBy } from '../../gce/ownership.ts';
import { locate, pathOf } from '../../gce/paths.ts';
import type { Instance, InstanceGroupManager, InstanceTemplate, Resource } from '../../gce/types.ts';
import { Inventory, type Kind, KIND_NAMES } from '../inventory.ts';
import { prefixOf } from '../observe/groups.ts';
import type { Session } from '../session.ts';
import { judgeNetworks, type Kept } from './network.ts';
import { madeByOriginals } from './originals.ts';

export interface DeleteOptions {
  /** Whether the network goes too, if nothing else is on it. Default: only if kuberoll made it. */
  deleteNetwork?: boolean;
  /** As the original kube-down: of a cluster that kube-up spread over several zones, only this zone's part. */
  zoneOnly?: boolean;
}

/** The Compute resources of a cluster. */
export interface DeletePlan {
  inventory: Inventory;
  doomed: Resource[];
  kept: Kept[];
  /** False if the cluster lives on in other zones. */
  isWhole: boolean;
}

const kindOf = ({ selfLink }: Resource) => locate(selfLink).collection as Kind;

export const ofKind = <T extends Resource>(resources: Resource[], kind: Kind) =>
  resources.filter((resource) => kindOf(resource) === kind) as T[];

export async function planDeletion(
  session: Session,
  { deleteNetwork, zoneOnly }: DeleteOptions,
): Promise<DeletePlan> {
  const { spec } = session;
  const inventory = await Inventory.take(session, Object.keys(KIND_NAMES) as Kind[]);
  const marked = inventory
    .everything()
    .filter((resource) => isOwnedBy(spec, resource) && kindOf(resource) !== 'snapshots');
  const isOurs = marked.some((resource) => kindOf(resource) !== 'networks');
  const originals = isOurs ? [] : madeByOriginals(spec, inventory);
  const { claimed, parts } = await withoutParts(session, inventory, [...marked, ...originals]);

  const spared = sparedOf(spec, inventory, claimed);
  const candidates = claimed.filter((resource) => !spared.some(([kept]) => kept === resource));
  const elsewhere = zoneOnly && !isOurs ? inOtherZones(spec, candidates) : [];
  if (elsewhere.length > 0) return { inventory, isWhole: false, ...zonePart(spec, candidates, elsewhere) };

  const isOfDoomedGroup = (part: Resource) => candidates.some(({ name }) => name === part.name);
  const networks = judgeNetworks(inventory, [...candidates, ...parts.filter(isOfDoomedGroup)], deleteNetwork);
  const doomed = [...candidates.filter((resource) => kindOf(resource) !== 'networks'), ...networks.going];
  const known = [...claimed, ...parts, ...spared.map(([resource]) => resource)];
  const kept = [...spared, ...networks.kept, ...namesakes(spec, inventory, known)];
  return { inventory, doomed, kept, isWhole: true };
}

/** A managed group takes its VMs and its instance group with it, and a VM its boot disk. */
async function withoutParts({ compute, spec }: Session, inventory: Inventory, resources: Resource[]) {
  const starts = [
    spec.name,
    ...spec.nodePools.flatMap((pool) => [prefixOf(spec, pool), pool.group ?? spec.name]),
  ];
  const groups = inventory
    .all('instanceGroupManagers')
    .filter((group) => resources.includes(group) || starts.some((start) => group.name.startsWith(start)));
  const members = await Promise.all(
    groups.map(({ selfLink }) => unless(['not-found'], listMembers(compute, selfLink))),
  );
  const paths = new Set([
    ...members.flatMap((list) => list?.map(({ path }) => path) ?? []),
    ...groups.map(({ selfLink }) => pathOf(selfLink).replace('/instanceGroupManagers/', '/instanceGroups/')),
    ...inventory
      .all('instances')
      .flatMap(({ disks = [] }) =>
        disks.filter((disk) => disk.boot && disk.autoDelete).map(({ source = '' }) => pathOf(source)),
      ),
  ]);
  const isPart = ({ selfLink }: Resource) => paths.has(pathOf(selfLink));
  return {
    claimed: resources.filter((resource) => !isPart(resource)),
    parts: inventory.everything().filter(isPart),
  };
}

/** Adopted groups are their owners', and what they still use must stay too. */
function sparedOf(spec: Spec, inventory: Inventory, claimed: Resource[]): Kept[] {
  const groups = inventory.all('instanceGroupManagers');
  const adopted = groups.filter(
    (group) => spec.nodePools.some((pool) => pool.group === group.name) && !isOwnedBy(spec, group),
  );
  const staying = groups.filter((group) => adopted.includes(group) || !claimed.includes(group));
  const templates = ofKind<InstanceTemplate>(claimed, 'instanceTemplates').flatMap((template): Kept[] => {
    const user = staying.find((group) => templateOf(group) === pathOf(template.selfLink));
    return user ? [[template, `${user.name} uses it`]] : [];
  });
  const subnets = ofKind(claimed, 'subnetworks').flatMap((subnet): Kept[] => {
    const isOnIt = (group: InstanceGroupManager) =>
      inventory
        .find<InstanceTemplate>(templateOf(group))
        ?.properties.networkInterfaces?.some(
          ({ subnetwork = '' }) => pathOf(subnetwork) === pathOf(subnet.selfLink),
        );
    const user = adopted.find(isOnIt);
    return user ? [[subnet, `${user.name} is on it`]] : [];
  });
  const borrowed = inventory
    .all('subnetworks')
    .filter((subnet) => subnet.name === spec.network.subnet && !isOwnedBy(spec, subnet));
  return [
    ...adopted.map((group): Kept => [group, 'it was adopted, not made']),
    ...templates,
    ...subnets,
    ...borrowed.map((subnet): Kept => [subnet, 'it was there before']),
  ];
}

/** What a user might expect to go, but is a backup, holds data, or cannot be shown to be this cluster's. */
function namesakes(spec: Spec, inventory: Inventory, known: Resource[]): Kept[] {
  const isNamed = new RegExp(`^${spec.name}-(master|minion|dynamic-pvc)(-|$)`);
  return inventory.everything().flatMap((resource): Kept[] => {
    if (kindOf(resource) === 'snapshots' && resource.labels?.[CLUSTER_LABEL] === spec.name)
      return [[resource, 'it is a backup']];
    if (known.includes(resource) || isMarked(resource) || !isNamed.test(resource.name)) return [];
    return [
      [
        resource,
        resource.name.includes('-pvc')
          ? "it holds a volume's data"
          : "nothing shows that it is this cluster's",
      ],
    ];
  });
}

function inOtherZones(spec: Spec, resources: Resource[]): Resource[] {
  const machines = [
    ...ofKind<Instance>(resources, 'instances'),
    ...ofKind<InstanceGroupManager>(resources, 'instanceGroupManagers'),
  ];
  return machines.filter(({ selfLink }) => (locate(selfLink).zone ?? spec.zone) !== spec.zone);
}

function zonePart(spec: Spec, resources: Resource[], elsewhere: Resource[]) {
  const doomed = resources.filter(({ selfLink }) => locate(selfLink).zone === spec.zone);
  const mastersIn = (some: Resource[]) =>
    ofKind(some, 'instances').filter(({ name }) => name.startsWith(`${spec.name}-master`));
  const [master] = mastersIn(doomed);
  if (master && mastersIn(elsewhere).length > 0) {
    throw new KuberollError(
      'other-masters',
      `${master.name} is one of several masters, and etcd would miss it.`,
      {
        remedy: `Take it out first with \`kuberoll remove ${master.name}\`, or delete all zones with \`kuberoll down\`.`,
      },
    );
  }
  const zones = listed(unique(elsewhere.map(({ selfLink }) => locate(selfLink).zone ?? '')));
  const kept = resources
    .filter((resource) => !doomed.includes(resource))
    .map((resource): Kept => [resource, `the cluster lives on in ${zones}`]);
  return { doomed, kept };
}
