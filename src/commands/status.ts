import { type Cluster, observe } from '../cluster/cluster.ts';
import type { KubernetesView } from '../cluster/kubernetes.ts';
import { located, type Master } from '../cluster/masters.ts';
import { unfinishedRoll, unfinishedRuns, upgradeCommand, waysOn } from '../cluster/unfinished.ts';
import type { SpecOptions } from '../config/spec.ts';
import { byName, uniqueBy, when } from '../core/collections.ts';
import { orFailure, unless } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { report, warn } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { nameOf } from '../gce/paths.ts';
import { hasApi } from '../kube/nodes.ts';
import { isReady, kubeletVersion } from '../kube/types.ts';
import { upkeepWarnings } from '../masters/upkeep.ts';
import { isOpen, observeNodes } from '../nodes/snapshot.ts';
import { runsVersion } from '../release/version.ts';
import { asFlags } from '../run/flags.ts';
import { openCluster } from '../run/open.ts';
import { Presence } from '../run/presence.ts';
import type { Session } from '../session/session.ts';
import { readDocument } from '../state/document.ts';
import { lastChange, type PastRun, readHistory, runOf } from '../state/history.ts';
import { describeHolder, type Holder, isAlive, LOCK } from '../state/lock.ts';
import { describeRun, type Run } from './history.ts';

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
  /** Where the holder keeps its state, if that is another `--state`. */
  lockedIn?: string;
  /** The run that is at work, or else the last one that changed the cluster. */
  lastRun?: Run;
  /** An overdue backup, or a certificate that is near its end. */
  warnings: Finding[];
}

export type StatusOptions = Pick<SpecOptions, 'config' | 'state' | 'context'>;

export async function status(options: StatusOptions, runtime: Runtime): Promise<Status> {
  const session = await openCluster('status', options, runtime);
  const cluster = observe(session);
  const vms = await cluster.masterVms();
  const [saved, [stopped], holder, last] = await Promise.all([
    cluster.masters(),
    unfinishedRuns(cluster),
    liveHolder(session, cluster),
    lastRun(cluster),
  ]);
  // With a reason for the API to be down, there is still Compute Engine's side to show.
  const mayBeDown = stopped || holder || (vms.length > 0 && !vms.some((vm) => vm.status === 'RUNNING'));
  const snapshot = mayBeDown && !(await hasApi(cluster.kube)) ? undefined : await observeNodes(cluster);
  const groups = await cluster.groups().then(cluster.existingGroups);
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
  const command =
    run?.command ??
    (await upgradeCommand(cluster)) ??
    (unfinished.length > 0 ? 'kuberoll upgrade -N' : await rerunOf(cluster, [...masters, ...nodes], last));
  const warnings = await upkeepWarnings(cluster, snapshot !== undefined);
  report(runtime, warnings);
  const resume = command && exactly(command, options, last);
  return {
    masters,
    nodes,
    unfinished,
    stopped:
      stopped &&
      `${stopped.what} is unfinished. ${waysOn({ ...stopped, command: resume ?? stopped.command })}`,
    resume,
    lockedBy: holder && describeHolder(holder),
    lockedIn: holder?.state,
    lastRun: holder?.state ? describeRun(runOf(holder)) : last && describeRun(last),
    warnings,
  };
}

async function liveHolder(session: Session, cluster: Cluster): Promise<Holder | undefined> {
  const { content: holder } = await readDocument(cluster.store, LOCK);
  if (holder && isAlive(holder, cluster.clock.now())) return holder;
  return (await Presence.of(session, cluster, { usesKubernetes: true })).otherRun();
}

async function lastRun(cluster: Cluster): Promise<PastRun | undefined> {
  const runs = await orFailure(readHistory(cluster.store, cluster.clock.now()));
  if (Array.isArray(runs)) return runs.find(({ outcome }) => outcome === 'running') ?? lastChange(runs);
  warn(cluster, 'history', runs, runs.remedy ?? 'Try again.');
  return undefined;
}

/** For a run that stopped where no roll is on record: in making the cluster, or between two steps. */
async function rerunOf(
  cluster: Cluster,
  machines: MasterStatus[],
  run?: PastRun,
): Promise<string | undefined> {
  if ((await unless(['bad-state'], cluster.stored()))?.content?.phase === 'creating')
    return run?.resume ?? 'kuberoll up';
  const isShort = machines.some(
    ({ version }) => version && run?.version && !runsVersion(version, run.version),
  );
  return isShort && run?.outcome !== 'done' ? run?.resume : undefined;
}

/** With the stopped run's pace and waivers, and with the flags by which this user found the cluster. */
function exactly(command: string, options: StatusOptions, last?: PastRun): string {
  const isSame = last && last.outcome !== 'done' && `${command} `.startsWith(`kuberoll ${last.command} `);
  const whole = isSame
    ? [(last.plan && last.resume) || command, ...when(last.flags, last.flags)].join(' ')
    : command;
  // `down` takes no context, and `up` would write over the one that it is given.
  const place = ['config', 'state', ...when(!/^kuberoll (up|down)$/.test(command), 'context')];
  const lacking = place.filter((name) => !whole.includes(` --${name} `));
  return [whole, ...asFlags(options, lacking)].join(' ');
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
