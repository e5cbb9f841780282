import { groupBy } from '../core/collections.ts';
import type { KubeReader } from '../kube/client.ts';
import { PODS, type PodSummary, summarisePod } from '../kube/pods.ts';
import { discoverPolicyApi } from '../kube/policy.ts';
import type { PodDisruptionBudget, PersistentVolume } from '../kube/types.ts';

export interface Workloads {
  pods: PodSummary[];
  /** By the Node's name. */
  podsOn: Map<string | undefined, PodSummary[]>;
  pdbs: PodDisruptionBudget[];
  /** Before policy/v1, a PodDisruptionBudget with an empty selector selected nothing. */
  emptySelectsAll: boolean;
  /** By their claim, as `namespace/name`. */
  volumes: Map<string, PersistentVolume>;
}

export async function observeWorkloads(kube: KubeReader): Promise<Workloads> {
  const policy = await discoverPolicyApi(kube);
  const [{ items: pods }, pdbs, volumes] = await Promise.all([
    kube.scan(PODS, summarisePod),
    kube.list<PodDisruptionBudget>(`/apis/${policy.pdbs}/poddisruptionbudgets`),
    kube.list<PersistentVolume>('/api/v1/persistentvolumes'),
  ]);
  const claimOf = ({ spec }: PersistentVolume) => `${spec.claimRef?.namespace}/${spec.claimRef?.name}`;
  return {
    pods,
    podsOn: groupBy(pods, (pod) => pod.node),
    pdbs,
    emptySelectsAll: policy.pdbs === 'policy/v1',
    volumes: new Map(volumes.map((volume) => [claimOf(volume), volume])),
  };
}

export function volumesOf({ volumes }: Workloads, pod: PodSummary): PersistentVolume[] {
  return pod.claims.flatMap((claim) => volumes.get(`${pod.namespace}/${claim}`) ?? []);
}

export function isTiedToDisk(pod: PodSummary, workloads: Workloads): boolean {
  return volumesOf(workloads, pod).some(({ spec }) => spec.local ?? spec.hostPath);
}
