import { groupBy, unique } from '../core/collections.ts';
import { unless } from '../core/errors.ts';
import type { KubeReader } from '../kube/client.ts';
import { PODS, type PodSummary } from '../kube/pods.ts';
import { discoverPolicyApi } from '../kube/policy.ts';
import type { Labels, ObjectMeta, PodDisruptionBudget, PersistentVolume } from '../kube/types.ts';
import { type PlannedPod, podReader } from './placement.ts';

export interface Workloads {
  pods: PlannedPod[];
  /** By the Node's name. */
  podsOn: Map<string | undefined, PlannedPod[]>;
  pdbs: PodDisruptionBudget[];
  /** Before policy/v1, a PodDisruptionBudget with an empty selector selected nothing. */
  emptySelectsAll: boolean;
  /** By their claim, as `namespace/name`. */
  volumes: Map<string, PersistentVolume>;
  namespaceLabels: (name: string) => Labels;
}

export async function observeWorkloads(kube: KubeReader): Promise<Workloads> {
  const policy = await discoverPolicyApi(kube);
  const [{ items: pods }, pdbs] = await Promise.all([
    kube.scan(PODS, podReader()),
    kube.list<PodDisruptionBudget>(`/apis/${policy.pdbs}/poddisruptionbudgets`),
  ]);
  const hasClaims = pods.some(({ claims }) => claims.length > 0);
  const volumes = hasClaims ? await kube.list<PersistentVolume>('/api/v1/persistentvolumes') : [];
  const claimOf = ({ spec }: PersistentVolume) => `${spec.claimRef?.namespace}/${spec.claimRef?.name}`;
  const terms = unique(pods.map(({ rules }) => rules)).flatMap((rules) =>
    rules ? [...rules.affinity, ...rules.antiAffinity] : [],
  );
  const namespaceLabels = terms.some((term) => term.namespaceSelector)
    ? await unless(['kube-forbidden'], readNamespaces(kube))
    : undefined;
  return {
    // Without the right to list them, a namespace is known only by the label that holds its name.
    namespaceLabels: namespaceLabels ?? nameLabel,
    pods,
    podsOn: groupBy(pods, (pod) => pod.node),
    pdbs,
    emptySelectsAll: policy.pdbs === 'policy/v1',
    volumes: new Map(volumes.map((volume) => [claimOf(volume), volume])),
  };
}

const nameLabel = (name: string): Labels => ({ 'kubernetes.io/metadata.name': name });

export async function readNamespaces(kube: KubeReader): Promise<(name: string) => Labels> {
  const all = await kube.list<{ metadata: ObjectMeta }>('/api/v1/namespaces');
  const labels = new Map(all.map(({ metadata }) => [metadata.name, metadata.labels]));
  return (name) => labels.get(name) ?? nameLabel(name);
}

export function volumesOf({ volumes }: Workloads, pod: PodSummary): PersistentVolume[] {
  if (pod.claims.length === 0) return [];
  return pod.claims.flatMap((claim) => volumes.get(`${pod.namespace}/${claim}`) ?? []);
}

export function isTiedToDisk(pod: PodSummary, workloads: Workloads): boolean {
  return volumesOf(workloads, pod).some(({ spec }) => spec.local ?? spec.hostPath);
}
