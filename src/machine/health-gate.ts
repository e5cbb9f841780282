import pMap from 'p-map';
import { when } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import { failure, hasCode, unless } from '../core/errors.ts';
import { narrator, warn } from '../core/report.ts';
import { Pending, type Wait, waitFor } from '../core/wait.ts';
import { counted, listed } from '../core/words.ts';
import type { NodeWatch } from '../kube/node-watch.ts';
import { PODS, type Workload } from '../kube/pods.ts';
import { isReady, type Node, type Pod } from '../kube/types.ts';
import { Watch } from '../kube/watch.ts';
import { howToWaive, type Reader, type Session } from '../session/session.ts';
import type { HealthRecord } from '../state/health.ts';
import { Controllers } from '../workloads/controllers.ts';
import { type Daemon, DaemonIndex, type DaemonSet, summariseDaemon } from '../workloads/daemons.ts';
import { Disruptions, type NodeRole, type Shortfall } from '../workloads/disruptions.ts';
import { judgedAt, type Replica, ReplicaIndex, summariseReplica, titleOf } from '../workloads/replicas.ts';

const WORKLOAD_HEALTH = 'workload-health';

const DAEMON_SETS = ['/apis/apps/v1/daemonsets', '/apis/extensions/v1beta1/daemonsets'];
/** A controller gets this long to make a missing pod before it is asked whether it still wants one. */
const FIRST_ASK = SECOND;
const ASK_INTERVAL = 5 * SECOND;
/** The same, for a controller that does not say how many it wants. */
const SILENT_CONTROLLER = 30 * SECOND;

const MOST_SHOWN = 5;

export const isGateOn = ({ spec }: Reader) => !spec.upgrade.waive.includes(WORKLOAD_HEALTH);

export interface GateOptions {
  nodes: NodeWatch;
  record: HealthRecord;
  /** Asked of Ready Nodes only. */
  roleOf: (node: Node) => NodeRole;
  /** For a recovery, which warns of what stays unhealthy, and goes on. */
  isLenient: boolean;
}

/** What is not as it should be. The gate waits until there is none. */
export interface Trouble {
  workload: Pick<Workload, 'kind' | 'id'>;
  /** A clause, such as `has 2 of 3 Ready replicas`. */
  state: string;
  pods: Replica[];
  /** Stops waiting for it. */
  giveUp(): void;
}

/** Watches the cluster's pods, and waits for what the run has disturbed to be Ready again. */
export class HealthGate {
  readonly disruptions: Disruptions;
  /** The titles of the workloads that a lenient gate has stopped waiting for. */
  readonly givenUp = new Set<string>();
  readonly #controllers: Controllers;
  /** By title, for workloads that lack pods. */
  readonly #lacking = new Map<string, { since: number; askedAt: number; reason?: string }>();
  /** The titles of the workloads that have long had a pod that is not Ready, such as a standby. */
  readonly #neverAllReady: Set<string>;

