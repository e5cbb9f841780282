import { by, sum, uniqueBy } from '../../core/collections.ts';
import { Canaries } from '../../nodes/canary.ts';
import { type Move, nextJoin, nextMove } from '../../nodes/window.ts';
import type { Workload } from '../../kube/pods.ts';
import type { Budget } from '../../workloads/budgets.ts';
import type { Host } from '../../workloads/host.ts';
import type { PlannedPod } from '../../workloads/placement.ts';
import type { Simulation } from '../../workloads/simulation.ts';
import type { Route, RouteStage } from './route.ts';
import { WalkedGroup } from './walked-group.ts';

/** A drain that a PodDisruptionBudget never lets end, or a pod that the health gate waits for in vain. */
export interface Stuck {
  node: string;
  budget?: Budget;
  /** The pod that has no node, and why. */
  pod?: PlannedPod;
  reason?: string;
}

export interface Outcome {
  stuck: Stuck[];
  /** Evicted pods that did not find a node at once, one for each workload. */
  delayed: { pod: PlannedPod; reason: string }[];
  /** All their workloads, where `delayed` has only the first few. */
  waited: Set<Workload | undefined>;
}

/** Each unschedulable pod costs a look at every node, so a search ends once the point is made. */
export const MOST_REPORTED = 20;
/** A VM may come up before so many that were started earlier. */
const OVERTAKES = 2;

/** One move of the window. */
interface Task {
  kind: 'join' | 'replace' | 'retire' | 'drain';
  group: WalkedGroup;
  vm: string;
  stage: 'draining' | 'booting' | 'gated';
  isCanary: boolean;
  /** The workloads that its drain moved, and how many pods of each. */
  moved: Map<Workload, number>;
  blockers: Budget[];
  /** It is waiting to evict a last replica, or has found that no other will come. */
  lastReplica?: 'held' | 'released';
}

/**
 * Plays a roll through on a simulated cluster, with the window that the real one uses. Evicting and scheduling
 * take no time, and VMs come up one by one.
 */
export class Walk {
  readonly #outcome: Outcome = { stuck: [], delayed: [], waited: new Set() };
  readonly #proven = new Set<string>();
  readonly #tasks: Task[] = [];
  /** How many pods each workload had running before it was moved. */
  readonly #expected = new Map<Workload | undefined, number>();
  /** The walk goes on past these, to find what else is wrong. */
  readonly #stranded = new Set<Workload>();

  constructor(
    private readonly route: Route,
    private readonly cluster: Simulation,
    private readonly random: () => number,
  ) {}

  run(): Outcome {
    const { stages, downElsewhere } = this.route;
    for (const node of stages.flatMap(({ groups }) => groups).flatMap(({ outdated }) => outdated)) {
      const host = this.cluster.hostOf(node);
      if (host) host.isAvoided = true;
    }
    for (const stage of stages) {
      const canaries = new Canaries();
      const groups = stage.groups.map((group) => new WalkedGroup(group, stage.limits, canaries));
      if (stage.isBlueGreen) this.#shiftToNewSet(groups, stage);
      for (const group of groups) group.orderQueue();
      this.#play(() => nextMove(groups, stage.limits, this.#proven, downElsewhere));
    }
    return this.#outcome;
  }

