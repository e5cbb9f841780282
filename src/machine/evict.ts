import pMap from 'p-map';
import { clauseOf, hasCode, KuberollError, orFailure } from '../core/errors.ts';
import { Pending } from '../core/wait.ts';
import { isWaived } from '../core/waivers.ts';
import type { Kube } from '../kube/client.ts';
import { StatusError } from '../kube/errors.ts';
import { isBare, isFinished, losesData, namesOf, type PodSummary } from '../kube/pods.ts';
import { evictionVersion } from '../kube/policy.ts';
import type { PersistentVolume } from '../kube/types.ts';
import { howToWaive, type Session } from '../session/session.ts';
import type { Relocation } from './relocation.ts';

/** An admission webhook or policy may mean "not yet", whatever status it gives. */
const DENIAL = /admission webhook .* denied the request|ValidatingAdmissionPolicy .* denied request/;

const EVICTIONS_AT_ONCE = 16;

const LOSSES = [
  { check: 'bare-pods', loses: isBare, why: 'has no controller to make it again' },
  { check: 'empty-dir', loses: losesData, why: 'has data in an emptyDir volume' },
];

interface Refused {
  cause: string;
  remedy?: string;
}

interface EvictOptions {
  relocation?: Relocation;
  /** A pod on a node that is down has nothing left to finish. */
  isNodeUp: boolean;
  /** Whether a pod that is not Ready may be deleted in spite of its PodDisruptionBudget or its annotation. */
  mayDeleteUnready: () => Promise<boolean>;
}

/** One try for each pod. `held` are last replicas, `pending` must be tried again, and after a refusal that would not help. */
export async function evictEach(
  run: Session,
  pods: PodSummary[],
  { relocation, isNodeUp, mayDeleteUnready }: EvictOptions,
): Promise<{ held: PodSummary[]; pending?: Pending; refusal?: Refused }> {
  const loss = lossAmong(run, pods);
  if (loss) return { held: [], refusal: loss };
  const held: PodSummary[] = [];
  const attempt = async (pod: PodSummary) => {
    const mustFinish =
      pod.doNotEvict && run.spec.upgrade.doNotEvict === 'wait' && isNodeUp && !isFinished(pod);
    if (mustFinish && (pod.ready || !(await mayDeleteUnready())))
      return new Pending(`pod ${pod.id} is annotated as not to be evicted`);
    if (relocation && !relocation.claim(pod)) return void held.push(pod);
    const answer = await evict(run.kube, pod, mayDeleteUnready);
    if (answer) relocation?.unclaim(pod);
    return answer;
  };
  const answers = await pMap(pods, attempt, { concurrency: EVICTIONS_AT_ONCE });
  return {
    held,
    pending: answers.find((answer) => answer instanceof Pending),
    refusal: answers.find((answer): answer is Refused => answer !== undefined && 'cause' in answer),
  };
}

/** The plan checked for these, but they may have come since. */
function lossAmong({ spec, command }: Session, pods: PodSummary[]): Refused | undefined {
  for (const { check, loses, why } of LOSSES) {
    const pod = pods.find((one) => loses(one) && !isWaived(spec.upgrade.waive, check, namesOf(one)));
    const remedy = `The VM was kept. Let the pod finish and run again, or go on with ${howToWaive(command, check)}.`;
    if (pod) return { cause: `pod ${pod.id} ${why}`, remedy };
  }
  return undefined;
}

async function evict(
  kube: Kube,
  { id, name, namespace, uid, ready }: PodSummary,
  mayDelete: () => Promise<boolean>,
): Promise<Pending | Refused | undefined> {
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
  const cause = error instanceof StatusError ? error.reason : clauseOf(error);
  if (DENIAL.test(cause)) return new Pending(`the eviction of pod ${id} was denied: ${cause}`);
  if (!ready && error.code === 'too-many-requests' && (await mayDelete()))
    return kube.delete(path, uid).then(() => undefined);
  const refusal = `pod ${id} could not be evicted: ${cause}`;
  // Kubernetes answers 403 in a namespace that is being deleted, whose pods go by themselves.
  if (error.transient || error.code === 'conflict' || /being terminated/.test(cause))
    return new Pending(refusal);
  if (hasCode(error, 'kube-forbidden', 'kube-unauthenticated')) throw error;
  return { cause: refusal };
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