  private constructor(
    private readonly run: Session,
    readonly options: GateOptions,
    private readonly podWatch: Watch<Pod, Replica, ReplicaIndex>,
    private readonly daemonWatch?: Watch<DaemonSet, Daemon, DaemonIndex>,
  ) {
    this.#controllers = new Controllers(run.kube);
    const lasting = podWatch.items
      .unready()
      .filter(({ upSince }) => upSince && upSince <= this.#startingSince());
    this.#neverAllReady = new Set(lasting.map(({ workload }) => titleOf(workload)));
    this.disruptions = new Disruptions(podWatch.items, options.record, (name) => {
      if (name === undefined) return 'other';
      const node = options.nodes.nodes.named(name);
      return node && isReady(node) ? options.roleOf(node) : 'down';
    });
  }

  /** Its watches last until the run's signal aborts. */
  static async open(run: Session, options: GateOptions): Promise<HealthGate> {
    const isWaived = (id: string) => run.spec.upgrade.waive.includes(`${WORKLOAD_HEALTH}=${id}`);
    const slim = (pod: Pod) => {
      const replica = judgedAt(run.clock.now(), summariseReplica(pod));
      return isWaived(replica.workload.id) ? { ...replica, isOver: true } : replica;
    };
    const pods = new Watch(run.connection, run, { path: PODS, slim, index: new ReplicaIndex() });
    const [daemons] = await Promise.all([watchDaemonSets(run, isWaived), pods.catchUp()]);
    const gate = new HealthGate(run, options, pods, daemons);
    // A stopped run may have left it on record.
    for (const { workload } of Object.values(options.record.moved).flat())
      if (isWaived(workload.id)) gate.disruptions.lower(workload, 0);
    return gate;
  }

  get pods(): ReplicaIndex {
    return this.podWatch.items;
  }

  /** Empty for a user who may not list DaemonSets. Only the pods that exist are then waited for. */
  get daemons(): DaemonIndex {
    return this.daemonWatch?.items ?? new DaemonIndex();
  }

  /** `afresh` lists everything again, for a verdict at a deadline. */
  async look(afresh = false): Promise<void> {
    const watches = [this.podWatch, this.daemonWatch ?? [], this.options.nodes].flat();
    await Promise.all(watches.map((watch) => (afresh ? watch.catchUp() : watch.current())));
    for (const pod of this.pods.unready())
      if (pod.steadyAt) this.pods.put(judgedAt(this.run.clock.now(), pod));
  }

  isLastReplica(pod: Replica): boolean {
    const hasStandby = this.#neverAllReady.has(titleOf(pod.workload));
    return this.disruptions.isLastReplica(pod, hasStandby ? Infinity : this.#startingSince());
  }

  /** A pod that has not been Ready for the health timeout is no longer taken to be starting. */
  #startingSince(): number {
    return this.run.clock.now() - this.run.spec.upgrade.healthTimeout;
  }

  /** Those of these workloads that are short of Ready replicas, as judged for `vm`. */
  async shortOf(run: Session, workloads: Workload[], vm?: string, afresh = false): Promise<Trouble[]> {
    const { disruptions } = this;
    const troubles = await pMap(workloads, async (workload) => {
      await this.#askController(run, workload, disruptions.shortfall(workload, vm), afresh);
      const shortfall = disruptions.shortfall(workload, vm);
      if (!shortfall) return [];
      const { ready, expected, unready } = shortfall;
      const reason = this.#lacking.get(titleOf(workload))?.reason;
      const state = `has ${ready} of ${counted(expected, 'Ready replica')}${reason ? ` (${reason})` : ''}`;
      return [{ workload, state, pods: unready, giveUp: () => disruptions.lower(workload, ready) }];
    });
    return troubles.flat();
  }

  /** Waits for `find` to find nothing. `what` completes "Waited 10m for …". */
  async awaitNone(
    run: Session,
    subject: string,
    what: string,
    find: (afresh: boolean) => Trouble[] | Promise<Trouble[]>,
  ): Promise<void> {
    const wait: Wait = {
      what,
      timeoutMs: run.spec.upgrade.healthTimeout,
      intervalMs: 50,
      code: 'workload-unhealthy',
      remedy: remedyOf(run),
      onPending: narrator(run, subject),
    };
    let troubles: Trouble[] = [];
    try {
      await waitFor(run, wait, async (isLast) => {
        await this.look(isLast);
        troubles = await find(isLast);
        if (troubles.length === 0) return undefined;
        return new Pending(describe(isLast ? await this.#withEvents(troubles) : troubles));
      });
    } catch (error) {
      if (!this.options.isLenient || !hasCode(error, 'workload-unhealthy')) throw error;
      warn(run, 'workload-unhealthy', error, 'The run goes on, and does not wait for that again.');
      for (const trouble of troubles) {
        trouble.giveUp();
        this.givenUp.add(titleOf(trouble.workload));
      }
    }
  }

  /** A pod that is missing may not be wanted any more. */
  async #askController(
    { clock, spec }: Session,
    workload: Workload,
    shortfall: Shortfall | undefined,
    afresh: boolean,
  ) {
    const title = titleOf(workload);
    if (!shortfall?.absent) return void this.#lacking.delete(title);
    const lacking = this.#lacking.get(title) ?? { since: clock.now(), askedAt: -Infinity };
    this.#lacking.set(title, lacking);
    const waited = clock.now() - lacking.since;
    if (!afresh && (waited < FIRST_ASK || clock.now() - lacking.askedAt < ASK_INTERVAL)) return;
    lacking.askedAt = clock.now();
    const isJob = workload.kind === 'Job';
    const { replicas, reason } = isJob ? {} : await this.#controllers.wishOf(workload);
    lacking.reason = reason;
    if (replicas !== undefined) this.disruptions.lower(workload, replicas);
    else if (isJob || afresh || waited >= Math.min(SILENT_CONTROLLER, spec.upgrade.healthTimeout / 2))
      this.disruptions.lower(workload, shortfall.expected - shortfall.absent);
  }

  /** Adds the last Warning Event of what has no better reason. */
  #withEvents(troubles: Trouble[]): Promise<Trouble[]> {
    return pMap(troubles, async (trouble, at) => {
      const [pod, ...others] = trouble.pods;
      if (at >= MOST_SHOWN || pod?.isFailing || pod?.isUnschedulable) return trouble;
      const warning = await this.#controllers.lastWarning(pod?.id ?? trouble.workload.id);
      if (!warning) return trouble;
      return pod
        ? { ...trouble, pods: [{ ...pod, reason: warning }, ...others] }
        : { ...trouble, state: `${trouble.state} (${warning})` };
    });
  }
}

async function watchDaemonSets(run: Session, isWaived: (id: string) => boolean) {
  const slim = (set: DaemonSet): Daemon => {
    const daemon = summariseDaemon(set);
    return isWaived(daemon.id) ? { id: daemon.id } : daemon;
  };
  for (const path of DAEMON_SETS) {
    const watch = new Watch(run.connection, run, { path, slim, index: new DaemonIndex() });
    const listing = watch.catchUp().then(() => watch);
    if (await unless(['not-found', 'kube-forbidden'], listing)) return watch;
  }
  return undefined;
}

export const unhealthy = (run: Reader, trouble: Omit<Trouble, 'giveUp'>) =>
  failure('workload-unhealthy', `${describe([trouble])}.`, remedyOf(run));

function remedyOf({ command }: Reader): string {
  const back = command.startsWith('upgrade') ? '`kuberoll rollback` goes back; or fix' : 'Fix';
  const waiver = howToWaive(command, `${WORKLOAD_HEALTH}=NAMESPACE/NAME`);
  return `No further node was drained. ${back} the cause, and run the same command again. To stop waiting for one workload: ${waiver}.`;
}

function describe(troubles: Omit<Trouble, 'giveUp'>[]): string {
  const ofPod = ({ id, node, reason = 'not Ready' }: Replica) =>
    `pod ${id}${node ? ` on ${node}` : ''} (${reason})`;
  const clauses = troubles.map(({ workload, state, pods }) => {
    const which = pods.length > 0 ? `: ${listed(pods.map(ofPod), 3)}` : '';
    return `${titleOf(workload)} ${state}${which}`;
  });
  const more = clauses.length - MOST_SHOWN;
  return [...clauses.slice(0, MOST_SHOWN), ...when(more > 0, `and ${counted(more, 'more workload')}`)].join(
    '; ',
  );
}
