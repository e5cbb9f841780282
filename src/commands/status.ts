import { observe } from '../cluster/cluster.ts';
import type { KubernetesView } from '../cluster/kubernetes.ts';
import { located, type Master } from '../cluster/masters.ts';
import { unfinishedRoll, unfinishedRuns, upgradeCommand, waysOn } from '../cluster/unfinished.ts';
import type { SpecOptions } from '../config/spec.ts';
import { byName, uniqueBy } from '../core/collections.ts';
import type { Runtime } from '../core/runtime.ts';
import { nameOf } from '../gce/paths.ts';
import { hasApi } from '../kube/nodes.ts';
import { isReady, kubeletVersion } from '../kube/types.ts';
import { isOpen, observeNodes } from '../nodes/snapshot.ts';
import { openCluster } from '../run/open.ts';
import { readDocument } from '../state/document.ts';
import { describeHolder, isAlive, LOCK } from '../state/lock.ts';

export interface MasterStatus {
  name: string;
  /** Null where nothing reports it. */
  version: string | null;
  ready: boolean;
}

export interface NodeStatus extends MasterStatus {
  group: string;
  template: string;
  schedulable: boolean;
}

export interface Status {
  masters: MasterStatus[];
  nodes: NodeStatus[];
  /** Groups that a run has left half-way, or is working on. */
  unfinished: string[];
  /** An unfinished upgrade of the masters, removal or restore, and the way on. */
  stopped?: string;
  /** The command that carries an unfinished run on. */
  resume?: string;
  /** Who holds the lock, if anyone does. */
  lockedBy?: string;
}

export type StatusOptions = Pick<SpecOptions, 'config' | 'state' | 'context'>;

export async function status(options: StatusOptions, runtime: Runtime): Promise<Status> {
  const cluster = observe(await openCluster('status', options, runtime));
  const vms = await cluster.masterVms();
  const [saved, [stopped], { content: holder }] = await Promise.all([
    cluster.masters(),
    unfinishedRuns(cluster),
    readDocument(cluster.store, LOCK),
  ]);
  // With a reason for the API to be down, there is still Compute Engine's side to show.
  const mayBeDown = stopped || (vms.length > 0 && !vms.some((vm) => vm.status === 'RUNNING'));
  const snapshot = mayBeDown && !(await hasApi(cluster.kube)) ? undefined : await observeNodes(cluster);
  const groups = await cluster.groups();
  const places = uniqueBy([...vms.map(located), ...saved], ({ path }) => path);
  const masters = places.map((master) => masterStatus(master, snapshot?.kubernetes, places.length === 1));
  const nodes = groups.flatMap((group) =>
    group.members.toSorted(byName).map(({ name, path, template }) => {
      const node = snapshot?.kubernetes.nodes.of(path);
      const schedulable = node !== undefined && !node.spec?.unschedulable;
      return {
        name,
        group: group.name,
        template: nameOf(template),
        version: kubeletVersion(node) ?? null,
        ready: isReady(node),
        schedulable,
      };
    }),
  );
  const unfinished = groups.filter((group) => snapshot && isOpen(snapshot, group)).map(({ name }) => name);
  const run =
    stopped ??
    (await unfinishedRoll(
      cluster,
      groups.map(({ path }) => path),
    ));
  return {
    masters,
    nodes,
    unfinished,
    stopped: stopped && `${stopped.what} is unfinished. ${waysOn(stopped)}`,
    resume: run?.command ?? (await upgradeCommand(cluster)),
    lockedBy: holder && isAlive(holder, runtime.clock.now()) ? describeHolder(holder) : undefined,
  };
}

function masterStatus(
  { name, path, instance }: Master,
  kubernetes: KubernetesView | undefined,
  isAlone: boolean,
): MasterStatus {
  if (!kubernetes || instance?.status !== 'RUNNING') return { name, version: null, ready: false };
  const node = kubernetes.nodes.of(path);
  // A lone master need not register as a Node, but it has just answered.
  if (!node && isAlone) return { name, version: kubernetes.version, ready: true };
  return { name, version: kubeletVersion(node) ?? null, ready: isReady(node) };
}
