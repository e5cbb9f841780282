import pMap from 'p-map';
import { failure, hasCode, KuberollError } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { Pending, type Wait, waitFor } from '../core/wait.ts';
import { counted, listed } from '../core/words.ts';
import type { Kube } from '../kube/client.ts';
import { NODES } from '../kube/nodes.ts';
import { isBare, losesData, PODS, type PodSummary, summarisePod } from '../kube/pods.ts';
import { evictionVersion } from '../kube/policy.ts';
import { tolerates } from '../kube/selectors.ts';
import { isReady, type Node, type PersistentVolume } from '../kube/types.ts';
import type { Session } from '../session/session.ts';

/** The code of every error after which the node is unharmed and could be left for later. */
export const BLOCKED = 'blocked';

const REMEDY =
  'The VM was kept. Mend the cause and run again, raise --drain-timeout, or go past it with --on-blocked defer.';
const CORDON_TAINT = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
const EVICTIONS_AT_ONCE = 16;

interface DrainOptions {
  /** For a rollback. Pods that the upgrade broke use up their budget, which then protects even them. */
  deletesUnready?: boolean;
}

/** Empties a cordoned Node as `kubectl drain` does, then waits for its volumes to detach. */
export async function drain(session: Session, node: string, options: DrainOptions = {}): Promise<void> {
  const { kube, spec } = session;
  const evict = evictor(kube, node, options);
  const first = await podsOn(kube, node);
  // A scheduler that has not yet seen the cordon can still bind a pod. One that tolerates it would come back for ever.
  const isLeaving = (pod: PodSummary) =>
    !pod.stays &&
    (!tolerates(pod.placement.tolerations ?? [], CORDON_TAINT) || first.some(({ uid }) => uid === pod.uid));
  let left = first.filter(isLeaving);
  if (left.length > 0) say(session, node, `evicting ${counted(left.length, 'pod')}`);

  const keptVolumes = await volumeHandles(
    kube,
    first.filter((pod) => pod.stays),
  );
  const wait: Wait = {
    what: `${node} to drain`,
    timeoutMs: spec.upgrade.drainTimeout,
    eager: true,
    code: BLOCKED,
    remedy: REMEDY,
  };
  await waitFor(session, wait, async () => {
    const running = left.filter((pod) => !pod.terminating);
    refuseUnwaivedLoss(running, node, spec.upgrade.waive);
    const refusals = await pMap(running, evict, { concurrency: EVICTIONS_AT_ONCE });
    left = (await podsOn(kube, node)).filter(isLeaving);
    const refusal = refusals.find(Boolean);
    if (refusal) return new Pending(refusal);

    const current = await kube.find<Node>(`${NODES}/${node}`);
    // A dead kubelet stops no pod and unmounts nothing. Deleting its VM does both.
    if (!isReady(current) && left.every((pod) => pod.terminating)) return;
    if (left.length > 0) return new Pending(`${listed(left.map((pod) => pod.id))} did not stop`);
    const attached =
      current?.status?.volumesAttached?.filter(
        ({ name }) => !keptVolumes.some((handle) => name.endsWith(handle)),
      ) ?? [];
    return attached.length > 0
      ? new Pending(`${listed(attached.map(({ name }) => name))} did not detach`)
      : undefined;
  });
}

async function podsOn(kube: Kube, node: string): Promise<PodSummary[]> {
  return (await kube.scan(PODS, summarisePod, { fieldSelector: `spec.nodeName=${node}` })).items;
}

/** The plan checked for these, but they may have come since. */
function refuseUnwaivedLoss(pods: PodSummary[], node: string, waived: string[]): void {
  const losses = [
    { check: 'bare-pods', loses: isBare, why: 'has no controller to make it again' },
    { check: 'empty-dir', loses: losesData, why: 'has data in an emptyDir volume' },
  ];
  for (const { check, loses, why } of losses) {
    const pod = waived.includes(check) ? undefined : pods.find(loses);
    const remedy = `The VM was kept. Let the pod finish and run again, or pass --waive ${check}.`;
    if (pod) throw failure(BLOCKED, `Cannot drain ${node}: pod ${pod.id} ${why}.`, remedy);
  }
}

/** One try at evicting a pod. The answer is why it must be tried again, if it must. */
function evictor(kube: Kube, node: string, { deletesUnready }: DrainOptions) {
  return async ({ id, name, namespace, uid, ready }: PodSummary): Promise<string | undefined> => {
    const eviction = {
      apiVersion: await evictionVersion(kube),
      kind: 'Eviction',
      metadata: { name, namespace },
    };
    const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    try {
      await kube.once('POST', `${path}/eviction`, eviction);
    } catch (error) {
      if (hasCode(error, 'not-found')) return undefined;
      if (deletesUnready && !ready && hasCode(error, 'too-many-requests'))
        return kube.delete(path, uid).then(() => undefined);
      if (!(error instanceof KuberollError) || hasCode(error, 'kube-unauthenticated')) throw error;
      const cause = error.message.replace(/^Kubernetes refused \S+ \S+ /, '').replace(/\.$/, '');
      const refusal = `pod ${id} could not be evicted: ${cause}`;
      if (error.transient || hasCode(error, 'conflict') || /being terminated/.test(cause)) return refusal;
      throw hasCode(error, 'kube-forbidden')
        ? error
        : failure(BLOCKED, `Cannot drain ${node}: ${refusal}.`, REMEDY);
    }
    return undefined;
  };
}

/** The disks of pods that stay, which will not detach. */
async function volumeHandles(kube: Kube, pods: PodSummary[]): Promise<string[]> {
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
