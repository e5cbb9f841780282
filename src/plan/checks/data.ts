import { counted, listed } from '../../core/words.ts';
import { isBare, losesData, type PodSummary } from '../../kube/pods.ts';
import { volumesOf } from '../observe/workloads.ts';
import { type Check, error, type Facts } from './facts.ts';

/** A check for pods that lose something when their node is replaced. */
function lossCheck(
  code: string,
  loses: (pod: PodSummary, facts: Facts) => boolean,
  fate: string,
  remedy: string,
): Check {
  return (facts) => {
    const pods = facts.drained.flatMap((node) => node.pods).filter((pod) => loses(pod, facts));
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
  (pod, { workloads }) => volumesOf(workloads, pod).some(({ spec }) => spec.local ?? spec.hostPath),
  "would lose a persistent volume that lives on the node's own disk",
  'Move the data, or make sure that the application can rebuild it.',
);
