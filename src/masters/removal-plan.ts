import type { Cluster } from '../cluster/cluster.ts';
import type { Group } from '../cluster/groups.ts';
import { findVms, hostOf, type Located, located } from '../cluster/masters.ts';
import { unfinishedError, unfinishedRuns } from '../cluster/unfinished.ts';
import { resourceName } from '../config/values.ts';
import { failure, type KuberollError, unless } from '../core/errors.ts';
import { membersOn } from '../etcd/match.ts';
import { templateOf } from '../gce/groups.ts';
import { metadataValue } from '../gce/metadata.ts';
import { locate, nameOf, pathOf, regionOf } from '../gce/paths.ts';
import type { Autoscaler, Instance, InstanceGroupManager } from '../gce/types.ts';
import type { Node } from '../kube/types.ts';
import { dataDiskOf } from '../machine/body.ts';
import { settingsToRestore } from '../machine/group-settings.ts';
import type { Reader } from '../session/session.ts';
import type { MasterRecord, RemovalRecord } from '../state/masters.ts';
import { membershipsOf, observeControlPlane, observeEtcds, type SeenEtcd } from './observe.ts';
import { groupsHolding } from './surroundings.ts';

export interface RemovalPlan {
  record: MasterRecord;
  removal: RemovalRecord;
  masters: Located[];
  /** Absent once it is gone. */
  instance?: Instance;
  /** These are absent when a stopped run is resumed, which is past its checks. */
  group?: Group;
  node?: Node;
  etcds?: SeenEtcd[];
  /** Of Kubernetes. */
  version?: string;
}

export async function planRemoval(cluster: Cluster, name: string): Promise<RemovalPlan> {
  if (!resourceName.safeParse(name).success)
    throw failure('no-vm', `${JSON.stringify(name)} is not the name of a VM.`);
  const [masters, record] = [await cluster.masters(), await cluster.masterRecord()];
  const [instance, twin] = await findVms(cluster, name);
  const { removal: last } = record.content;
  const isKnown =
    last && nameOf(last.path) === name && (last.state === 'removing' || (last.state === 'done' && !instance));

  // The id is on record, so it is no mismatch if the member has gone since.
  if (isKnown) return { record, removal: last, masters, instance };
  const [other] = await unfinishedRuns(cluster);
  if (other) throw unfinishedError(other);
  if (!instance || twin) throw notFound(cluster, name, twin !== undefined);

  const vm = located(instance);
  const isMaster = masters.some(({ path }) => path === vm.path);
  const group = isMaster
    ? undefined
    : (await cluster.existingGroups()).find(({ members }) => members.some(({ path }) => path === vm.path));
  const role = isMaster ? 'master' : group ? 'node' : 'etcd';
  const hasEndpoints = cluster.spec.etcd.endpoints.length > 0;
  if (role === 'etcd' && !hasEndpoints) throw notOurs(cluster, name);

  // A node needs Kubernetes. An etcd host may have nothing to do with it.
  const kubernetes = isMaster
    ? (await observeControlPlane(cluster)).kubernetes
    : await unless(group ? [] : ['no-kubeconfig', 'unreachable', 'wrong-context'], cluster.kubernetes());
  const found = kubernetes?.nodes.of(vm.path);
  // Nothing else shows that an etcd host and this Node are one machine.
  const node = role === 'etcd' && !found?.spec?.providerID ? undefined : found;
  const etcds =
    isMaster || hasEndpoints ? await observeEtcds(cluster, masters, kubernetes !== undefined) : [];
  const held = etcds.filter(({ view }) => role !== 'node' || membersOn(view, hostOf(vm)).length > 0);

  const manager = group?.path ?? managerOf(cluster, instance);
  const removal: RemovalRecord = {
    state: 'removing',
    path: vm.path,
    role,
    node: isMaster && !kubernetes ? name : node?.metadata.name,
    manager,
    groups: group ? [] : await groupsHolding(cluster, vm.path),
    restore: await resizingOf(cluster, manager),
    members: membershipsOf(held, vm),
    // Only a master's address stays reserved, so that no other member can come to have it.
    addresses: isMaster ? hostOf(vm).addresses : undefined,
    dataDisk: isMaster ? dataDiskOf(instance)?.source : undefined,
  };
  return { record, removal, masters, instance, group, node, etcds: held, version: kubernetes?.version };
}

/** The settings to suspend and restore. Only a regional group would make up for the VM by deleting another. */
async function resizingOf({ compute }: Reader, group?: string): Promise<RemovalRecord['restore']> {
  if (!group || !locate(group).region) return undefined;
  const manager = await compute.get<InstanceGroupManager>(group);
  const attached = manager.status?.autoscaler;
  const autoscaler = attached ? await compute.find<Autoscaler>(attached) : undefined;
  return settingsToRestore({ manager, autoscaler }, templateOf(manager), true, {});
}

/** A group would make a deleted member again. It names the project by number. */
function managerOf({ spec }: Reader, instance: Instance): string | undefined {
  const creator = metadataValue(instance, 'created-by');
  return creator?.includes('/instanceGroupManagers/')
    ? pathOf(creator).replace(/^projects\/[^/]+/, `projects/${spec.project}`)
    : undefined;
}

function notFound({ spec }: Reader, name: string, isAmbiguous: boolean): KuberollError {
  const where = `${regionOf(spec.zone)} of project ${spec.project}`;
  if (isAmbiguous) return failure('several-vms', `Several zones in ${where} have a VM named ${name}.`);
  return failure(
    'no-vm',
    `There is no VM ${name} in ${where}.`,
    '`kuberoll status` lists the VMs. A master whose VM was deleted comes back with `kuberoll up`.',
  );
}

function notOurs({ spec }: Reader, name: string): KuberollError {
  return failure(
    'not-ours',
    `${name} is neither a master nor a node of cluster ${spec.name}.`,
    'If it is an etcd host, give `etcd.endpoints` and its certificates in cluster.yaml.',
  );
}
