import pMap from 'p-map';
import { bootOf } from '../boot/boot.ts';
import { type Cluster, observe } from '../cluster/cluster.ts';
import { SECOND } from '../core/duration.ts';
import { KuberollError, orFailure, unless } from '../core/errors.ts';
import { orWarn, say, warn } from '../core/report.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { counted, listed } from '../core/words.ts';
import { isLeaving, zonesOf } from '../gce/groups.ts';
import { inZone, nameOf, pathOf } from '../gce/paths.ts';
import type { Instance } from '../gce/types.ts';
import { hasRollAnnotation, ROLL_ANNOTATIONS } from '../kube/annotations.ts';
import { isUninitialised, listNodes } from '../kube/nodes.ts';
import { isReady, type Node, type ObjectMeta, readyCondition } from '../kube/types.ts';
import { removeAnnotations } from '../machine/cordon.ts';
import { deleteNode } from '../machine/destroy.ts';
import type { LockedRun, Reader } from '../session/session.ts';
import { isUnfinished } from '../state/progress.ts';

// A backup holds the Nodes of its own time, and the VMs have moved on since.

export interface RestoredNodes {
  /** VMs that the backup did not know, and that were restarted to register again. */
  restarted: string[];
  /** Nodes whose VMs are gone. */
  deleted: string[];
  /** VMs that were not seen to be Ready in time. */
  notReady: string[];
}

const AT_ONCE = { concurrency: 16 };
const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';

/** Makes every live VM a Ready Node, and no dead one. `undefined` if Kubernetes cannot be asked, which only warns. */
export async function restoreNodes(run: LockedRun): Promise<RestoredNodes | undefined> {
  const outcome = await orFailure(reconcile(run));
  if (!(outcome instanceof KuberollError)) return outcome;
  // Neither of these is the nodes' fault, and the restore must stay unfinished.
  run.signal.throwIfAborted();
  await run.lock.assertHeld();
  const remedy =
    'etcd is restored, but its Nodes were not checked. Run `kuberoll up` for the join tokens, and reset each VM that `kuberoll validate` says has not registered.';
  warn(run, 'restored-nodes', outcome, remedy);
  return undefined;
}

async function reconcile(run: LockedRun): Promise<RestoredNodes> {
  const cluster = observe(run);
  // This refuses another cluster's context, in which no token may be planted and no Node deleted.
  const { nodes } = await cluster.kubernetes();
  const groups = await cluster.existingGroups();
  await orWarn(
    run,
    'join-tokens',
    'New nodes may be unable to join until you run `kuberoll up`.',
    async () => {
      for (const { template } of groups) await bootOf(template.properties).allowJoining?.(run, template.name);
    },
  );

  const masters = await cluster.masterVms();
  const members = groups
    .flatMap((group) => group.members)
    .filter((member) => member.path && !isLeaving(member));
  const vms = [
    ...masters.filter((vm) => bootOf(vm).controlPlane?.registersNode).map((vm) => pathOf(vm.selfLink)),
    ...members.map(({ path }) => path),
  ];
  const unknown = members.filter(({ path, action }) => action === 'NONE' && !nodes.of(path));
  const restarted = (await pMap(unknown, ({ path }) => restart(run, path), AT_ONCE)).flat();

  const live = new Set(vms.map((vm) => nodes.of(vm)));
  const others = nodes.all().filter((node) => !live.has(node));
  const deleted = (await pMap(others, (node) => deleteIfDead(run, cluster, node), AT_ONCE)).flat();
  await forgetFinishedRolls(run, cluster);
  return { restarted, deleted, notReady: await awaitKubelets(run, vms, masters) };
}

/** A backup from the middle of a roll brings back that roll's cordons and taints. */
async function forgetFinishedRolls({ kube }: LockedRun, cluster: Cluster): Promise<void> {
  const [groups, { nodes }, { content }] = await Promise.all([
    cluster.existingGroups(),
    cluster.kubernetes(),
    cluster.journal(),
  ]);
  // Where the journal is lost, the Nodes have the only record.
  const finished = groups.filter(({ path }) => content.groups[path] && !isUnfinished(content.groups[path]));
  const annotated = finished
    .flatMap(({ members }) => members.flatMap(({ path }) => nodes.of(path) ?? []))
    .filter(hasRollAnnotation);
  await pMap(annotated, ({ metadata }) => removeAnnotations(kube, metadata.name, ROLL_ANNOTATIONS), AT_ONCE);
}

