import { isCordonedByOperator } from '../kube/annotations.ts';
import { isFinished, type Workload } from '../kube/pods.ts';
import { selects } from '../kube/selectors.ts';
import type { Node } from '../kube/types.ts';
import type { Budget } from './budgets.ts';
import type { Host } from './host.ts';
import type { PlannedPod } from './placement.ts';
import { Scheduler } from './scheduler.ts';
import { isTiedToDisk, volumesOf, type Workloads } from './workloads.ts';

/** By how many places a new pod may be ahead of or behind its turn. */
const JITTER = 3;

/** A cluster whose nodes can be drained: the scheduler, the controllers that make pods again, and the eviction API. */
export class Simulation {
  readonly scheduler: Scheduler;
  /** Each pod that has no node, and how many hosts there were when it was last tried. An evicted pod stands for its replacement. */
  readonly pending = new Map<PlannedPod, number>();
  readonly evicted = new Set<PlannedPod>();
  readonly #hosts = new Map<string, Host>();
  readonly #running = new Map<Workload | undefined, number>();
  readonly #budgetOf = new Map<PlannedPod, Budget>();
  /** How many more evictions each PodDisruptionBudget allows. */
  readonly #allowed = new Map<Budget | undefined, number>();

  constructor(
    nodes: Node[],
    private readonly workloads: Workloads,
    budgets: Budget[],
    private readonly random: () => number,
  ) {
    this.scheduler = new Scheduler(workloads, random);
    for (const node of nodes) {
      const { name } = node.metadata;
      const spec = { ...node.spec, unschedulable: isCordonedByOperator(node) };
      this.#hosts.set(name, this.scheduler.add({ ...node, spec }, workloads.podsOn.get(name) ?? []));
    }
    for (const budget of budgets) {
      this.#allowed.set(budget, budget.allowed);
      for (const pod of budget.pods) this.#budgetOf.set(pod, budget);
    }
    for (const pod of workloads.pods.filter(
      (each) => !each.stays && !each.terminating && !isFinished(each),
    )) {
      this.#running.set(pod.workload, this.running(pod.workload) + 1);
      if (pod.node) continue;
      // What keeps these Pending is not a lack of capacity, so they would not take any.
      if (pod.isQueued || volumesOf(workloads, pod).length < pod.claims.length) this.#count(pod, -1);
      else this.#displace(pod);
    }
  }

  hostOf({ metadata }: Node): Host | undefined {
    return this.#hosts.get(metadata.name);
  }

  /** Adds a Node, with the DaemonSet and static pods of the one that it resembles. */
  join(node: Node, like: Node): void {
    const daemons = (this.workloads.podsOn.get(like.metadata.name) ?? []).filter(
      ({ stays, placement }) =>
        stays && selects({ matchLabels: placement.nodeSelector }, node.metadata.labels),
    );
    this.#hosts.set(
      node.metadata.name,
      this.scheduler.add(
        node,
        daemons.map((pod) => ({ ...pod })),
      ),
    );
  }

  running(workload?: Workload): number {
    return this.#running.get(workload) ?? 0;
  }

  /** Evicts the pod, or answers with the PodDisruptionBudget that forbids it. */
  evict(pod: PlannedPod): Budget | undefined {
    const budget = this.#budgetOf.get(pod);
    if ((this.#allowed.get(budget) ?? 1) <= 0) return budget;
    this.scheduler.unbind(pod);
    this.evicted.add(pod);
    // Whether such a pod can come back is for the `local-volumes` check to say.
    if (!isTiedToDisk(pod, this.workloads)) this.#displace(pod);
    return undefined;
  }

  /** Lets every eviction through from now on. */
  lift(budget: Budget): void {
    this.#allowed.set(budget, Infinity);
  }

  /** Places what it can of the pending pods, and says whether there was any. They queue in about the order of their evictions. */
  schedule(): boolean {
    const { scheduler, pending } = this;
    // One that was Pending before the roll may be anywhere in the queue, and take an evicted pod's place.
    const queue = [...pending].map(([pod, since], at) => ({
      pod,
      since,
      turn: pod.node ? at + JITTER * this.random() : (pending.size + JITTER) * this.random(),
    }));
    let hasPlaced = false;
    for (const { pod, since } of queue.sort((a, b) => b.pod.priority - a.pod.priority || a.turn - b.turn)) {
      const free = scheduler.find(pod, since);
      const { host, victims = [] } = free ? { host: free } : (scheduler.preempt(pod, since) ?? {});
      pending.set(pod, scheduler.hosts.length);
      if (!host) continue;
      pending.delete(pod);
      scheduler.bind(pod, host);
      this.#count(pod, 1);
      for (const victim of victims) this.#displace(victim);
      hasPlaced = true;
    }
    return hasPlaced;
  }

  #displace(pod: PlannedPod): void {
    this.#count(pod, -1);
    if (pod.workload || !pod.node) this.pending.set(pod, 0);
  }

  #count(pod: PlannedPod, change: 1 | -1): void {
    this.#running.set(pod.workload, this.running(pod.workload) + change);
    const budget = this.#budgetOf.get(pod);
    if (budget) this.#allowed.set(budget, (this.#allowed.get(budget) ?? 0) + change);
  }
}
