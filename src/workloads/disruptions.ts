import { groupBy, sum } from '../core/collections.ts';
import type { Workload } from '../kube/pods.ts';
import type { Node } from '../kube/types.ts';
import type { HealthRecord } from '../state/health.ts';
import { isDaemon, type Replica, type ReplicaIndex, titleOf } from './replicas.ts';

// Which workloads the drains of one run have moved, and how far each is from what it was. Nothing here waits.

/** How the run regards the node that a pod is on. */
export type NodeRole =
  /** The roll has put it in service. */
  | 'new'
  /** An earlier attempt made it, and this run replaces it, so what fails there is being repaired. */
  | 'abandoned'
  /** It is not Ready, as after a preemption. */
  | 'down'
  | 'other';

/** A workload that has fewer Ready replicas than it should. */
export interface Shortfall {
  workload: Workload;
  ready: number;
  expected: number;
  /** The pods that are there, and not Ready. */
  unready: Replica[];
  /** How many pods are not there at all. */
  absent: number;
}

export class Disruptions {
  /** Pods that a drain has decided to evict. The watch may still show them as Ready. */
  readonly evicted = new Set<string>();
  /** The VMs that are being worked on. One that is `holding` waits to evict a last replica. */
  readonly inWindow = new Map<string, 'moving' | 'holding'>();
  private readonly moved: HealthRecord['moved'];
  private readonly expected: HealthRecord['expected'];

  constructor(
    private readonly pods: ReplicaIndex,
    record: HealthRecord,
    private readonly roleOf: (node?: string) => NodeRole,
  ) {
    this.moved = record.moved;
    this.expected = record.expected;
  }

  /** Notes what a drain is about to move. A workload that is still recovering keeps its earlier count. */
  open(vm: string, node: Node): void {
    const leaving = this.pods.on(node).filter((pod) => this.#serves(pod) && !isDaemon(pod));
    const recovering = new Set(
      Object.values(this.moved).flatMap((all) => all.map(({ workload }) => titleOf(workload))),
    );
    const entries = new Map(this.moved[vm]?.map((entry) => [titleOf(entry.workload), entry]));
    for (const [title, here] of groupBy(leaving, ({ workload }) => titleOf(workload))) {
      const [{ workload }] = here as [Replica];
      const isDamaged = recovering.has(title) || this.pods.of(workload).some((pod) => this.#isSuspect(pod));
      const ready = Math.max(this.#ready(workload), isDamaged ? this.#expectedOf(workload) : 0);
      this.expected[title] = ready;
      entries.set(title, { workload, ready, pods: Math.max(here.length, entries.get(title)?.pods ?? 0) });
    }
    if (entries.size > 0) this.moved[vm] = [...entries.values()];
  }

  close(vm: string): void {
    delete this.moved[vm];
  }

  /** Its owner has scaled it down or deleted it, or it is no longer waited for. */
  lower(workload: Workload, replicas: number): void {
    const title = titleOf(workload);
    this.expected[title] = Math.min(replicas, this.#expectedOf(workload));
    for (const entry of Object.values(this.moved).flat())
      if (titleOf(entry.workload) === title) entry.ready = Math.min(entry.ready, replicas);
  }

  movedBy(vm: string): Workload[] {
    return this.moved[vm]?.map(({ workload }) => workload) ?? [];
  }

  /** VMs whose workloads nothing is waiting for: a run was stopped, or a drain was deferred. */
  unattended(): string[] {
    return Object.keys(this.moved).filter((vm) => !this.inWindow.has(vm));
  }

  /** The pods that other VMs in the window have moved may be missing, unless a replacement is seen to fail. */
  shortfall(workload: Workload, vm?: string): Shortfall | undefined {
    const title = titleOf(workload);
    const expected = this.#expectedOf(workload);
    const ready = this.#ready(workload);
    if (ready >= expected) return undefined;
    const present = this.#present(workload);
    const unready = present.filter((pod) => !pod.isReady && !this.#isExcused(pod));
    const absent = Math.max(0, expected - present.length);
    const missing = expected - present.length + unready.length;
    const others = [...this.inWindow.keys()].filter((other) => other !== vm);
    const allowed = unready.some(({ isFailing }) => isFailing)
      ? 0
      : sum(others, (other) => this.#podsMoved(other, title));
    return missing > allowed ? { workload, ready, expected, unready, absent } : undefined;
  }

  /** Pods on new nodes that are not Ready, of DaemonSets and of workloads that the run has left short. */
  suspects(): Replica[] {
    const unready = this.pods.unready().filter((pod) => this.#isSuspect(pod));
    return [...groupBy(unready, ({ workload }) => titleOf(workload)).values()].flatMap((pods) =>
      pods[0] && (isDaemon(pods[0]) || this.shortfall(pods[0].workload)) ? pods : [],
    );
  }

  /** Whether evicting it would leave a replicated workload with no Ready pod. A pod begun after `since` is starting. */
  isLastReplica(pod: Replica, since: number): boolean {
    const { workload } = pod;
    if (!this.#serves(pod) || workload.kind === 'Job' || this.#ready(workload) > 1) return false;
    const others = this.#present(workload).filter(({ isReady }) => !isReady);
    const beyondHelp = others.filter(({ node }) => this.roleOf(node) === 'abandoned');
    const isStarting = (other: Replica) =>
      other.upSince > since && !other.isFailing && !this.#isExcused(other);
    return this.#expectedOf(workload) - beyondHelp.length > 1 || others.some(isStarting);
  }

  /** The pods of these workloads that a drain has left with no node. */
  unschedulable(workloads: Workload[]): Replica[] {
    return workloads
      .filter((workload) => workload.kind !== 'Job' && this.#ready(workload) < this.#expectedOf(workload))
      .flatMap((workload) => this.#present(workload).filter(({ isUnschedulable }) => isUnschedulable));
  }

  /** Whether another VM that held this workload's pods is on its way back. */
  isReturning(workload: Workload, vm: string): boolean {
    return [...this.inWindow].some(
      ([other, state]) => other !== vm && state === 'moving' && this.#podsMoved(other, titleOf(workload)) > 0,
    );
  }

  #expectedOf(workload: Workload): number {
    return this.expected[titleOf(workload)] ?? 0;
  }

  #podsMoved(vm: string, title: string): number {
    return this.moved[vm]?.find(({ workload }) => titleOf(workload) === title)?.pods ?? 0;
  }

  #present(workload: Workload): Replica[] {
    return this.pods.of(workload).filter(({ uid }) => !this.evicted.has(uid));
  }

  #serves(pod: Replica): boolean {
    return pod.isReady && !this.evicted.has(pod.uid);
  }

  #ready(workload: Workload): number {
    return sum(this.pods.of(workload), (pod) => Number(this.#serves(pod)));
  }

  #isSuspect(pod: Replica): boolean {
    return !pod.isReady && this.roleOf(pod.node) === 'new';
  }

  /** A Job's pod may queue or start slowly, and serves nobody. */
  #isExcused({ node, workload, isFailing }: Replica): boolean {
    return ['down', 'abandoned'].includes(this.roleOf(node)) || (workload.kind === 'Job' && !isFailing);
  }
}
