import { groupBy, memoize, unique } from '../core/collections.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import { isFinished, type PodSummary } from '../kube/pods.ts';
import { selects } from '../kube/selectors.ts';
import type { PodDisruptionBudget } from '../kube/types.ts';
import type { Workloads } from '../workloads/workloads.ts';
import { type Check, evictions, type NodeDrain } from './impact.ts';

const idOf = ({ metadata }: PodDisruptionBudget) => `${metadata.namespace}/${metadata.name}`;
const ids = (pods: PodSummary[]) =>
  listed(
    pods.map((pod) => pod.id),
    3,
  );

export const checkPdbs: Check = async (impact, cluster) => {
  const drains = await evictions(impact, cluster);
  if (drains.length === 0) return [];
  const workloads = await cluster.workloads();
  // Only a node of a roll can be left for later.
  const mayDefer = ({ role, isPermanent }: NodeDrain) =>
    role === 'node' && !isPermanent && cluster.spec.upgrade.onBlocked === 'defer';
  const deferred = pdbFindings(workloads, drains.filter(mayDefer));
  return [
    ...pdbFindings(
      workloads,
      drains.filter((drain) => !mayDefer(drain)),
    ),
    ...deferred.map(({ code, message, remedy }) =>
      warning(code, message, `Their nodes will be deferred. ${remedy}`),
    ),
  ];
};

function pdbFindings(workloads: Workloads, drained: { pods: PodSummary[] }[]): Finding[] {
  if (drained.length === 0) return [];
  // The API asks no PodDisruptionBudget about a pod that is not running.
  const evicted = new Set(
    drained.flatMap(({ pods }) => pods).filter((pod) => pod.phase !== 'Pending' && !pod.terminating),
  );
  const select = selector(workloads);
  const findings: Finding[] = [];
  const claims: { pod: PodSummary; pdb: string }[] = [];
  for (const pdb of workloads.pdbs) {
    const selected = select(pdb);
    const leaving = selected.filter((pod) => evicted.has(pod));
    const blocked = leaving.filter(
      (pod) => pod.ready || pdb.spec?.unhealthyPodEvictionPolicy !== 'AlwaysAllow',
    );
    if (blocked.length > 0) findings.push(...judge(pdb, selected.length, blocked));
    for (const pod of leaving) claims.push({ pod, pdb: idOf(pdb) });
  }
  const shared = [...groupBy(claims, ({ pod }) => pod)].filter(([, all]) => all.length > 1);
  for (const [pdbs, pods] of groupBy(shared, ([, all]) => listed(unique(all.map(({ pdb }) => pdb))))) {
    const message = `PodDisruptionBudgets ${pdbs} select the same pods, so Kubernetes will not evict ${ids(pods.map(([pod]) => pod))}.`;
    findings.push(error('budget-overlap', message, 'Narrow their selectors, so that each pod has one PDB.'));
  }
  return findings;
}

function judge(pdb: PodDisruptionBudget, selected: number, blocked: PodSummary[]): Finding[] {
  const { minAvailable, maxUnavailable } = pdb.spec ?? {};
  const { expectedPods = 0, currentHealthy = Infinity, desiredHealthy = 0 } = pdb.status ?? {};
  const expected = expectedPods || selected;
  // Kubernetes rounds both percentages up.
  const count = (amount: number | string) =>
    typeof amount === 'number' ? amount : Math.ceil((Number.parseInt(amount, 10) * expected) / 100);
  const allowed = maxUnavailable === undefined ? expected - count(minAvailable ?? 0) : count(maxUnavailable);
  const name = `PodDisruptionBudget ${idOf(pdb)}`;
  const needsScale = maxUnavailable !== undefined || typeof minAvailable === 'string';
  if (needsScale && expectedPods === 0 && blocked.every(({ owner }) => !owner || owner === 'Job')) {
    const message = `${name} can never allow ${ids(blocked)} to be evicted: no controller says how many there should be.`;
    return [error('disruption-budget', message, 'Give the PDB a whole number as minAvailable.')];
  }
  if (allowed <= 0) {
    const rule =
      maxUnavailable === undefined
        ? `minAvailable is ${minAvailable} of ${counted(expected, 'pod')}`
        : `maxUnavailable is ${maxUnavailable}`;
    return [
      error(
        'disruption-budget',
        `${name} can never allow ${ids(blocked)} to be evicted: ${rule}.`,
        'Add a replica, or loosen the PDB, for the length of the roll.',
      ),
    ];
  }
  if (currentHealthy > desiredHealthy) return [];
  const message = `${name} allows no eviction just now: ${currentHealthy} of ${counted(expected, 'pod')} are healthy.`;
  return [warning('disruption-budget', message, 'The drain will wait for them, up to its timeout.')];
}

/** Looks pods up by one label first, so that many PDBs over many pods take linear time. */
function selector({ pods, emptySelectsAll }: Workloads): (pdb: PodDisruptionBudget) => PodSummary[] {
  const byNamespace = groupBy(
    pods.filter((pod) => !isFinished(pod)),
    (pod) => pod.namespace,
  );
  const index = memoize((namespace: string) =>
    memoize((key: string) => groupBy(byNamespace.get(namespace) ?? [], (pod) => pod.labels?.[key])),
  );
  return ({ metadata: { namespace = 'default' }, spec }) => {
    const labels = Object.entries(spec?.selector?.matchLabels ?? {});
    const isEmpty = labels.length === 0 && !spec?.selector?.matchExpressions?.length;
    if (!spec?.selector || (isEmpty && !emptySelectsAll)) return [];
    const lists = labels.map(([key, value]) => index(namespace)(key).get(value) ?? []);
    const candidates = lists.sort((a, b) => a.length - b.length)[0] ?? byNamespace.get(namespace) ?? [];
    return candidates.filter((pod) => selects(spec.selector ?? {}, pod.labels));
  };
}