/** A kubelet registers only when it starts. There is nothing to drain: etcd has no pod on a Node that it does not know. */
async function restart(run: LockedRun, path: string): Promise<string[]> {
  say(run, path, 'restarting, since the backup has no Node for it');
  const beforeAttempt = () => run.lock.assertHeld();
  const refusal = await orFailure(run.compute.act(path, 'reset', { beforeAttempt }));
  if (!refusal) return [nameOf(path)];
  warn(run, 'restored-nodes', refusal, `Reset ${nameOf(path)}, or restart its kubelet.`);
  return [];
}

async function deleteIfDead(run: LockedRun, cluster: Cluster, node: Node): Promise<string[]> {
  const { name } = node.metadata;
  const places = await placesOf(cluster, node);
  const found = await Promise.all(places.map((path) => run.compute.find<Instance>(path)));
  if (places.length === 0 || found.some(Boolean)) return [];
  await run.lock.assertHeld();
  say(run, name, 'deleting the Node, whose VM is gone');
  const held = await orFailure(deleteNode(run, node));
  if (held) warn(run, 'restored-nodes', held, `Delete it with \`kubectl delete node ${name}\`.`);
  return held ? [] : [name];
}

/** A group names each VM with its base name and four random characters. */
const stemOf = (vm: string) => vm.replace(/-\w{4}$/, '');

/** Where a Node's VM could be. None if nothing shows that it is a VM of this project. */
async function placesOf(cluster: Cluster, { metadata, spec }: Node): Promise<string[]> {
  const { project } = cluster.spec;
  if (spec?.providerID) {
    const [, owner, zone = '', name = ''] = /^gce:\/\/([^/]+)\/([^/]+)\/([^/]+)$/.exec(spec.providerID) ?? [];
    return owner === project ? [inZone(project, zone, 'instances', name)] : [];
  }
  const name = metadata.name.replace(/\..*/, '');
  return (await cluster.existingGroups())
    .filter((group) =>
      [group.name, ...group.members.map((member) => stemOf(member.name))].includes(stemOf(name)),
    )
    .flatMap(({ manager }) => zonesOf(manager).map((zone) => inZone(project, zone, 'instances', name)));
}

/** The backup says Ready of kubelets that may be dead, so only a heartbeat since the masters started counts. */
async function awaitKubelets(reader: Reader, vms: string[], masters: Instance[]): Promise<string[]> {
  // Kubernetes gives whole seconds.
  const since = Math.min(...masters.map((vm) => Date.parse(vm.lastStartTimestamp ?? ''))) - SECOND;
  let silent = vms;
  const wait = {
    what: `${counted(vms.length, 'VM')} to be Ready`,
    timeoutMs: reader.spec.upgrade.bootTimeout,
    intervalMs: 5 * SECOND,
    eager: true,
  };
  const waiting = waitFor(reader, wait, async () => {
    const [nodes, renewals] = await Promise.all([listNodes(reader.kube), leaseRenewals(reader)]);
    const isHeard = (node: Node) =>
      [renewals.get(node.metadata.name), readyCondition(node)?.lastHeartbeatTime].some(
        (time = '') => Date.parse(time) > since,
      );
    silent = vms.filter((vm) => {
      const node = nodes.of(vm);
      return !(node && isReady(node) && !isUninitialised(node) && isHeard(node));
    });
    return silent.length > 0 ? new Pending(`not yet ${listed(silent.map(nameOf))}`) : undefined;
  });
  await unless(['timeout'], waiting);
  return silent.map(nameOf);
}

/** A kubelet renews its Lease every ten seconds. Its Node's own heartbeat takes up to five minutes. */
async function leaseRenewals({ kube }: Reader): Promise<Map<string, string | undefined>> {
  const listing = kube.list<{ metadata: ObjectMeta; spec?: { renewTime?: string } }>(LEASES);
  const leases = (await unless(['not-found', 'kube-forbidden'], listing)) ?? [];
  return new Map(leases.map(({ metadata, spec }) => [metadata.name, spec?.renewTime]));
}
