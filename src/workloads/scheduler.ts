import { groupBy, memoize } from '../core/collections.ts';
import { counted, listed } from '../core/words.ts';
import { isFinished, type Placement } from '../kube/pods.ts';
import { thousandths } from '../kube/quantity.ts';
import { isReady, type Node } from '../kube/types.ts';
import { fits, type Host, matchesSelectors, reachesVolumes, toleratesTaints, zoneIn } from './host.ts';
import type { PlannedPod } from './placement.ts';
import { Scores } from './scores.ts';
import { type Filter, Topology } from './topology.ts';
import { volumesOf, type Workloads } from './workloads.ts';

/** Like kube-scheduler, which looks at every node of a small cluster, and at a sample of a large one. */
const SMALL_CLUSTER = 100;
const SAMPLE = 8;

/** The hosts that some pods' selectors, tolerations and volumes allow, in the order in which they joined. */
interface Eligible {
  hosts: Host[];
  /** How many of the cluster's hosts have been looked at. */
  seen: number;
  /** Where the last search ended. */
  cursor: number;
}

/** A model of kube-scheduler, and of the nodes and pods that it knows. */
export class Scheduler {
  /** All that ever joined. One that has left is closed. */
  readonly hosts: Host[] = [];
  readonly #hostOf = new Map<PlannedPod, Host>();
  readonly #topology: Topology;
  readonly #scores: Scores;
  readonly #eligible = memoize((_: Placement) =>
    memoize((_volumes: string): Eligible => ({ hosts: [], seen: 0, cursor: 0 })),
  );
  readonly #amount = memoize(thousandths);
  #lowestPriority = Infinity;

  /** `random` breaks ties, and stands for the preferences that are not modelled. */
  constructor(
    private readonly workloads: Workloads,
    random: () => number,
  ) {
    this.#topology = new Topology(workloads);
    this.#scores = new Scores(random);
  }

  add(node: Node, pods: PlannedPod[]): Host {
    const amounts = Object.entries(node.status?.allocatable ?? {});
    const allocatable = Object.fromEntries(amounts.map(([name, quantity]) => [name, this.#amount(quantity)]));
    const host = {
      node,
      labels: node.metadata.labels ?? {},
      zone: zoneIn(node.metadata.labels),
      index: this.hosts.length,
      allocatable,
      free: { ...allocatable },
      pods: new Set<PlannedPod>(),
      isOpen: isReady(node),
      isAvoided: node.spec?.taints?.some(({ effect }) => effect === 'PreferNoSchedule') ?? false,
    };
    this.hosts.push(host);
    this.#topology.countHost(host, 1);
    for (const pod of pods) if (!isFinished(pod) && !pod.terminating) this.bind(pod, host);
    return host;
  }

  remove(host: Host): void {
    for (const pod of host.pods) this.unbind(pod);
    host.isOpen = false;
    this.#topology.countHost(host, -1);
  }

  bind(pod: PlannedPod, host: Host): void {
    this.#lowestPriority = Math.min(this.#lowestPriority, pod.priority);
    this.#hostOf.set(pod, host);
    host.pods.add(pod);
    this.#count(pod, host, 1);
  }

  unbind(pod: PlannedPod): void {
    const host = this.#hostOf.get(pod);
    if (!host) return;
    this.#hostOf.delete(pod);
    host.pods.delete(pod);
    this.#count(pod, host, -1);
  }

  /** Where the pod would go. `since`: it did not fit when there were only this many hosts. */
  find(pod: PlannedPod, since = 0): Host | undefined {
    const eligible = this.#eligibleFor(pod);
    const { hosts } = eligible;
    const filters = this.#topology.filtersFor(pod);
    const suits = (host: Host) =>
      host.isOpen && fits(host, pod) && filters.every(({ allows }) => allows(host));
    const best = (found: Host[]) => this.#scores.best(pod, found, this.#topology.attractionFor(pod));
    // Only another pod's move could let it onto a host that it has tried.
    if (since > 0 && filters.length === 0)
      return best(hosts.slice(hosts.findLastIndex(({ index }) => index < since) + 1).filter(suits));
    if (hosts.length <= SMALL_CLUSTER) return best(hosts.filter(suits));

    // In a roll, the newest nodes are the emptiest.
    const found = hosts.slice(-SAMPLE).filter(suits);
    const enough = found.some(({ isAvoided }) => !isAvoided) ? 0 : found.length + SAMPLE;
    for (let tried = 0; tried < hosts.length && found.length < enough; tried++) {
      eligible.cursor = (eligible.cursor + 1) % hosts.length;
      const host = hosts[eligible.cursor];
      if (host && suits(host)) found.push(host);
    }
    return best(found);
  }

  /** Makes room on some host by unbinding as few pods of a lower priority as will do. */
  preempt(pod: PlannedPod, since = 0): { host: Host; victims: PlannedPod[] } | undefined {
    if (!pod.preempts || pod.priority <= this.#lowestPriority) return undefined;
    for (const host of this.#eligibleFor(pod).hosts) {
      if (!host.isOpen || host.index < since) continue;
      const lower = [...host.pods].filter(({ priority, stays }) => priority < pod.priority && !stays);
      if (lower.length === 0) continue;
      const suits = () =>
        fits(host, pod) && this.#topology.filtersFor(pod).every(({ allows }) => allows(host));
      for (const victim of lower) this.unbind(victim);
      const helps = suits();
      const victims = lower
        .sort((a, b) => b.priority - a.priority)
        .filter((victim) => {
          this.bind(victim, host);
          if (!helps || suits()) return false;
          this.unbind(victim);
          return true;
        });
      if (helps) return { host, victims };
    }
    return undefined;
  }

  /** Why no host suits the pod. */
  explain(pod: PlannedPod): string {
    const filters: Filter[] = [
      ...this.#nodeFilters(pod),
      ...this.#topology.filtersFor(pod),
      { name: 'its requests', allows: (host) => fits(host, pod) },
    ];
    const open = this.hosts.filter(({ isOpen }) => isOpen);
    const reasons = [...groupBy(open, (host) => filters.find(({ allows }) => !allows(host))?.name)];
    const each = reasons.map(([name, { length }]) => `${counted(length, 'node')} by ${name}`);
    return each.length > 0 ? `ruled out: ${listed(each, Infinity)}` : 'no node is left';
  }

  #nodeFilters(pod: PlannedPod): Filter[] {
    const volumes = volumesOf(this.workloads, pod);
    return [
      { name: 'a taint or cordon', allows: ({ node }) => toleratesTaints(pod, node) },
      { name: 'its node selector or affinity', allows: ({ node }) => matchesSelectors(pod, node) },
      { name: 'where its volume is', allows: ({ node }) => reachesVolumes(volumes, node) },
    ];
  }

  #eligibleFor(pod: PlannedPod): Eligible {
    const places = volumesOf(this.workloads, pod).map(({ metadata, spec }) =>
      JSON.stringify([metadata.labels, spec.nodeAffinity]),
    );
    const eligible = this.#eligible(pod.placement)(places.join());
    if (eligible.seen === this.hosts.length) return eligible;
    const filters = this.#nodeFilters(pod);
    for (const host of this.hosts.slice(eligible.seen))
      if (filters.every(({ allows }) => allows(host))) eligible.hosts.push(host);
    eligible.seen = this.hosts.length;
    return eligible;
  }

  #count(pod: PlannedPod, host: Host, change: 1 | -1): void {
    const { requests } = pod;
    for (const name in requests) host.free[name] = (host.free[name] ?? 0) - change * (requests[name] ?? 0);
    this.#topology.countPod(pod, host, change);
    this.#scores.countPod(pod, host, change);
  }
}
