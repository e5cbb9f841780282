import { memoize } from '../core/collections.ts';
import type { Workload } from '../kube/pods.ts';
import type { Host } from './host.ts';
import type { PlannedPod } from './placement.ts';

/** The weights of kube-scheduler's default profile. Each score is between 0 and 1. */
const WEIGHTS = { taints: 3, spreading: 2, affinity: 2, leastAllocated: 1, balanced: 1, chance: 0.04 };
/** What the default spread constraints, of skews 3 and 5, add to every node's crowding. */
const BASE_CROWDING = 6;

/** Which of the nodes that suit a pod the scheduler would prefer. */
export class Scores {
  /** How many pods of a workload each host and each zone has. */
  readonly #siblings = memoize((_?: Workload) => new Map<Host | string | undefined, number>());

  constructor(private readonly random: () => number) {}

  countPod({ workload, stays }: PlannedPod, host: Host, change: 1 | -1): void {
    if (stays) return;
    const siblings = this.#siblings(workload);
    for (const place of [host, host.zone]) {
      const total = (siblings.get(place) ?? 0) + change;
      if (total > 0) siblings.set(place, total);
      else siblings.delete(place);
    }
  }

  best(pod: PlannedPod, hosts: Host[], attractionOf: (host: Host) => number): Host | undefined {
    if (hosts.length < 2) return hosts[0];
    const crowding = this.#crowding(pod, hosts);
    const [least, most] = [Math.min(...crowding), Math.max(...crowding)];
    const pulls = hosts.map(attractionOf);
    const [weakest, strongest] = [Math.min(...pulls), Math.max(...pulls)];
    const scores = hosts.map((host, at) => {
      const [cpu, memory] = [shareOf(host, pod, 'cpu'), shareOf(host, pod, 'memory')];
      return (
        WEIGHTS.taints * Number(!host.isAvoided) +
        (WEIGHTS.spreading * (least - (crowding[at] ?? 0))) / most +
        (WEIGHTS.affinity * ((pulls[at] ?? 0) - weakest)) / (strongest - weakest || 1) +
        WEIGHTS.leastAllocated * (1 - (cpu + memory) / 2) +
        WEIGHTS.balanced * (1 - Math.abs(cpu - memory) / 2) +
        WEIGHTS.chance * this.random()
      );
    });
    return hosts[scores.indexOf(Math.max(...scores))];
  }

  /** Only a pod with no spread constraint of its own gets the default ones. */
  #crowding({ workload, rules }: PlannedPod, hosts: Host[]): number[] {
    if (rules?.spread.length) return hosts.map(() => BASE_CROWDING);
    const siblings = this.#siblings(workload);
    const zones = hosts.map(({ zone }) => zone);
    const [perHost, perZone] = [Math.log(hosts.length + 2), Math.log(new Set(zones).size + 2)];
    return hosts.map(
      (host, at) =>
        BASE_CROWDING + perHost * (siblings.get(host) ?? 0) + perZone * (siblings.get(zones[at]) ?? 0),
    );
  }
}

/** Of the host's resource, how much would be requested with the pod on it. */
function shareOf({ allocatable, free }: Host, { requests }: PlannedPod, resource: string): number {
  return 1 - ((free[resource] ?? 0) - (requests[resource] ?? 0)) / (allocatable[resource] || 1);
}
