import { groupBy } from '../core/collections.ts';
import { warning } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import { isFinished, namesOf } from '../kube/pods.ts';
import { describeWorkload, isReplica } from '../workloads/placement.ts';
import { type Check, evictions } from './impact.ts';
import { findingsAbout } from './waivers.ts';

export const checkSingleReplicas: Check = async (impact, cluster) => {
  const serving = (await evictions(impact, cluster))
    .flatMap(({ pods }) => pods)
    .filter((pod) => isReplica(pod) && pod.ready && !pod.terminating && pod.priority >= 0);
  if (serving.length === 0) return [];
  const live = (await cluster.workloads()).pods.filter((pod) => !pod.terminating && !isFinished(pod));
  const replicas = groupBy(live, ({ workload }) => workload);
  const single = serving.filter(({ workload }) => replicas.get(workload)?.length === 1);
  return findingsAbout(cluster, 'single-replica', single, namesOf, (some) =>
    warning(
      'single-replica',
      `${counted(some.length, 'workload has', 'workloads have')} a single replica, and will be down while it moves: ${listed(some.map(describeWorkload))}.`,
      'Run a second replica of what must keep serving.',
    ),
  );
};
