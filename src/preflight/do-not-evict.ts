import { groupBy } from '../core/collections.ts';
import { error, warning } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import { namesOf } from '../kube/pods.ts';
import { isReplica, type PlannedPod } from '../workloads/placement.ts';
import { type Check, deletesUnready, evictions, mayDefer } from './impact.ts';
import { findingsAbout } from './waivers.ts';

const FATES = {
  evicted: [warning, 'will be evicted all the same', 'Let them finish first, or pass --do-not-evict wait.'],
  awaited: [warning, 'will hold up their drains until they end', 'Each drain waits up to its timeout.'],
  deferred: [
    warning,
    'never end by themselves, so their nodes will be deferred',
    'Move them, or take the annotation off.',
  ],
  blocking: [
    error,
    'never end by themselves, so their drains would wait in vain',
    'Move them, or take the annotation off.',
  ],
} as const;

/** With `wait`, such a pod counts as a PodDisruptionBudget that allows nothing for as long as it runs. */
export const checkDoNotEvict: Check = async (impact, cluster) => {
  const protectedPods = (await evictions(impact, cluster)).flatMap((drain) => {
    const { doNotEvict } = drain.settings ?? cluster.spec.upgrade;
    const fateOf = (pod: PlannedPod): keyof typeof FATES => {
      if (doNotEvict === 'warn') return 'evicted';
      if (!isReplica(pod)) return 'awaited';
      return mayDefer(drain) ? 'deferred' : 'blocking';
    };
    return drain.pods
      .filter((pod) => pod.doNotEvict && !pod.terminating && (pod.ready || !deletesUnready(impact, drain)))
      .map((pod) => ({ pod, fate: fateOf(pod) }));
  });
  return [...groupBy(protectedPods, ({ fate }) => fate)].flatMap(([fate, all]) => {
    const [report, outcome, remedy] = FATES[fate];
    return findingsAbout(
      cluster,
      'do-not-evict',
      all.map(({ pod }) => pod),
      namesOf,
      (some) =>
        report(
          'do-not-evict',
          `${counted(some.length, 'pod is', 'pods are')} annotated as not to be evicted: ${listed(some.map(({ id }) => id))}. Such pods ${outcome}.`,
          remedy,
        ),
    );
  });
};
