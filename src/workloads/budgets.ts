import { groupBy, memoize } from '../core/collections.ts';
import { isFinished } from '../kube/pods.ts';
import { selects } from '../kube/selectors.ts';
import type { LabelSelector, PodDisruptionBudget } from '../kube/types.ts';
import type { PlannedPod } from './placement.ts';
import type { Workloads } from './workloads.ts';

/** A PodDisruptionBudget, and the pods that it selects. */
export interface Budget {
  /** `namespace/name`. */
  id: string;
  pdb: PodDisruptionBudget;
  pods: PlannedPod[];
  /** How many pods there should be, and how many of those may be away once all are healthy. */
  expected: number;
  allowed: number;
}

export function budgetsOf(workloads: Workloads): Budget[] {
  const select = podSelector(workloads);
  return workloads.pdbs.map((pdb) => {
    const { name, namespace = 'default' } = pdb.metadata;
    const { selector, minAvailable = 0, maxUnavailable } = pdb.spec ?? {};
    const isEmpty =
      Object.keys(selector?.matchLabels ?? {}).length === 0 && !selector?.matchExpressions?.length;
    const pods = !selector || (isEmpty && !workloads.emptySelectsAll) ? [] : select(namespace, selector);
    const expected = pdb.status?.expectedPods || pods.length;
    // Kubernetes rounds both percentages up.
    const count = (amount: number | string) =>
      typeof amount === 'number' ? amount : Math.ceil((Number.parseInt(amount, 10) * expected) / 100);
    const allowed = maxUnavailable === undefined ? expected - count(minAvailable) : count(maxUnavailable);
    return { id: `${namespace}/${name}`, pdb, pods, expected, allowed };
  });
}

/** Looks pods up by one label first, so that many selectors over many pods take linear time. */
export function podSelector({
  pods,
}: Workloads): (namespace: string, selector: LabelSelector) => PlannedPod[] {
  const byNamespace = groupBy(
    pods.filter((pod) => !isFinished(pod)),
    (pod) => pod.namespace,
  );
  const index = memoize((namespace: string) =>
    memoize((key: string) => groupBy(byNamespace.get(namespace) ?? [], (pod) => pod.labels?.[key])),
  );
  return (namespace, selector) => {
    const labels = Object.entries(selector.matchLabels ?? {});
    const lists = labels.map(([key, value]) => index(namespace)(key).get(value) ?? []);
    const candidates = lists.sort((a, b) => a.length - b.length)[0] ?? byNamespace.get(namespace) ?? [];
    return candidates.filter((pod) => selects(selector, pod.labels));
  };
}
