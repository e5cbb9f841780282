import { sum } from '../core/collections.ts';
import { formatDuration, SECOND } from '../core/duration.ts';
import { tryJson } from '../core/json.ts';
import { listed } from '../core/words.ts';
import type { KubeReader } from './client.ts';
import { isDoNotEvict } from './do-not-evict.ts';
import { thousandths } from './quantity.ts';
import {
  isReady,
  type Labels,
  type NodeSelector,
  type ObjectMeta,
  type Pod,
  type Toleration,
} from './types.ts';

export const PODS = '/api/v1/pods';

/** In thousandths, by resource name. */
export type Resources = Record<string, number>;

/** What decides where a pod may run. */
export interface Placement {
  nodeSelector?: Labels;
  affinity?: NodeSelector;
  tolerations?: Toleration[];
}

/** The controller that keeps a pod's replicas: for a ReplicaSet's pod, its Deployment. */
export interface Workload {
  apiVersion: string;
  kind: string;
  /** `namespace/name`. */
  id: string;
}

/** What draining needs to know of a pod: a small part of it. */
export interface PodSummary {
  /** `namespace/name`. */
  id: string;
  namespace: string;
  name: string;
  uid?: string;
  node?: string;
  labels?: Labels;
  /** The kind of its controller. */
  owner?: string;
  workload?: Workload;
  /** A mirror or DaemonSet pod, which a drain leaves running. */
  stays: boolean;
  phase?: string;
  ready: boolean;
  terminating: boolean;
  /** Of a pod that is being deleted: what it may be waiting for. */
  heldBy?: string;
  /** It is annotated as not to be evicted. */
  doNotEvict: boolean;
  hasEmptyDir: boolean;
  claims: string[];
  requests: Resources;
  placement: Placement;
}

export const isFinished = ({ phase }: PodSummary) => phase === 'Succeeded' || phase === 'Failed';

/** Nothing would make this pod again. */
export const isBare = (pod: PodSummary) => !pod.owner && !pod.stays && !isFinished(pod);

export const losesData = (pod: PodSummary) => pod.hasEmptyDir && !pod.stays && !isFinished(pod);

/** The names by which a check can be waived for a pod: its workload's, and its own. */
export const namesOf = ({ workload, id }: PodSummary): string[] => (workload ? [workload.id, id] : [id]);

export function summarisePod(pod: Pod): PodSummary {
  const { name, namespace = 'default', uid, labels, annotations, deletionTimestamp } = pod.metadata;
  const { nodeName, nodeSelector, affinity, tolerations } = pod.spec;
  const volumes = pod.spec.volumes ?? [];
  const owner = controllerOf(pod)?.kind;
  return {
    id: `${namespace}/${name}`,
    namespace,
    name,
    uid,
    node: nodeName,
    labels,
    owner,
    workload: workloadOf(pod),
    stays: owner === 'DaemonSet' || annotations?.['kubernetes.io/config.mirror'] !== undefined,
    phase: pod.status?.phase,
    ready: isReady(pod),
    terminating: Boolean(deletionTimestamp),
    heldBy: deletionTimestamp && heldBy(pod),
    doNotEvict: isDoNotEvict(pod),
    hasEmptyDir: volumes.some((volume) => volume.emptyDir),
    claims: volumes.flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []),
    requests: requestsOf(pod),
    placement: {
      nodeSelector,
      tolerations,
      affinity: affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution,
    },
  };
}

function heldBy({ metadata: { finalizers = [], deletionGracePeriodSeconds = 0 } }: Pod): string {
  return finalizers.length > 0
    ? `it is held by the finalizer ${listed(finalizers)}`
    : `its grace period is ${formatDuration(deletionGracePeriodSeconds * SECOND)}`;
}

type Controller = NonNullable<ObjectMeta['ownerReferences']>[number];

export function workloadOf(pod: Pod): Workload | undefined {
  const { namespace = 'default', labels } = pod.metadata;
  const controller = controllerOf(pod);
  if (!controller || controller.kind === 'Node') return undefined;
  const { apiVersion = 'v1', kind, name } = controller;
  const suffix = `-${labels?.['pod-template-hash']}`;
  // A rollout moves a Deployment's replicas from one ReplicaSet to another.
  return kind === 'ReplicaSet' && name.endsWith(suffix)
    ? { apiVersion, kind: 'Deployment', id: `${namespace}/${name.slice(0, -suffix.length)}` }
    : { apiVersion, kind, id: `${namespace}/${name}` };
}

function controllerOf({ metadata }: Pod): Controller | undefined {
  const controller = metadata.ownerReferences?.find((owner) => owner.controller);
  // Before 1.6 most controllers signed their pods with an annotation instead.
  const createdBy = metadata.annotations?.['kubernetes.io/created-by'];
  if (controller || !createdBy) return controller;
  return (tryJson(createdBy) as { reference?: Controller } | undefined)?.reference;
}

/** As the scheduler counts: containers and sidecars together, or the largest init container if that is more. */
function requestsOf({ spec }: Pod): Resources {
  const inits = spec.initContainers ?? [];
  const running = [...(spec.containers ?? []), ...inits.filter((init) => init.restartPolicy === 'Always')];
  const requests: Resources = { pods: 1000 };
  for (const name of [...running, ...inits].flatMap(({ resources }) =>
    Object.keys(resources?.requests ?? {}),
  )) {
    const amount = ({ resources }: (typeof running)[number]) =>
      thousandths(resources?.requests?.[name] ?? '0');
    requests[name] ??= Math.max(sum(running, amount), ...inits.map(amount));
  }
  return requests;
}

export async function podsOn(kube: KubeReader, node: string): Promise<PodSummary[]> {
  return (await kube.scan(PODS, summarisePod, { fieldSelector: `spec.nodeName=${node}` })).items;
}
