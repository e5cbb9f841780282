import { sum } from '../../core/collections.ts';
import { isCordonedByOperator } from '../../kube/annotations.ts';
import type { Node } from '../../kube/types.ts';
import { type Host, HOSTNAME } from '../../workloads/host.ts';
import type { PlannedPod } from '../../workloads/placement.ts';
import { Scheduler } from '../../workloads/scheduler.ts';
import { isTiedToDisk, type Workloads } from '../../workloads/workloads.ts';
import type { NodeDrain } from '../impact.ts';
import { grown } from './new-nodes.ts';
import { MOST_REPORTED } from './walk.ts';

type Drained = NodeDrain & { pods: PlannedPod[] };

/** Whether the cluster, as it is now, can spare the nodes that are drained. Rules between pods play no part. */
export class Headroom {
  readonly #scheduler: Scheduler;
  readonly #hosts: Map<Node, Host>;

  constructor(
    nodes: Node[],
    private readonly workloads: Workloads,
    private readonly drained: Drained[],
  ) {
    this.#scheduler = new Scheduler({ ...workloads, pods: [] }, () => 0);
    const add = (node: Node) => {
      const spec = { ...node.spec, unschedulable: isCordonedByOperator(node) };
      return this.#scheduler.add({ ...node, spec }, workloads.podsOn.get(node.metadata.name) ?? []);
    };
    this.#hosts = new Map(nodes.map((node) => [node, add(node)]));
  }

  /** The resources of which less is free than the largest nodes have that could be out together. */
  shortWith(out: number): string[] {
    if (out < 2) return [];
    const open = this.#scheduler.hosts.filter(({ isOpen, node }) => isOpen && !node.spec?.unschedulable);
    return ['cpu', 'memory', 'pods'].filter((resource) => {
      const free = new Map(open.map((host): [Host | undefined, number] => [host, host.free[resource] ?? 0]));
      const sizes = this.drained.map(
        ({ node, pods }) =>
          (free.get(this.#hosts.get(node)) ?? 0) + sum(pods, (pod) => pod.requests[resource] ?? 0),
      );
      const largest = sizes.sort((a, b) => b - a).slice(0, out);
      return sum(largest, (size) => size) > sum(free.values(), (each) => each);
    });
  }

  /** The pods that no other node could take. Those that `isExcused` picks do not count towards the most. */
  unschedulable(isExcused: (pod: PlannedPod) => boolean): PlannedPod[] {
    const found: PlannedPod[] = [];
    for (let at = 0, counted = 0; at < this.drained.length && counted < MOST_REPORTED; at++) {
      const pods = this.drained.slice(at, at + 1).flatMap((one) => this.#tryDrain(one));
      counted += pods.filter((pod) => !isExcused(pod)).length;
      found.push(...pods);
    }
    return found;
  }

  /** Tries one node's pods on the rest of the cluster, largest first, then takes them back. */
  #tryDrain(drained: Drained): PlannedPod[] {
    const scheduler = this.#scheduler;
    const own = this.#hosts.get(drained.node);
    if (!own) return [];
    const { isOpen } = own;
    const surge = this.#addSurgeNode(drained);
    const placed: PlannedPod[] = [];
    own.isOpen = false;
    const unschedulable = drained.pods
      .filter((pod) => pod.owner && !pod.terminating && !isTiedToDisk(pod, this.workloads))
      .sort((a, b) => (b.requests.cpu ?? 0) - (a.requests.cpu ?? 0))
      .filter((pod) => {
        // A regional group chooses its surge VM's zone, so a pod with a disk cannot count on it.
        if (surge) surge.isOpen = pod.claims.length === 0 || drained.surge?.isInSameZone === true;
        const copy = { ...pod, rules: undefined };
        const host = (surge && scheduler.find(copy, surge.index)) ?? scheduler.find(copy);
        if (host) scheduler.bind(copy, host);
        placed.push(copy);
        return !host;
      });
    own.isOpen = isOpen;
    if (surge) scheduler.remove(surge);
    // A node that the operator cordoned comes back cordoned, so its capacity is gone for good.
    if (!drained.isPermanent && !isCordonedByOperator(drained.node))
      for (const copy of placed) scheduler.unbind(copy);
    return unschedulable;
  }

  /** It is like the node that it relieves, but for its name and perhaps its size. */
  #addSurgeNode({ surge, node }: Drained): Host | undefined {
    if (!surge || isCordonedByOperator(node)) return undefined;
    const daemons = this.workloads.podsOn.get(node.metadata.name)?.filter((pod) => pod.stays) ?? [];
    const twin = {
      metadata: { name: '', labels: { ...node.metadata.labels, [HOSTNAME]: '' } },
      spec: { taints: node.spec?.taints },
      status: { allocatable: grown(node, surge) },
    };
    return this.#scheduler.add(
      twin,
      daemons.map((pod) => ({ ...pod })),
    );
  }
}
