import { sum } from '../core/collections.ts';
import { error, warning } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import { isCordonedByOperator } from '../kube/annotations.ts';
import type { PodSummary } from '../kube/pods.ts';
import { thousandths } from '../kube/quantity.ts';
import type { Node } from '../kube/types.ts';
import { charge, fits, type Host, hostOf, mayRun, Scheduler, zoneIn } from '../workloads/scheduler.ts';
import { isTiedToDisk, volumesOf, type Workloads } from '../workloads/workloads.ts';
import { type Check, evictions, type NodeDrain } from './impact.ts';

// Each unschedulable pod costs a look at every node, so the search ends once the point is made.
const MOST_REPORTED = 20;

type Drained = NodeDrain & { pods: PodSummary[] };

interface Facts {
  nodes: Node[];
  workloads: Workloads;
  drained: Drained[];
  maxUnavailable: number;
}

/** A master's pods may wait for it to come back, so only workers are asked about. */
export const checkCapacity: Check = async (impact, cluster) => {
  const drained = (await evictions(impact, cluster)).filter(({ role }) => role === 'node');
  if (drained.length === 0) return [];
  const { maxUnavailable = 1, nodes: roll } = impact;
  const facts = {
    nodes: (await cluster.kubernetes()).nodes.all(),
    workloads: await cluster.workloads(),
    drained,
    maxUnavailable,
  };
  const scheduler = new Scheduler(facts.nodes, facts.workloads);
  const unschedulable: PodSummary[] = [];
  for (const one of drained) {
    if (unschedulable.length < MOST_REPORTED) unschedulable.push(...unschedulablePods(one, scheduler, facts));
  }
  // A run that repairs a failed one must not be refused over the damage.
  const report =
    roll && (roll.kind === 'rollback' || roll.groups.some(({ resumed }) => resumed)) ? warning : error;
  const remedy = roll
    ? 'Add or uncordon nodes, or take fewer out at once. `kuberoll upgrade --max-surge 1` adds a VM first.'
    : 'Add or uncordon nodes.';
  if (unschedulable.length > 0) {
    const count = `${unschedulable.length >= MOST_REPORTED ? 'At least ' : ''}${counted(unschedulable.length, 'pod')}`;
    const names = listed(unschedulable.map((pod) => describe(pod, facts)));
    return [report('capacity', `${count} would have no node to go to when evicted: ${names}.`, remedy)];
  }
  const short = ['cpu', 'memory', 'pods'].filter((resource) => isShortOf(resource, scheduler, facts));
  if (short.length === 0) return [];
  const out = counted(maxUnavailable, 'node');
  return [
    report(
      'capacity',
      `With ${out} out at once, the others lack the ${listed(short)} that their pods request.`,
      remedy,
    ),
  ];
};

/** Tries one node's pods on the rest of the cluster, largest first, then takes them back. */
function unschedulablePods(drained: Drained, scheduler: Scheduler, facts: Facts): PodSummary[] {
  const surgeNode = surgeNodeFor(drained, facts.workloads);
  const placed: [Host, PodSummary][] = [];
  const moving = drained.pods.filter(
    (pod) => pod.owner && !pod.terminating && !isTiedToDisk(pod, facts.workloads),
  );
  const unschedulable = moving
    .sort((a, b) => (b.requests.cpu ?? 0) - (a.requests.cpu ?? 0))
    .filter((pod) => {
      const host =
        surgeNode && fits(surgeNode, pod) && suitsSurgeNode(pod, surgeNode, drained, facts.workloads)
          ? surgeNode
          : scheduler.find(pod, drained.node);
      if (!host) return true;
      charge(host, pod, 1);
      placed.push([host, pod]);
      return false;
    });
  // A node that the operator cordoned comes back cordoned, so its capacity is gone for good.
  if (!drained.isPermanent && !isCordonedByOperator(drained.node))
    for (const [host, pod] of placed) charge(host, pod, -1);
  return unschedulable;
}

/** A surge VM is like the node that it relieves, but for its name and perhaps its size. */
function surgeNodeFor({ surge, node }: Drained, workloads: Workloads): Host | undefined {
  if (!surge || isCordonedByOperator(node)) return undefined;
  const labels = { ...node.metadata.labels, 'kubernetes.io/hostname': '' };
  const daemons = workloads.podsOn.get(node.metadata.name)?.filter((pod) => pod.stays) ?? [];
  const surgeNode = hostOf({ ...node, metadata: { name: '', labels } }, daemons);

  surgeNode.free.cpu = (surgeNode.free.cpu ?? 0) + surge.cpus * thousandths('1');
  surgeNode.free.memory = (surgeNode.free.memory ?? 0) + surge.memoryMb * thousandths('1Mi');
  return surgeNode;
}

/** A regional group chooses its surge VM's zone, so a pod with a disk cannot count on it. */
function suitsSurgeNode(pod: PodSummary, surgeNode: Host, { surge }: Drained, workloads: Workloads): boolean {
  return (pod.claims.length === 0 || surge?.isInSameZone === true) && mayRun(pod, workloads)(surgeNode.node);
}

/** Whether the cluster's free capacity is less than the largest nodes that could be out together. */
function isShortOf(resource: string, scheduler: Scheduler, { drained, maxUnavailable }: Facts): boolean {
  if (maxUnavailable < 2) return false;
  const free = new Map(scheduler.hosts.map((host) => [host.node, host.free[resource] ?? 0]));
  const sizes = drained.map(
    ({ node, pods }) => (free.get(node) ?? 0) + sum(pods, (pod) => pod.requests[resource] ?? 0),
  );
  return (
    sum(sizes.sort((a, b) => b - a).slice(0, maxUnavailable), (size) => size) >
    sum(free.values(), (each) => each)
  );
}

function describe(pod: PodSummary, { workloads, nodes }: Facts): string {
  if (volumesOf(workloads, pod).length === 0) return pod.id;
  const zone = zoneIn(nodes.find((node) => node.metadata.name === pod.node)?.metadata.labels);
  return zone ? `${pod.id} (its volume is in ${zone})` : pod.id;
}
