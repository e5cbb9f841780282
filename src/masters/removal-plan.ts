import { resourceName } from '../config/values.ts';
import { failure, type KuberollError, unless } from '../core/errors.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { membersOn, onlyMemberOn } from '../etcd/match.ts';
import { objectionToRemoving } from '../etcd/quorum.ts';
import { nameOf, pathOf, regionOf } from '../gce/paths.ts';
import { type Instance, metadataValue } from '../gce/types.ts';
import { isUnfinished, Journal } from '../state/journal.ts';
import { assertSameCluster, observeCluster } from '../cluster/kubernetes.ts';
import { type Group, observeGroups } from '../cluster/groups.ts';
import type { Session } from '../session/session.ts';
import { dataDiskOf } from '../machine/body.ts';
import { checkPodsOn } from './checks/drain.ts';
import { checkDeletable } from '../preflight/machines.ts';
import { findVms, hostOf, type Located, located } from '../cluster/masters.ts';
import { membershipsOf, observeControlPlane, observeEtcds, type SeenEtcd } from './observe.ts';
import type { MasterRecord, RemovalRecord } from '../state/masters.ts';
import { groupsHolding } from './surroundings.ts';
import { locateMasters } from './survey.ts';

export interface RemovalPlan {
  record: MasterRecord;
  removal: RemovalRecord;
  masters: Located[];
  /** Of Kubernetes. */
  version?: string;
  findings: Finding[];
}

export async function planRemoval(session: Session, name: string): Promise<RemovalPlan> {
  if (!resourceName.safeParse(name).success)
    throw failure('no-vm', `${JSON.stringify(name)} is not the name of a VM.`);
  const { instances, record, places: masters } = await locateMasters(session);
  const [instance, twin] = await findVms(session, name);
  const { removal: last } = record.content;
  const isKnown =
    last && nameOf(last.path) === name && (last.state === 'removing' || (last.state === 'done' && !instance));
  record.assertAtRest(...(isKnown ? ['removal' as const] : []));
  // The id is on record, so it is no mismatch if the member has gone since.
  if (isKnown) return { record, removal: last, masters, findings: checkDeletable(instance) };
  if (!instance || twin) throw notFound(session, name, twin !== undefined);

  const vm = located(instance);
  const isMaster = masters.some(({ path }) => path === vm.path);
  const group = isMaster ? undefined : await groupOf(session, vm.path);
  const role = isMaster ? 'master' : group ? 'node' : 'etcd';
  const hasEndpoints = session.spec.etcd.endpoints.length > 0;
  if (role === 'etcd' && !hasEndpoints) throw notOurs(session, name);

  const cluster = isMaster
    ? (await observeControlPlane(session, masters, instances)).cluster
    : await clusterOf(session, group);
  const found = cluster?.nodes.of(vm.path);
  // Nothing else shows that an etcd host and this Node are one machine.
  const node = role === 'etcd' && !found?.spec?.providerID ? undefined : found?.metadata.name;
  const etcds = isMaster || hasEndpoints ? await observeEtcds(session, masters, cluster !== undefined) : [];
  const held = etcds.filter(({ view }) => role !== 'node' || membersOn(view, hostOf(vm)).length > 0);
  const findings = [...held.flatMap((seen) => checkRemaining(seen, vm)), ...checkDeletable(instance)];
  if (node) findings.push(...(await checkPodsOn(session, [node], ['delete nodes'])));

  const removal: RemovalRecord = {
    state: 'removing',
    path: vm.path,
    role,
    node: isMaster && !cluster ? name : node,
    manager: group?.path ?? managerOf(session, instance),
    groups: group ? [] : await groupsHolding(session, vm.path),
    members: membershipsOf(held, vm),
    dataDisk: isMaster ? dataDiskOf(instance)?.source : undefined,
  };
  return { record, removal, masters, version: cluster?.version, findings };
}

function checkRemaining({ etcd, view }: SeenEtcd, vm: Located): Finding[] {
  const member = onlyMemberOn(view, hostOf(vm));
  const objection = objectionToRemoving(view, member);
  if (objection) {
    const remedy =
      view.members.length === 1
        ? 'To delete the cluster, run `kuberoll down`.'
        : 'Mend or remove the members that are not well first.';
    return [
      error(
        'quorum',
        `${nameOf(vm.path)} cannot leave ${etcd.name}: ${objection}.`,
        `The VM was kept. ${remedy}`,
      ),
    ];
  }
  const message = `With the two members that remain, ${etcd.name} stops if either does.`;
  return view.members.length === 3
    ? [warning('quorum', message, 'Add a third again soon. For a master, `kuberoll up` does that.')]
    : [];
}

async function groupOf(session: Session, vm: string): Promise<Group | undefined> {
  const groups = await unless(['no-group'], observeGroups(session));
  const group = groups?.find(({ members }) => members.some(({ path }) => path === vm));
  if (!group || !isUnfinished((await Journal.read(session.store)).content.groups[group.path])) return group;
  throw failure(
    'unfinished',
    `A roll of ${group.name} is unfinished.`,
    'Run `kuberoll upgrade`, `kuberoll rollback` or `kuberoll abort` first.',
  );
}

/** A node needs Kubernetes. An etcd host may have nothing to do with it. */
async function clusterOf(session: Session, group?: Group) {
  if (!group) return unless(['no-kubeconfig', 'unreachable'], observeCluster(session));
  const cluster = await observeCluster(session);
  assertSameCluster(session, [group], cluster);
  return cluster;
}

/** A group would make a deleted member again. It names the project by number. */
function managerOf({ spec }: Session, instance: Instance): string | undefined {
  const creator = metadataValue(instance, 'created-by');
  return creator?.includes('/instanceGroupManagers/')
    ? pathOf(creator).replace(/^projects\/[^/]+/, `projects/${spec.project}`)
    : undefined;
}

function notFound({ spec }: Session, name: string, isAmbiguous: boolean): KuberollError {
  const where = `${regionOf(spec.zone)} of project ${spec.project}`;
  if (isAmbiguous) return failure('several-vms', `Several zones in ${where} have a VM named ${name}.`);
  return failure(
    'no-vm',
    `There is no VM ${name} in ${where}.`,
    '`kuberoll status` lists the VMs. A master whose VM was deleted comes back with `kuberoll up`.',
  );
}

function notOurs({ spec }: Session, name: string): KuberollError {
  return failure(
    'not-ours',
    `${name} is neither a master nor a node of cluster ${spec.name}.`,
    'If it is an etcd host, give `etcd.endpoints` and its certificates in cluster.yaml.',
  );
}
