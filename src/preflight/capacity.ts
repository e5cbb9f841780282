import type { Cluster } from '../cluster/cluster.ts';
import { unique, uniqueBy, when } from '../core/collections.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { isWaived } from '../core/waivers.ts';
import { counted, listed } from '../core/words.ts';
import { namesOf } from '../kube/pods.ts';
import type { Node } from '../kube/types.ts';
import { zoneIn } from '../workloads/host.ts';
import { describeWorkload, type PlannedPod } from '../workloads/placement.ts';
import { volumesOf, type Workloads } from '../workloads/workloads.ts';
import { type Check, evictions, type Impact, isRecovery, mayDefer } from './impact.ts';
import { findingsAbout, naming } from './waivers.ts';
import { forecast } from './workloads/forecast.ts';
import { Headroom } from './workloads/headroom.ts';
import { type Route, routeOf } from './workloads/route.ts';
import { MOST_REPORTED, type Outcome, type Stuck } from './workloads/walk.ts';

/** The share of its walks in which a roll must get stuck, to be refused rather than warned of. */
const REFUSED_FROM = 0.5;

interface Facts {
  impact: Impact;
  cluster: Cluster;
  nodes: Node[];
  workloads: Workloads;
  drained: Awaited<ReturnType<typeof evictions>>;
  /** A run that repairs a failed one must not be refused over the damage. */
  refuse: typeof error;
}

/** Whether evicted pods will have a node to go to. A master's may wait for it to come back, so only workers count. */
export const checkCapacity: Check = async (impact, cluster) => {
  const drained = (await evictions(impact, cluster)).filter(({ role }) => role === 'node');
  if (drained.every(({ pods }) => pods.length === 0)) return [];

  const [nodes, workloads] = [(await cluster.kubernetes()).nodes.all(), await cluster.workloads()];
  const facts = { impact, cluster, nodes, workloads, drained, refuse: isRecovery(impact) ? warning : error };
  const route = await routeOf(impact, cluster);
  const outcomes = forecast(route, nodes, workloads);
  const isClear = outcomes.every(({ stuck, delayed }) => stuck.length + delayed.length === 0);

  // Each workload is told of once.
  const lacking = isClear ? [] : lackOfHeadroom(facts, outcomes);
  const stuck = stuckRolls(facts, outcomes, objectsIn(lacking));
  const told = objectsIn([...lacking, ...stuck]);
  const isUntold = (pod: PlannedPod) => !namesOf(pod).some((name) => told.has(name));
  return [
    ...lacking,
    ...stuck,
    ...delays(facts, outcomes, isUntold),
    ...doubtfulLabels(facts, route, isUntold),
  ];
};

const objectsIn = (findings: Finding[]) => new Set(findings.flatMap(({ objects = [] }) => objects));

function lackOfHeadroom(
  { impact, cluster, nodes, workloads, drained, refuse }: Facts,
  outcomes: Outcome[],
): Finding[] {
  const remedy = impact.nodes
    ? 'Add or uncordon nodes, or take fewer out at once. `kuberoll upgrade --max-surge 1` adds a VM first.'
    : 'Add or uncordon nodes.';
  const describe = (pod: PlannedPod) => {
    const zone = zoneIn(nodes.find((node) => node.metadata.name === pod.node)?.metadata.labels);
    return zone && volumesOf(workloads, pod).length > 0 ? `${pod.id} (its volume is in ${zone})` : pod.id;
  };
  const headroom = new Headroom(nodes, workloads, drained);
  const { maxUnavailable = 1 } = impact;
  const short = headroom.shortWith(maxUnavailable);
  const isExcused = (pod: PlannedPod) => isWaived(cluster.spec.upgrade.waive, 'capacity', namesOf(pod));
  // Headroom is the cruder model, so it is not believed of a workload that every walk placed at once.
  const hasWaited = ({ workload }: PlannedPod) => outcomes.some(({ waited }) => waited.has(workload));
  const pods = headroom.unschedulable((pod) => isExcused(pod) || !hasWaited(pod)).filter(hasWaited);
  const stuck = new Set(outcomes.flatMap((outcome) => outcome.stuck).map(({ pod }) => pod?.workload));
  const ofPods = findingsAbout(cluster, 'capacity', pods, namesOf, (some) => {
    const count = `${some.length >= MOST_REPORTED ? 'At least ' : ''}${counted(some.length, 'pod')}`;
    const names = listed(some.map((pod, at) => (at < MOST_REPORTED ? describe(pod) : pod.id)));
    const fate = some.some(({ workload }) => stuck.has(workload))
      ? 'The wait might never end'
      : 'The wait would last until a new node is Ready';
    return refuse(
      'capacity',
      `${count} would have no node to go to when evicted: ${names}. ${fate}.`,
      remedy,
    );
  });
  if (short.length === 0 || !pods.every(isExcused)) return ofPods;
  const message = `With ${counted(maxUnavailable, 'node')} out at once, the others lack the ${listed(short)} that their pods request.`;
  return [...ofPods, refuse('capacity', message, remedy)];
}

