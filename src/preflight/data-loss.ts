import type { Code } from '../core/codes.ts';
import { error } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import { isBare, losesData, namesOf, type PodSummary } from '../kube/pods.ts';
import { isTiedToDisk, type Workloads } from '../workloads/workloads.ts';
import { type Check, evictions } from './impact.ts';
import { findingsAbout } from './waivers.ts';

/** A check for pods that lose something when their node is replaced. */
function lossCheck(
  code: Code,
  loses: (pod: PodSummary, workloads: Workloads) => boolean,
  fate: string,
  remedy: string,
): Check {
  return async (impact, cluster) => {
    const evicted = (await evictions(impact, cluster)).flatMap(({ pods }) => pods);
    if (evicted.length === 0) return [];
    const workloads = await cluster.workloads();
    const losing = evicted.filter((pod) => loses(pod, workloads));
    return findingsAbout(cluster, code, losing, namesOf, (some) =>
      error(code, `${counted(some.length, 'pod')} ${fate}: ${listed(some.map(({ id }) => id))}.`, remedy),
    );
  };
}

export const checkBarePods = lossCheck(
  'bare-pods',
  isBare,
  'would be gone for good, having no controller',
  'Run them from a Deployment or a Job, or let them finish first.',
);

export const checkEmptyDir = lossCheck(
  'empty-dir',
  losesData,
  'would lose the data in an emptyDir volume',
  'Make sure that it is only scratch data.',
);

export const checkLocalVolumes = lossCheck(
  'local-volumes',
  isTiedToDisk,
  "would lose a persistent volume that lives on the node's own disk",
  'Move the data, or make sure that the application can rebuild it.',
);
