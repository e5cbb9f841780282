import { hasCode, KuberollError, orFailure } from '../core/errors.ts';
import { Pending } from '../core/wait.ts';
import type { Kube } from '../kube/client.ts';
import { StatusError } from '../kube/errors.ts';
import type { PodSummary } from '../kube/pods.ts';
import { evictionVersion } from '../kube/policy.ts';
import type { PersistentVolume } from '../kube/types.ts';

/** One try at evicting a pod. The answer is `Pending` if it must be tried again, and a refusal if that would not help. */
export async function evict(
  kube: Kube,
  { id, name, namespace, uid, ready }: PodSummary,
  deletesUnready = false,
): Promise<Pending | { refusal: string } | undefined> {
  const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
  const eviction = {
    apiVersion: await evictionVersion(kube),
    kind: 'Eviction',
    metadata: { name, namespace },
    // A StatefulSet's pod may be back under the same name, on another node.
    deleteOptions: { preconditions: { uid } },
  };
  const error = await orFailure(kube.once<object>('POST', `${path}/eviction`, eviction));
  if (!(error instanceof KuberollError) || error.code === 'not-found') return undefined;
  if (deletesUnready && !ready && error.code === 'too-many-requests')
    return kube.delete(path, uid).then(() => undefined);
  const cause = error instanceof StatusError ? error.reason : error.message.replace(/\.$/, '');
  const refusal = `pod ${id} could not be evicted: ${cause}`;
  // Kubernetes answers 403 in a namespace that is being deleted, whose pods go by themselves.
  if (error.transient || error.code === 'conflict' || /being terminated/.test(cause))
    return new Pending(refusal);
  if (hasCode(error, 'kube-forbidden', 'kube-unauthenticated')) throw error;
  return { refusal };
}

/** The disks of pods that stay, which will not detach. */
export async function volumeHandles(kube: Kube, pods: PodSummary[]): Promise<string[]> {
  const paths = pods.flatMap(({ namespace, claims }) =>
    claims.map((claim) => `/api/v1/namespaces/${namespace}/persistentvolumeclaims/${claim}`),
  );
  const handles = paths.map(async (path) => {
    const name = (await kube.find<{ spec: { volumeName?: string } }>(path))?.spec.volumeName;
    const volume = name ? await kube.find<PersistentVolume>(`/api/v1/persistentvolumes/${name}`) : undefined;
    return volume?.spec.csi?.volumeHandle ?? volume?.spec.gcePersistentDisk?.pdName ?? [];
  });
  return (await Promise.all(handles)).flat();
}
