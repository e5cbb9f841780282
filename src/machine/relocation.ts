import { MINUTE, SECOND } from '../core/duration.ts';
import { warn } from '../core/report.ts';
import { listed } from '../core/words.ts';
import { NodeWatch } from '../kube/node-watch.ts';
import type { PodSummary, Workload } from '../kube/pods.ts';
import type { Node } from '../kube/types.ts';
import { type Session, until } from '../session/session.ts';
import { newHealthRecord } from '../state/health.ts';
import type { Disruptions } from '../workloads/disruptions.ts';
import { titleOf } from '../workloads/replicas.ts';
import { HealthGate, type Trouble } from './health-gate.ts';

/** The scheduler tries a pod again at least this often. */
const SCHEDULER_BACKOFF = 10 * SECOND;
const SLOW_START = 2 * MINUTE;

/** The workloads that one VM's drain moves, from the cordon until they are Ready again. */
export class Relocation {
  /** The titles of the workloads whose last replica may go: no other can be waited for. */
  readonly #released = new Set<string>();
  readonly #disruptions: Disruptions;

  constructor(
    private readonly gate: HealthGate,
    private readonly vm: string,
    /** The VM's capacity is not coming back, so a pod that is unschedulable now would stay so. */
    private readonly isForGood: boolean,
  ) {
    this.#disruptions = gate.disruptions;
    this.#disruptions.inWindow.set(vm, 'moving');
  }

  /** For a drain that is no part of a node roll. It has a gate of its own for as long as `work` takes. */
  static async alone(
    run: Session,
    vm: string,
    isLenient: boolean,
    work: (relocation: Relocation) => Promise<void>,
  ) {
    const ended = new AbortController();
    const watching = until(run, ended.signal);
    try {
      const nodes = await NodeWatch.start(run.connection, watching);
      const gate = await HealthGate.open(watching, {
        nodes,
        record: newHealthRecord(),
        roleOf: () => 'other',
        isLenient,
      });
      await work(new Relocation(gate, vm, false));
    } finally {
      ended.abort();
    }
  }

  /** Counts the Ready replicas of the node's workloads, before any is evicted. */
  async begin(node: Node): Promise<void> {
    await this.gate.look();
    this.#disruptions.open(this.vm, node);
  }

  /** Gives the VM's place in the window back. What has not recovered stays on record. */
  end(): void {
    this.#disruptions.inWindow.delete(this.vm);
  }

  /** Whether a pod may be evicted now. If so it counts as gone, so that two drains cannot each take "one of two". */
  claim({ uid }: PodSummary): boolean {
    if (this.#isHeld(uid)) return false;
    if (uid) this.#disruptions.evicted.add(uid);
    return true;
  }

  /** The eviction was refused. */
  unclaim({ uid = '' }: PodSummary): void {
    this.#disruptions.evicted.delete(uid);
  }

  /** Returns once one of these last replicas may go. */
  async awaitAnotherReplica(run: Session, held: PodSummary[]): Promise<void> {
    const { gate, vm } = this;
    const workloads = held.flatMap(({ uid }) => gate.pods.get(uid)?.workload ?? []);
    const areHeld = () => held.every(({ uid }) => this.#isHeld(uid));
    let placeableAt = run.clock.now();
    let hopeless: Workload[] = [];
    this.#disruptions.inWindow.set(vm, 'holding');
    await gate
      .awaitNone(
        run,
        vm,
        `another Ready replica before evicting ${listed(held.map(({ id }) => id))}`,
        async (isLast) => {
          const troubles = await gate.shortOf(run, workloads, vm, isLast);
          const isReturning = workloads.some((workload) => this.#disruptions.isReturning(workload, vm));
          if (isReturning || !this.needsVmReplaced()) placeableAt = run.clock.now();
          const waited = run.clock.now() - placeableAt;
          hopeless = workloads.filter((workload) => waited >= this.#patienceFor(run, workload));
          if (!areHeld() || hopeless.length > 0) return [];
          // The others are starting, or on a node that is down or booting, which is worth a wait but is no failure.
          return troubles.length > 0 || isLast ? troubles : workloads.map(elsewhere);
        },
      )
      .finally(() => this.#disruptions.inWindow.set(vm, 'moving'));
    if (!areHeld()) return;
    if (hopeless.length === 0) hopeless = workloads;
    for (const workload of hopeless) this.#released.add(titleOf(workload));
    const message = `No other replica of ${listed(hopeless.map(titleOf))} can be Ready before ${vm} is drained, so its last is evicted.`;
    warn(run, 'last-replica', message, 'Spare capacity, or a PodDisruptionBudget, would prevent this.');
  }

  /** Whether some of the moved pods can be scheduled only once this VM is back, or its Node is gone. */
  needsVmReplaced(workloads = this.#disruptions.movedBy(this.vm)): boolean {
    // A cordoned Node still counts as an empty topology domain.
    return this.#disruptions
      .unschedulable(workloads)
      .some(({ reason = '' }) => !this.isForGood || reason.includes('topology spread'));
  }

  /** Before the VM is destroyed, while it could still take its pods back. False if they have to wait for that. */
  async awaitReplacements(run: Session): Promise<boolean> {
    await this.#await(run, () => this.needsVmReplaced());
    return !this.needsVmReplaced();
  }

  async awaitRecovery(run: Session): Promise<void> {
    await this.#await(run, () => false);
    this.#disruptions.close(this.vm);
  }

  #await(run: Session, isInVain: () => boolean): Promise<void> {
    const { gate, vm } = this;
    return gate.awaitNone(run, vm, `the workloads of ${vm} to be Ready again`, (isLast) =>
      isInVain() ? [] : gate.shortOf(run, this.#disruptions.movedBy(vm), vm, isLast),
    );
  }

  /** How long a last replica is held while some pod, on which its replacement may depend, needs this VM back. */
  #patienceFor({ spec }: Session, workload: Workload): number {
    const isStuck =
      this.needsVmReplaced([workload]) || this.gate.pods.of(workload).some((pod) => pod.isFailing);
    return Math.min(isStuck ? SCHEDULER_BACKOFF : SLOW_START, spec.upgrade.healthTimeout / 2);
  }

  #isHeld(uid?: string): boolean {
    const pod = this.gate.pods.get(uid);
    return pod !== undefined && !this.#released.has(titleOf(pod.workload)) && this.gate.isLastReplica(pod);
  }
}

const elsewhere = (workload: Workload): Trouble => ({
  workload,
  state: 'has only one Ready replica',
  pods: [],
  giveUp() {},
});
