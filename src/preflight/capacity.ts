import { sum } from '../core/collections.ts';
import { error, warning } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import { zonesOf } from '../gce/groups.ts';
import { isCordonedByOperator } from '../kube/marks.ts';
import type { PodSummary } from '../kube/pods.ts';
import { thousandths } from '../kube/quantity.ts';
import { machineOf } from '../cluster/project.ts';
import { isTiedToDisk, volumesOf } from '../workloads/workloads.ts';
import { type Check, type Drained, type Facts, isMending } from './impact.ts';
import { charge, fits, type Host, hostOf, mayRun, Room, zoneIn } from '../workloads/scheduler.ts';

// Each pod with no room costs a look at every node, so the search ends once the point is made.
const MOST_REPORTED = 20;

export const checkCapacity: Check = (facts) => {
  const room = new Room(facts.cluster.nodes.all(), facts.workloads);
  const homeless: PodSummary[] = [];
  for (const drained of facts.drained) {
    if (homeless.length < MOST_REPORTED) homeless.push(...withoutRoom(drained, room, facts));
  }
  const report = isMending(facts) ? warning : error;
  const remedy = 'Add or uncordon nodes, surge instead of replacing in place, or lower --max-unavailable.';
  if (homeless.length > 0) {
    const count = `${homeless.length >= MOST_REPORTED ? 'At least ' : ''}${counted(homeless.length, 'pod')}`;
    const names = listed(homeless.map((pod) => describe(pod, facts)));
    return [report('capacity', `${count} would have no node to go to when evicted: ${names}.`, remedy)];
  }
  const short = ['cpu', 'memory', 'pods'].filter((resource) => isShortOf(resource, room, facts));
  if (short.length === 0) return [];
  const out = counted(facts.limits.maxUnavailable, 'node');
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
  const spare = spareFor(drained, facts);
  const placed: [Host, PodSummary][] = [];
  const moving = drained.pods.filter(
    (pod) => pod.owner && !pod.terminating && !isTiedToDisk(pod, facts.workloads),
  );
  const homeless = moving
    .sort((a, b) => (b.requests.cpu ?? 0) - (a.requests.cpu ?? 0))
    .filter((pod) => {
      const host =
        spare && fits(spare, pod) && suitsSpare(pod, spare, drained, facts)
          ? spare
          : room.find(pod, drained.node);
      if (!host) return true;
      charge(host, pod, 1);
      placed.push([host, pod]);
      return false;
    });
  // A node that the operator cordoned comes back cordoned, so its room is gone for good.
  if (!isCordonedByOperator(drained.node)) for (const [host, pod] of placed) charge(host, pod, -1);
  return homeless;
}

/** A surge VM is like the node that it relieves, but for its name and perhaps its size. */
function spareFor({ plan, node }: Drained, { limits, project, workloads }: Facts): Host | undefined {
  if (limits.maxSurge === 0 || plan.noSurge || isCordonedByOperator(node)) return undefined;
  const labels = { ...node.metadata.labels, 'kubernetes.io/hostname': '' };
  const daemons = workloads.podsOn.get(node.metadata.name)?.filter((pod) => pod.stays) ?? [];
  const spare = hostOf({ ...node, metadata: { name: '', labels } }, daemons);
  const [from, to] = [plan.group.template, plan.target.body].map(({ properties }) =>
    machineOf(project, plan.group, properties),
  );
  if (!from || !to) return spare;
  spare.free.cpu = (spare.free.cpu ?? 0) + (to.guestCpus - from.guestCpus) * thousandths('1');
  spare.free.memory = (spare.free.memory ?? 0) + (to.memoryMb - from.memoryMb) * thousandths('1Mi');
  return spare;
}

/** A regional group chooses its spare's zone, so a pod with a disk cannot count on it. */
function suitsSpare(pod: PodSummary, spare: Host, { plan }: Drained, { workloads }: Facts): boolean {
  return (
    (pod.claims.length === 0 || zonesOf(plan.group.manager).length === 1) &&
    mayRun(pod, workloads)(spare.node)
  );
}

/** Whether the cluster's free room is less than the largest nodes that could be out together. */
function isShortOf(resource: string, room: Room, { drained, limits }: Facts): boolean {
  if (limits.maxUnavailable < 2) return false;
  const free = new Map(room.hosts.map((host) => [host.node, host.free[resource] ?? 0]));
  const sizes = drained.map(
    ({ node, pods }) => (free.get(node) ?? 0) + sum(pods, (pod) => pod.requests[resource] ?? 0),
  );
  return (
    sum(sizes.sort((a, b) => b - a).slice(0, limits.maxUnavailable), (size) => size) >
    sum(free.values(), (each) => each)
  );
}

function describe(pod: PodSummary, { workloads, cluster }: Facts): string {
  if (volumesOf(workloads, pod).length === 0) return pod.id;
  const zone = zoneIn(cluster.nodes.all().find((node) => node.metadata.name === pod.node)?.metadata.labels);
  return zone ? `${pod.id} (its volume is in ${zone})` : pod.id;
}
