import { budgetsOf, podsUnder } from './controllers/budgets.ts';
import { attachedTo } from './controllers/volumes.ts';
import { controllerOf, isFinished, isHealthy, isMirror, isReady, keyOf } from './model/facts.ts';
import type { Pod } from './model/objects.ts';
import type { World } from './world.ts';

export interface Report {
  /** Healthy pods taken down without an eviction, which left their budget short. */
  brokenBudgets: { budget: string; pod: string; cause: string }[];
  /** Pods that went without an eviction, or with their VM before they had stopped. */
  killedPods: string[];
  /** Evictions granted, by pod. */
  evictions: Record<string, number>;
  /** VMs shut down with volumes still attached. */
  attachedAtDeath: string[];
  /** VMs whose shutdown cost etcd its quorum. */
  quorumLost: string[];
  /** The most nodes that were cordoned, dead or not Ready at one time. Masters do not count. */
  peakUnavailable: number;
  leastAvailable: number;
}

/** What taking a node's VM away would hurt. Each time says since when that has been so. */
export interface Exposure {
  /** Pods that are running there and need an eviction, those still stopping included. */
  pods: { pod: string; since: number }[];
  readySince?: number;
  /** Both Ready and schedulable. */
  availableSince?: number;
}

type State = 'available' | 'unavailable' | 'absent';

const cleanSheet = (): Omit<Report, 'peakUnavailable' | 'leastAvailable'> => ({
  brokenBudgets: [],
  killedPods: [],
  evictions: {},
  attachedAtDeath: [],
  quorumLost: [],
});

function needsEviction(pod: Pod): boolean {
  return !isFinished(pod) && !isMirror(pod) && controllerOf(pod)?.kind !== 'DaemonSet';
}

/** The harm done to the cluster, as the cluster saw it. */
export class Ledger {
  private sheet = cleanSheet();
  private readonly states = new Map<string, State>();
  /** Since when each pod has had its node, and each live node has been up, Ready and available. */
  private readonly since = new Map<string, number>();
  private opening = new Map<string, State>();
  private timeline: [node: string, state: State][] = [];

  constructor(private readonly world: World) {
    world.store.nodes.onChange(({ object }) => this.observe(object.metadata.name));
    world.store.pods.onChange(({ type, object }) =>
      this.note(`bound ${object.metadata.uid}`, type !== 'DELETED' && object.spec.nodeName !== undefined),
    );
  }

  reset(): void {
    this.sheet = cleanSheet();
    this.opening = new Map(this.states);
    this.timeline = [];
  }

  report(): Report {
    return { ...structuredClone(this.sheet), ...this.availability() };
  }

  /** Nothing, where no kubelet is running. */
  exposure(nodeName: string): Exposure {
    const upSince = this.since.get(`up ${nodeName}`);
    if (upSince === undefined) return { pods: [] };
    const since = (pod: Pod) => Math.max(upSince, this.since.get(`bound ${pod.metadata.uid}`) ?? 0);
    return {
      pods: this.world.store
        .podsOn(nodeName)
        .filter(needsEviction)
        .map((pod) => ({ pod: keyOf(pod), since: since(pod) })),
      readySince: this.since.get(`ready ${nodeName}`),
      availableSince: this.since.get(`available ${nodeName}`),
    };
  }

  observe(nodeName: string): void {
    const node = this.world.store.nodes.get(nodeName);
    const kubelet = this.world.kubelets.get(nodeName);
    const former = this.states.get(nodeName);
    const isUp = kubelet !== undefined && node !== undefined;
    this.note(`up ${nodeName}`, isUp);
    this.note(`ready ${nodeName}`, isUp && isReady(node));
    this.note(`available ${nodeName}`, isUp && isReady(node) && !node.spec.unschedulable);
    if (kubelet?.isMaster || (!kubelet && former === 'absent')) return;
    if (kubelet && node && isReady(node) && !node.spec.unschedulable) this.enter(nodeName, 'available');
    // A new node that is still starting has taken nothing away.
    else if (former) this.enter(nodeName, 'unavailable');
  }

  recordAbsence(nodeName: string): void {
    if (this.states.has(nodeName)) this.enter(nodeName, 'absent');
  }

  recordEviction(pod: Pod): void {
    this.sheet.evictions[keyOf(pod)] = (this.sheet.evictions[keyOf(pod)] ?? 0) + 1;
  }

  recordDeletion(pod: Pod): void {
    if (this.isAlive(pod)) this.recordKilling([pod], 'it was deleted');
  }

  recordShutdown(vm: string, nodeName: string): void {
    const { store } = this.world;
    this.recordKilling(store.podsOn(nodeName), `${vm} was taken down under it`);
    if (attachedTo(store.nodes.get(nodeName)).length > 0) this.sheet.attachedAtDeath.push(vm);
  }

  recordQuorumLoss(vm: string): void {
    this.sheet.quorumLost.push(vm);
  }

  private note(fact: string, holds: boolean): void {
    if (!holds) this.since.delete(fact);
    else if (!this.since.has(fact)) this.since.set(fact, this.world.store.now());
  }

  private isAlive(pod: Pod): boolean {
    return this.world.kubelets.has(pod.spec.nodeName ?? '');
  }

  private recordKilling(pods: Pod[], cause: string): void {
    const survives = (pod: Pod) => isHealthy(pod) && this.isAlive(pod) && !pods.includes(pod);
    for (const pod of pods.filter(needsEviction)) {
      this.sheet.killedPods.push(keyOf(pod));
      for (const budget of isHealthy(pod) ? budgetsOf(this.world, pod) : []) {
        if (podsUnder(this.world, budget).filter(survives).length < budget.status.desiredHealthy)
          this.sheet.brokenBudgets.push({ budget: keyOf(budget), pod: keyOf(pod), cause });
      }
    }
  }

  private enter(nodeName: string, state: State): void {
    if (this.states.get(nodeName) === state) return;
    this.states.set(nodeName, state);
    this.timeline.push([nodeName, state]);
  }

  /** Only hindsight tells a VM being recreated, which is unavailable, from one that has left for good. */
  private availability() {
    const sets = { available: new Set<string>(), unavailable: new Set<string>(), absent: new Set<string>() };
    for (const [node, state] of this.opening) sets[state].add(node);
    const lastMention = new Map(this.timeline.map(([node], position) => [node, position]));
    const extremes = { peakUnavailable: sets.unavailable.size, leastAvailable: sets.available.size };
    for (const [position, [node, state]] of this.timeline.entries()) {
      for (const set of Object.values(sets)) set.delete(node);
      sets[state === 'absent' && lastMention.get(node) !== position ? 'unavailable' : state].add(node);
      extremes.peakUnavailable = Math.max(extremes.peakUnavailable, sets.unavailable.size);
      extremes.leastAvailable = Math.min(extremes.leastAvailable, sets.available.size);
    }
    return extremes;
  }
}