function stuckRolls(
  { cluster, workloads, drained, refuse }: Facts,
  outcomes: Outcome[],
  told: Set<string>,
): Finding[] {
  const { waive } = cluster.spec.upgrade;
  const deferrable = new Set(drained.filter(mayDefer).map(({ node }) => node.metadata.name));
  const removed = new Set(
    drained.filter(({ isPermanent }) => isPermanent).map(({ node }) => node.metadata.name),
  );
  const objectsOf = ({ pod, budget }: Stuck) => [
    ...(pod ? namesOf(pod) : []),
    ...when(budget, budget?.id ?? ''),
  ];
  // A blocked drain can be deferred, and only the health gate of a roll waits for a Pending pod.
  const stops = (one: Stuck) =>
    !isWaived(waive, 'capacity', objectsOf(one)) &&
    (one.budget
      ? !deferrable.has(one.node) && !isWaived(waive, 'disruption-budget', [one.budget.id])
      : !removed.has(one.node) && !isWaived(waive, 'workload-health', objectsOf(one)));
  const stopped = outcomes.filter(({ stuck }) => stuck.some(stops)).length;
  const mayGrow = workloads.pods.some(({ name, ready }) => ready && name.includes('cluster-autoscaler'));
  const isLikely = stopped >= outcomes.length * REFUSED_FROM && !mayGrow;
  const odds =
    stopped > 0 && stopped < outcomes.length
      ? ` ${stopped} of ${outcomes.length} simulated runs got stuck.`
      : '';

  const all = outcomes.flatMap(({ stuck }) => stuck).sort((a, b) => Number(stops(b)) - Number(stops(a)));
  return uniqueBy(all, ({ pod, budget }) => pod?.workload ?? budget)
    .filter((one) => !objectsOf(one).some((name) => told.has(name)))
    .flatMap((one) => {
      const report = isLikely && stops(one) ? refuse : warning;
      const remedy = one.pod
        ? `${mayGrow ? 'The cluster autoscaler may add a node that suits it. Otherwise add one' : 'Add a node that suits it'}, or loosen what rules the others out, for the length of the run.`
        : 'Run its pods from a controller, or loosen the PDB.';
      return naming(cluster, objectsOf(one), report('capacity', describeStuck(one) + odds, remedy));
    });
}

function describeStuck({ node, pod, reason, budget }: Stuck): string {
  const block = `PodDisruptionBudget ${budget?.id} would block the drain of ${node}`;
  if (!pod) return `${block}: the pods that it let go before are not made again.`;
  return budget
    ? `${block}, waiting for a pod of ${describeWorkload(pod)} that has no node to go to (${reason}).`
    : `After the drain of ${node}, a pod of ${describeWorkload(pod)} would stay Pending (${reason}).`;
}

function delays({ cluster }: Facts, outcomes: Outcome[], isUntold: (pod: PlannedPod) => boolean): Finding[] {
  const all = outcomes.flatMap(({ delayed }) => delayed).filter(({ pod }) => isUntold(pod));
  return findingsAbout(
    cluster,
    'capacity',
    uniqueBy(all, ({ pod }) => pod.workload),
    ({ pod }) => namesOf(pod),
    (some) =>
      warning(
        'capacity',
        `Evicted pods may be Pending until a new node is Ready: ${listed(
          some.map(({ pod, reason }) => `${describeWorkload(pod)} (${reason})`),
          3,
        )}.`,
        'They run with fewer replicas for that long. More nodes, or a larger --max-surge, may spare them the wait.',
      ),
  );
}

/** A pod may depend on a label that only an agent would set again, or that lasts only as long as the Node object. */
function doubtfulLabels(
  { cluster, workloads }: Facts,
  { stages }: Route,
  isUntold: (pod: PlannedPod) => boolean,
): Finding[] {
  const needs = stages
    .flatMap(({ groups }) => groups)
    .flatMap(({ outdated, newNodes }) => {
      if (!newNodes?.unregistered.size) return [];
      const pods = outdated.flatMap(({ metadata }) => workloads.podsOn.get(metadata.name) ?? []);
      return uniqueBy(
        pods.filter((pod) => pod.workload && !pod.stays && isUntold(pod)),
        (pod) => pod.workload,
      ).flatMap((pod) =>
        neededLabels(pod)
          .filter((key) => newNodes.unregistered.has(key))
          .map((key) => ({ pod, key, agent: newNodes.unregistered.get(key) })),
      );
    });
  return findingsAbout(
    cluster,
    'capacity',
    needs,
    ({ pod }) => namesOf(pod),
    (some) => {
      const each = some.map(
        ({ pod, key, agent }) =>
          `${describeWorkload(pod)} needs ${key}${agent ? `, which ${agent} set` : ''}`,
      );
      return warning(
        'capacity',
        `New Nodes do not register with every label that pods select: ${listed(unique(each), 3)}.`,
        "Make sure that something sets them again, or add them to the pool's `nodeLabels` or its boot script.",
      );
    },
  );
}

function neededLabels({ placement: { nodeSelector = {}, affinity } }: PlannedPod): string[] {
  const requirements =
    affinity?.nodeSelectorTerms?.flatMap(({ matchExpressions = [] }) => matchExpressions) ?? [];
  const positive = requirements.filter(({ operator }) => operator !== 'NotIn' && operator !== 'DoesNotExist');
  return [...Object.keys(nodeSelector), ...positive.map(({ key }) => key)];
}
