import type { Code } from '../core/codes.ts';
import { error } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import { isBare, losesData, type PodSummary } from '../kube/pods.ts';
import { isTiedToDisk, type Workloads } from '../workloads/workloads.ts';
import type { PodCheck } from './impact.ts';

/** A check for pods that lose something when their node is replaced. */
function lossCheck(
  code: Code,
  loses: (pod: PodSummary, workloads: Workloads) => boolean,
  fate: string,
  remedy: string,
): PodCheck {
  return (facts) => {
    const pods = facts.drained.flatMap((node) => node.pods).filter((pod) => loses(pod, facts.workloads));
    return pods.length === 0
      ? []
      : [
          error(
            code,
            `${counted(pods.length, 'pod')} ${fate}: ${listed(pods.map((pod) => pod.id))}.`,
            remedy,
          ),
        ];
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
