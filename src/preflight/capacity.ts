import { sum } from '../core/collections.ts';
import { error, warning } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import { isCordonedByOperator } from '../kube/marks.ts';
import type { PodSummary } from '../kube/pods.ts';
import { thousandths } from '../kube/quantity.ts';
import type { Node } from '../kube/types.ts';
import { charge, fits, type Host, hostOf, mayRun, Room, zoneIn } from '../workloads/scheduler.ts';
import { isTiedToDisk, volumesOf, type Workloads } from '../workloads/workloads.ts';
import { type Check, evictions, type NodeDrain } from './impact.ts';

// Each pod with no room costs a look at every node, so the search ends once the point is made.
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
  const room = new Room(facts.nodes, facts.workloads);
  const homeless: PodSummary[] = [];
  for (const one of drained) {
    if (homeless.length < MOST_REPORTED) homeless.push(...withoutRoom(one, room, facts));
  }
  // A run that repairs a failed one must not be refused over the damage.
  const report =
    roll && (roll.kind === 'rollback' || roll.groups.some(({ resumed }) => resumed)) ? warning : error;
  const remedy = roll
    ? 'Add or uncordon nodes, or take fewer out at once. `kuberoll upgrade --max-surge 1` adds a VM first.'
    : 'Add or uncordon nodes.';
  if (homeless.length > 0) {
    const count = `${homeless.length >= MOST_REPORTED ? 'At least ' : ''}${counted(homeless.length, 'pod')}`;
    const names = listed(homeless.map((pod) => describe(pod, facts)));
    return [report('capacity', `${count} would have no node to go to when evicted: ${names}.`, remedy)];
  }
  const short = ['cpu', 'memory', 'pods'].filter((resource) => isShortOf(resource, room, facts));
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
function withoutRoom(drained: Drained, room: Room, facts: Facts): PodSummary[] {
  const spare = spareFor(drained, facts.workloads);
  const placed: [Host, PodSummary][] = [];
  const moving = drained.pods.filter(
    (pod) => pod.owner && !pod.terminating && !isTiedToDisk(pod, facts.workloads),
  );
  const homeless = moving
    .sort((a, b) => (b.requests.cpu ?? 0) - (a.requests.cpu ?? 0))
    .filter((pod) => {
      const host =
        spare && fits(spare, pod) && suitsSpare(pod, spare, drained, facts.workloads)
          ? spare
          : room.find(pod, drained.node);
      if (!host) return true;
      charge(host, pod, 1);
      placed.push([host, pod]);
      return false;
    });
  // A node that the operator cordoned comes back cordoned, so its room is gone for good.
  if (!drained.isPermanent && !isCordonedByOperator(drained.node))
    for (const [host, pod] of placed) charge(host, pod, -1);
  return homeless;
}

/** A surge VM is like the node that it relieves, but for its name and perhaps its size. */
function spareFor({ surge, node }: Drained, workloads: Workloads): Host | undefined {
  if (!surge || isCordonedByOperator(node)) return undefined;
  const labels = { ...node.metadata.labels, 'kubernetes.io/hostname': '' };
  const daemons = workloads.podsOn.get(node.metadata.name)?.filter((pod) => pod.stays) ?? [];
  const spare = hostOf({ ...node, metadata: { name: '', labels } }, daemons);

  spare.free.cpu = (spare.free.cpu ?? 0) + surge.cpus * thousandths('1');
  spare.free.memory = (spare.free.memory ?? 0) + surge.memoryMb * thousandths('1Mi');
  return spare;
}

/** A regional group chooses its spare's zone, so a pod with a disk cannot count on it. */
function suitsSpare(pod: PodSummary, spare: Host, { surge }: Drained, workloads: Workloads): boolean {
  return (pod.claims.length === 0 || surge?.isInSameZone === true) && mayRun(pod, workloads)(spare.node);
}

/** Whether the cluster's free room is less than the largest nodes that could be out together. */
function isShortOf(resource: string, room: Room, { drained, maxUnavailable }: Facts): boolean {
  if (maxUnavailable < 2) return false;
  const free = new Map(room.hosts.map((host) => [host.node, host.free[resource] ?? 0]));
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
