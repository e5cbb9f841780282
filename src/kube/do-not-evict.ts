import type { Pod } from './types.ts';

/** The annotations with which a pod asks the cluster autoscaler and Karpenter to leave it running. */
const ANNOTATIONS = Object.entries({
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
  'karpenter.sh/do-not-disrupt': 'true',
  'karpenter.sh/do-not-evict': 'true',
});

export function isDoNotEvict({ metadata }: Pod): boolean {
  return ANNOTATIONS.some(([key, value]) => metadata.annotations?.[key] === value);
}
