import { MINUTE } from '../../../core/duration.ts';
import { controllerOf, isHealthy, isTerminating, withConditions } from '../model/facts.ts';
import type { Budget, Pod } from '../model/objects.ts';
import { selects } from '../model/selectors.ts';
import type { Store } from '../model/store.ts';
import { control, type World } from '../world.ts';

const POLICY_V1_SINCE = 21;
/** How long an eviction that was granted counts against a budget if the pod is never deleted. */
const DISRUPTION_MS = 2 * MINUTE;
const SCALABLE = ['ReplicaSet', 'ReplicationController', 'StatefulSet'];

function covers({ minor }: World, { spec: { selector } }: Budget, pod: Pod): boolean {
  const isEmpty =
    Object.keys(selector?.matchLabels ?? {}).length === 0 && !selector?.matchExpressions?.length;
  return selects(selector, pod.metadata.labels) && (!isEmpty || minor() >= POLICY_V1_SINCE);
}

export function budgetsOf(world: World, pod: Pod): Budget[] {
  return world.store.budgetsIn(pod.metadata.namespace).filter((budget) => covers(world, budget, pod));
}

export function podsUnder(world: World, budget: Budget): Pod[] {
  return world.store.podsIn(budget.metadata.namespace).filter((pod) => covers(world, budget, pod));
}

/** The replicas that the pods' controllers ask for; `undefined` if one has no such number. */
function scaleOf(store: Store, pods: Pod[]): number | undefined {
  const scales = new Map<string, number>();
  for (const pod of pods) {
    const kind = controllerOf(pod)?.kind;
    if (!kind) continue;
    const owner = store.ownerOf(pod);
    if (!owner || !SCALABLE.includes(kind)) return undefined;
    const top = store.ownerOf(owner) ?? owner;
    scales.set(top.metadata.uid, top.spec.replicas ?? 1);
  }
  return [...scales.values()].reduce((sum, replicas) => sum + replicas, 0);
}

function demandOf(store: Store, { spec }: Budget, pods: Pod[]) {
  const { minAvailable = 0, maxUnavailable } = spec;
  if (maxUnavailable === undefined && typeof minAvailable === 'number')
    return { expectedPods: spec.minAvailable === undefined ? 0 : pods.length, desiredHealthy: minAvailable };
  const expectedPods = scaleOf(store, pods);
  if (expectedPods === undefined) return undefined;
  const count = (value: number | string) =>
    typeof value === 'number' ? value : Math.ceil((Number.parseInt(value) * expectedPods) / 100);
  const desired = maxUnavailable === undefined ? count(minAvailable) : expectedPods - count(maxUnavailable);
  return { expectedPods, desiredHealthy: Math.max(0, desired) };
}

function stillDisrupted(now: number, { status }: Budget, pods: Pod[]): Record<string, string> | undefined {
  const entries = Object.entries(status.disruptedPods ?? {}).filter(
    ([name, since]) =>
      now < Date.parse(since) + DISRUPTION_MS &&
      pods.some((pod) => pod.metadata.name === name && !isTerminating(pod)),
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function statusOf(world: World, budget: Budget): Budget['status'] {
  const verdict = (allowed: boolean, reason: string) =>
    withConditions(world.store.now(), budget.status.conditions, {
      type: 'DisruptionAllowed',
      status: allowed ? 'True' : 'False',
      reason,
    });
  const pods = podsUnder(world, budget);
  const demand = demandOf(world.store, budget, pods);
  if (!demand) return { ...budget.status, disruptionsAllowed: 0, conditions: verdict(false, 'SyncFailed') };

  const disruptedPods = stillDisrupted(world.store.now(), budget, pods);
  const currentHealthy = pods.filter((pod) => isHealthy(pod) && !disruptedPods?.[pod.metadata.name]).length;
  const spare = demand.expectedPods > 0 ? Math.max(0, currentHealthy - demand.desiredHealthy) : 0;
  return {
    ...demand,
    ...(disruptedPods && { disruptedPods }),
    observedGeneration: budget.metadata.generation,
    currentHealthy,
    disruptionsAllowed: spare,
    conditions: verdict(spare > 0, spare > 0 ? 'SufficientPods' : 'InsufficientPods'),
  };
}

export function runBudgets(world: World): void {
  const { store, loop } = world;
  const revisit = control(world, 'budget', store.budgets, (budget) => {
    const { status } = store.budgets.put({ ...budget, status: statusOf(world, budget) });
    if (status.disruptedPods)
      loop.timeout(`forgive ${budget.metadata.uid}`, DISRUPTION_MS, () => revisit(budget));
  });
  store.pods.onChange(({ object, former = object }) => {
    const versions = former.metadata.labels === object.metadata.labels ? [object] : [object, former];
    for (const pod of versions) budgetsOf(world, pod).forEach(revisit);
  });
}
