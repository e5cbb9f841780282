import type { Cluster } from '../cluster/cluster.ts';
import { groupBy } from '../core/collections.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import { type Budget, budgetsOf } from '../workloads/budgets.ts';
import { isReplica, type PlannedPod } from '../workloads/placement.ts';
import type { Workloads } from '../workloads/workloads.ts';
import { type Check, deletesUnready, evictions, mayDefer } from './impact.ts';
import { naming } from './waivers.ts';

const ids = (pods: PlannedPod[]) =>
  listed(
    pods.map((pod) => pod.id),
    3,
  );

export const checkPdbs: Check = async (impact, cluster) => {
  const drains = await evictions(impact, cluster);
  if (drains.length === 0) return [];
  const workloads = await cluster.workloads();
  const unprotected = new Set(
    drains.flatMap((drain) =>
      deletesUnready(impact, drain) ? drain.pods.filter(({ ready }) => !ready) : [],
    ),
  );
  return [...groupBy(drains, mayDefer)].flatMap(([isDeferrable, some]) =>
    pdbFindings(cluster, workloads, some, unprotected).map((finding) =>
      isDeferrable && finding.severity === 'error'
        ? { ...finding, severity: 'warning', remedy: `Their nodes will be deferred. ${finding.remedy}` }
        : finding,
    ),
  );
};

function pdbFindings(
  cluster: Cluster,
  workloads: Workloads,
  drained: { pods: PlannedPod[] }[],
  unprotected: Set<PlannedPod>,
): Finding[] {
  // The API asks no PodDisruptionBudget about a pod that is not running.
  const evicted = new Set(
    drained.flatMap(({ pods }) => pods).filter((pod) => pod.phase !== 'Pending' && !pod.terminating),
  );
  const findings: Finding[] = [];
  const claims: { pod: PlannedPod; id: string }[] = [];
  for (const budget of budgetsOf(workloads)) {
    const { id, pdb, pods } = budget;
    const leaving = pods.filter((pod) => evicted.has(pod));
    const blocked = leaving.filter(
      (pod) => pod.ready || (pdb.spec?.unhealthyPodEvictionPolicy !== 'AlwaysAllow' && !unprotected.has(pod)),
    );
    const finding = blocked.length > 0 && judge(budget, blocked, workloads);
    if (finding) findings.push(...naming(cluster, [id], finding));
    for (const pod of leaving) claims.push({ pod, id });
  }
  const shared = [...groupBy(claims, ({ pod }) => pod)].filter(([, all]) => all.length > 1);
  for (const [pdbs, pods] of groupBy(shared, ([, all]) => all.map(({ id }) => id).join())) {
    const message = `PodDisruptionBudgets ${listed(pdbs.split(','))} select the same pods, so Kubernetes will not evict ${ids(pods.map(([pod]) => pod))}.`;
    const finding = error('budget-overlap', message, 'Narrow their selectors, so that each pod has one PDB.');
    findings.push(...naming(cluster, pdbs.split(','), finding));
  }
  return findings;
}

function judge(budget: Budget, blocked: PlannedPod[], workloads: Workloads): Finding | undefined {
  const { id, pdb, expected, allowed } = budget;
  const { minAvailable, maxUnavailable } = pdb.spec ?? {};
  const { expectedPods = 0, currentHealthy = Infinity, desiredHealthy = 0, conditions } = pdb.status ?? {};
  const never = (why: string, remedy: string) =>
    error(
      'disruption-budget',
      `PodDisruptionBudget ${id} can never allow ${ids(blocked)} to be evicted: ${why}.`,
      remedy,
    );
  const notNow = (why: string, remedy = 'The drain will wait for them, up to its timeout.') =>
    warning('disruption-budget', `PodDisruptionBudget ${id} allows no eviction just now: ${why}.`, remedy);

  const WHOLE_NUMBER = 'Give the PDB a whole number as minAvailable.';
  const needsScale = maxUnavailable !== undefined || typeof minAvailable === 'string';
  if (needsScale && expectedPods === 0 && blocked.every(({ owner }) => !owner || owner === 'Job'))
    return never('no controller says how many there should be', WHOLE_NUMBER);
  const failure = conditions?.find(({ reason }) => reason === 'SyncFailed');
  if (failure) {
    const why = `its condition is SyncFailed${failure.message ? ` (${failure.message})` : ''}`;
    // Only a controller with no scale subresource makes that last.
    return budget.pods.every((pod) => isReplica(pod) || !pod.owner) ||
      !needsScale ||
      !isUnscalable(failure.message)
      ? notNow(why)
      : never(why, `${WHOLE_NUMBER} Its other forms need a controller with a scale subresource.`);
  }
  if (allowed <= 0 && isOnPrimary(budget, workloads)) {
    return notNow(
      `it guards ${ids(blocked)}, which an operator seems to keep as a primary`,
      'The drain will wait for the operator to switch over to another pod, as most do at a cordon.',
    );
  }
  if (allowed <= 0) {
    const rule =
      maxUnavailable === undefined
        ? `minAvailable is ${minAvailable} of ${counted(expected, 'pod')}`
        : `maxUnavailable is ${maxUnavailable}`;
    return never(rule, 'Add a replica, or loosen the PDB, for the length of the roll.');
  }
  return currentHealthy > desiredHealthy
    ? undefined
    : notNow(`${currentHealthy} of ${counted(expected, 'pod')} are healthy`);
}

/** The other cause is a controller that could not be found, as while one is being deleted. */
const isUnscalable = (message = '') => !message.startsWith('found no controllers');

/** It picks one pod by a label that something can move, and a pod of the same kind stands by. */
function isOnPrimary({ pdb, pods: [primary, another] }: Budget, { pods }: Workloads): boolean {
  if (!primary?.owner || another || primary.owner === 'Job') return false;
  const isPinned = /statefulset\.kubernetes\.io\/pod-name|apps\.kubernetes\.io\/pod-index/.test(
    JSON.stringify(pdb.spec?.selector),
  );
  const isPeer = (pod: PlannedPod) =>
    isReplica(primary)
      ? pod.workload === primary.workload
      : pod.owner === primary.owner && pod.namespace === primary.namespace;
  return !isPinned && pods.some((pod) => pod !== primary && pod.ready && isPeer(pod));
}