  /** Boots a whole new set, and drains the old one. That leaves an ordinary roll, of nodes that are empty. */
  #shiftToNewSet(groups: WalkedGroup[], { limits }: RouteStage): void {
    const old = groups.map((group) => ({ group, vms: [...group.queue] }));
    for (const { group, vms } of old)
      group.surge(vms.filter((vm) => !group.isKept(vm)).length - group.surgeVms, this.random);
    this.#play(() => (this.#tasks.length > 0 ? undefined : nextJoin(groups)));
    for (const { group, vms } of old) for (const vm of vms) this.#cordon(group, vm);
    this.#play(() => {
      const group = groups.find(({ queue, awaitsCanary }) => queue.length > 0 && !awaitsCanary);
      const isFull = this.#tasks.length >= limits.maxSurge + limits.maxUnavailable;
      return group && !isFull ? { kind: 'drain', group, vm: group.queue[0] ?? '' } : undefined;
    });
    for (const { group, vms } of old) group.queue.splice(0, Infinity, ...vms);
  }

  #play(next: () => Move<WalkedGroup> | undefined): void {
    while (this.#outcome.stuck.length < MOST_REPORTED) {
      for (let move = next(); move; move = next()) this.#start(move);
      if (this.#tasks.length === 0) return;
      this.#drain();
      const hasMoved = this.#passCanary() || this.#passGate() || this.#boot() || this.#releaseLastReplicas();
      if (!hasMoved) this.#noteDeadlock();
    }
  }

  #start(move: Move<WalkedGroup>): void {
    const { group } = move;
    if (move.kind === 'surge') {
      group.surge(move.count, this.random);
      return group.orderQueue();
    }
    const { kind, vm } =
      move.kind === 'removeSurge' ? ({ kind: 'retire', vm: group.surgeVmToRemove() } as const) : move;
    for (const list of [group.arriving, group.queue]) if (list.includes(vm)) list.splice(list.indexOf(vm), 1);
    const isCanary = kind !== 'join' && !group.out.delete(vm) && group.canaries.claim(group.template);
    group.busy++;
    if (kind === 'retire') group.retiring++;
    const moved = new Map<Workload, number>();
    this.#tasks.push({
      kind,
      group,
      vm,
      stage: kind === 'join' ? 'booting' : 'draining',
      isCanary,
      moved,
      blockers: [],
    });
    for (const { workload, stays, priority } of this.#cordon(group, vm)?.pods ?? []) {
      // The health gate waits neither for a Job nor for a placeholder.
      if (!workload || stays || workload.kind === 'Job' || priority < 0) continue;
      moved.set(workload, (moved.get(workload) ?? 0) + 1);
      this.#expected.set(
        workload,
        Math.max(this.#expected.get(workload) ?? 0, this.cluster.running(workload)),
      );
    }
  }

  #hostOf(group: WalkedGroup, vm: string): Host | undefined {
    const node = group.nodes.get(vm);
    return node && this.cluster.hostOf(node);
  }

  #cordon(group: WalkedGroup, vm: string): Host | undefined {
    const host = this.#hostOf(group, vm);
    if (host) host.isOpen = false;
    return host;
  }

  /** Evicts and schedules for as long as either makes way for the other. */
  #drain(): void {
    const { cluster } = this;
    const { delayed, waited } = this.#outcome;
    do {
      for (const task of this.#tasks) if (task.stage === 'draining') this.#evictFrom(task);
    } while (cluster.schedule());
    for (const pod of cluster.pending.keys()) {
      // A placeholder is there to be left Pending.
      if (!cluster.evicted.has(pod) || pod.priority < 0 || waited.has(pod.workload)) continue;
      if (waited.add(pod.workload).size <= MOST_REPORTED)
        delayed.push({ pod, reason: cluster.scheduler.explain(pod) });
    }
  }

  #evictFrom(task: Task): void {
    const isReleased = task.lastReplica === 'released';
    const isLast = ({ workload }: PlannedPod) =>
      this.cluster.running(workload) === 1 && (this.#expected.get(workload) ?? 0) > 1;
    task.blockers = [];
    if (!isReleased) task.lastReplica = undefined;
    for (const pod of [...(this.#hostOf(task.group, task.vm)?.pods ?? [])].sort(by(({ id }) => id))) {
      if (pod.stays) continue;
      if (!isReleased && isLast(pod)) {
        task.lastReplica = 'held';
        continue;
      }
      const blocker = this.cluster.evict(pod);
      if (blocker) task.blockers.push(blocker);
    }
    if (task.blockers.length === 0 && task.lastReplica !== 'held')
      task.stage = task.kind === 'drain' ? 'gated' : 'booting';
  }

  #releaseLastReplicas(): boolean {
    const task = this.#tasks.find(({ lastReplica }) => lastReplica === 'held');
    if (task) task.lastReplica = 'released';
    return task !== undefined;
  }

  /** Beside a surge VM, a canary has passed as soon as its pods run. */
  #passCanary(): boolean {
    const isTried = (task: Task) => task.stage === 'booting' && task.group.surgeVms > 0;
    const task = this.#tasks.find((each) => each.isCanary && isTried(each) && this.#short(each).length === 0);
    if (!task) return false;
    task.isCanary = false;
    task.group.canaries.pass(task.group.template);
    return true;
  }

  /** One VM comes up, or is deleted. */
  #boot(): boolean {
    const due = this.#tasks.filter(({ stage }) => stage === 'booting');
    const task = due[Math.floor(this.random() * Math.min(due.length, OVERTAKES + 1))];
    if (!task) return false;
    const { kind, group, vm } = task;
    const [node, host] = [group.nodes.get(vm), this.#hostOf(group, vm)];
    const like = group.models.get(vm) ?? node;
    task.stage = 'gated';
    if (host) this.cluster.scheduler.remove(host);
    const fresh = kind === 'replace' && node ? group.route.newNodes?.recreated(node) : node;
    if (kind === 'retire') group.nodes.delete(vm);
    else if (fresh && like) this.cluster.join(fresh, like);
    return true;
  }

  /** The workloads of a task that lack more pods than the other tasks have moved. */
  #short(task: Task): Workload[] {
    return [...task.moved.keys()].filter((workload) => {
      const missing = (this.#expected.get(workload) ?? 0) - this.cluster.running(workload);
      const ofOthers = () =>
        sum(this.#tasks, (other) => (other === task ? 0 : (other.moved.get(workload) ?? 0)));
      return missing > 0 && missing > ofOthers() && !this.#stranded.has(workload);
    });
  }

  #passGate(): boolean {
    const task = this.#tasks.find((each) => each.stage === 'gated' && this.#short(each).length === 0);
    if (!task) return false;
    const { kind, group, isCanary } = task;
    this.#tasks.splice(this.#tasks.indexOf(task), 1);
    group.busy--;
    if (isCanary) group.canaries.pass(group.template);
    if (kind !== 'retire') this.#proven.add(group.template);
    else [group.retiring, group.surgeVms] = [group.retiring - 1, group.surgeVms - 1];
    return true;
  }

  /** Nothing can move. Notes why, and lets it through. */
  #noteDeadlock(): void {
    const { cluster } = this;
    const note = (stuck: Stuck, isCause: (pod: PlannedPod) => boolean) => {
      const pod = [...cluster.pending.keys()].find(isCause);
      if (pod || stuck.budget)
        this.#outcome.stuck.push({ ...stuck, pod, reason: pod && cluster.scheduler.explain(pod) });
    };
    const blocked = this.#tasks.flatMap(({ vm, blockers }) =>
      blockers.map((budget) => ({ node: vm, budget })),
    );
    for (const { node, budget } of uniqueBy(blocked, (each) => each.budget)) {
      note({ node, budget }, (pod) => budget.pods.includes(pod));
      cluster.lift(budget);
    }
    for (const task of this.#tasks.filter(({ stage }) => stage === 'gated')) {
      for (const workload of this.#short(task)) {
        note({ node: task.vm }, (pod) => pod.workload === workload);
        this.#stranded.add(workload);
      }
    }
  }
}
