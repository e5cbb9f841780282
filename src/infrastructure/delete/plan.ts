import pMap from 'p-map';
import { prefixOf } from '../../cluster/groups.ts';
import { unless } from '../../core/errors.ts';
import type { ComputeReader } from '../../gce/compute.ts';
import { listMembers } from '../../gce/groups.ts';
import { isOwnedBy } from '../../gce/ownership.ts';
import { pathOf } from '../../gce/paths.ts';
import type { Instance, Resource } from '../../gce/types.ts';
import type { Reader } from '../../session/session.ts';
import { Inventory, type Kind, KIND_NAMES, kindOf, ofKind } from '../inventory.ts';
import { type Kept, keptResources, namesakes } from './kept.ts';
import { serviceBalancers, volumeDisks } from './made-by-kubernetes.ts';
import { judgeNetworks } from './network.ts';
import { madeByOriginals } from './originals.ts';
import { zonePart } from './zone.ts';

export interface DeleteOptions {
  /** Whether the network goes too, if nothing else is on it. Default: only if kuberoll made it. */
  deleteNetwork?: boolean;
  /** As the original kube-down: of a cluster that kube-up spread over several zones, only this zone's part. */
  zoneOnly?: boolean;
}

/** The Compute resources of a cluster. */
export interface DeletePlan {
  inventory: Inventory;
  toDelete: Resource[];
  kept: Kept[];
  /** Whether `up` made it. */
  isOurs: boolean;
  /** False if the cluster lives on in other zones. */
  isWhole: boolean;
}

export async function planDeletion(
  reader: Reader,
  { deleteNetwork, zoneOnly }: DeleteOptions,
): Promise<DeletePlan> {
  const { spec } = reader;
  const inventory = await Inventory.take(reader, Object.keys(KIND_NAMES) as Kind[]);
  const owned = inventory
    .everything()
    .filter((resource) => isOwnedBy(spec, resource) && kindOf(resource) !== 'snapshots');
  // An upgrade writes an ownership description on what it adds to a cluster of the originals, but only `up` makes firewall rules.
  const isOurs = ofKind(owned, 'firewalls').length > 0;
  const others = isOurs ? serviceBalancers(reader, inventory) : madeByOriginals(spec, inventory);
  const { claimed, parts } = await withoutParts(reader, inventory, [...owned, ...others]);

  const staying = keptResources(spec, inventory, claimed);
  const candidates = claimed.filter((resource) => !staying.some(([kept]) => kept === resource));
  const part = zoneOnly && !isOurs && zonePart(spec, candidates);
  if (part) return { inventory, ...part, isOurs, isWhole: false };

  const isOfDeletedGroup = (part: Resource) => candidates.some(({ name }) => name === part.name);
  const going = [...candidates, ...parts.filter(isOfDeletedGroup)];
  const mayGo = judgeNetworks(inventory, going, [], deleteNetwork).going.length > 0;
  const strangers = mayGo ? await otherVms(reader, going) : [];
  const networks = judgeNetworks(inventory, going, strangers, deleteNetwork);
  const toDelete = [...candidates.filter((resource) => kindOf(resource) !== 'networks'), ...networks.going];
  const known = [...claimed, ...parts, ...staying.map(([resource]) => resource)];
  const kept = [
    ...staying,
    ...networks.kept,
    ...namesakes(spec, inventory, known),
    ...(await volumeDisks(reader)),
  ];
  return { inventory, toDelete, kept, isOurs, isWhole: true };
}

async function vmsOf(compute: ComputeReader, groups: Resource[]): Promise<string[]> {
  const listings = await pMap(groups, ({ selfLink }) =>
    unless(['not-found'], listMembers(compute, selfLink)),
  );
  return listings.flatMap((members = []) => members.map(({ path }) => path));
}

/** The inventory has only the VMs that are named after the cluster, but any VM can be on its network. */
async function otherVms({ compute, spec }: Reader, going: Resource[]): Promise<Instance[]> {
  const groups = ofKind(going, 'instanceGroupManagers');
  const ours = new Set([...going.map(({ selfLink }) => pathOf(selfLink)), ...(await vmsOf(compute, groups))]);
  const all = await compute.listEverywhere<Instance>(spec.project, 'instances');
  return all.filter(({ selfLink }) => !ours.has(pathOf(selfLink)));
}

/** A managed group takes its VMs and its instance group with it, and a VM its boot disk. */
async function withoutParts({ compute, spec }: Reader, inventory: Inventory, resources: Resource[]) {
  const starts = [
    spec.name,
    ...spec.nodePools.flatMap((pool) => [prefixOf(spec, pool), pool.group ?? spec.name]),
  ];
  const groups = inventory
    .all('instanceGroupManagers')
    .filter((group) => resources.includes(group) || starts.some((start) => group.name.startsWith(start)));
  const paths = new Set([
    ...(await vmsOf(compute, groups)),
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
