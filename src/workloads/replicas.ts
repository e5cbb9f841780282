import { MINUTE, SECOND } from '../core/duration.ts';
import { type NodeRules, nodeRulesOf } from '../kube/placement.ts';
import { type Workload, workloadOf } from '../kube/pods.ts';
import type { Index } from '../kube/watch.ts';
import type { ContainerStatus, Node, Pod } from '../kube/types.ts';

/** What the health gate knows of a pod. */
export interface Replica {
  uid: string;
  /** `namespace/name`. */
  id: string;
  node?: string;
  /** Of kind `Pod` if nothing keeps it. */
  workload: Workload;
  /** It has finished, or is being deleted. */
  isOver: boolean;
  isReady: boolean;
  /** When it last became Ready or started a container. */
  upSince: number;
  /** For a Ready pod that was restarted after a short run: when it has stayed up long enough to be believed. */
  steadyAt?: number;
  isUnschedulable: boolean;
  /** A container has crashed or cannot be started, so it is not merely slow. */
  isFailing: boolean;
  /** Why it is not Ready, in Kubernetes' words. */
  reason?: string;
  rules: NodeRules;
}

/** As messages name it: `Deployment default/web`. */
export const titleOf = ({ kind, id }: Pick<Workload, 'kind' | 'id'>) => `${kind} ${id}`;

export const isDaemon = ({ workload }: Replica) => workload.kind === 'DaemonSet';

const STARTING = ['ContainerCreating', 'PodInitializing'];
/** A container that ran for longer than this is not taken to be in a crash loop. */
const SHORT_RUN = MINUTE;
const STEADY_MARGIN = 5 * SECOND;

export function summariseReplica(pod: Pod): Replica {
  const { name, namespace = 'default', uid = name, deletionTimestamp } = pod.metadata;
  const { phase, conditions = [], initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const containers = [...initContainerStatuses, ...containerStatuses];
  const ready = conditions.find(({ type }) => type === 'Ready');
  const unscheduled = conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  const failure = containers
    .map(({ state }) => state?.waiting ?? (state?.terminated?.exitCode ? state.terminated : undefined))
    .find((state) => state?.reason && !STARTING.includes(state.reason));
  const times = [ready?.lastTransitionTime, ...containers.map(({ state }) => state?.running?.startedAt)];
  const isOver = deletionTimestamp !== undefined || phase === 'Succeeded' || phase === 'Failed';
  const id = `${namespace}/${name}`;
  // A placeholder of negative priority is there to be preempted.
  const workload = (pod.spec.priority ?? 0) < 0 ? undefined : workloadOf(pod);
  return {
    uid,
    id,
    node: pod.spec.nodeName,
    workload: workload ?? { apiVersion: 'v1', kind: 'Pod', id },
    isOver,
    isReady: ready?.status === 'True',
    upSince: Math.max(...times.map((time) => Date.parse(time ?? '') || 0)),
    steadyAt: ready?.status === 'True' ? Math.max(...containers.map(steadyAt), 0) || undefined : undefined,
    isUnschedulable: unscheduled !== undefined,
    isFailing: failure !== undefined,
    reason: inWords(failure ?? unscheduled ?? ready),
    rules: nodeRulesOf(pod.spec),
  };
}

/** With no readiness probe, a container is Ready at every restart. So it must outlast its last run twice over. */
function steadyAt({ state, lastState }: ContainerStatus): number {
  const { startedAt = '', finishedAt = '' } = lastState?.terminated ?? {};
  const lastRun = Date.parse(finishedAt) - Date.parse(startedAt);
  const restartedAt = Date.parse(state?.running?.startedAt ?? '');
  return restartedAt && lastRun <= SHORT_RUN ? restartedAt + 2 * lastRun + STEADY_MARGIN : 0;
}

/** A pod that may be between two crashes counts as failing until `steadyAt`. */
export function judgedAt(now: number, pod: Replica): Replica {
  if (!pod.steadyAt) return pod;
  const isReady = now >= pod.steadyAt;
  return {
    ...pod,
    isReady,
    isFailing: !isReady,
    reason: isReady ? undefined : 'just restarted after a crash',
  };
}

export function inWords({ reason, message }: { reason?: string; message?: string } = {}): string | undefined {
  return [reason, message?.trim().replace(/\.$/, '')].filter(Boolean).join(': ') || undefined;
}

/** The pods that a controller keeps and that are not over, found by their workload or their node. */
export class ReplicaIndex implements Index<Replica> {
  readonly #byUid = new Map<string, Replica>();
  /** Keyed by a workload's title, by a node's name, and by `UNREADY`. */
  readonly #lists = new Map<string, Set<Replica>>();

  get(uid = ''): Replica | undefined {
    return this.#byUid.get(uid);
  }

  of(workload: Pick<Workload, 'kind' | 'id'>): Replica[] {
    return this.#list(titleOf(workload));
  }

  on({ metadata }: Node): Replica[] {
    return this.#list(metadata.name);
  }

  unready(): Replica[] {
    return this.#list(UNREADY);
  }

  reset(replicas: Replica[]): void {
    this.#byUid.clear();
    this.#lists.clear();
    for (const replica of replicas) this.put(replica);
  }

  put(replica: Replica): void {
    this.remove(replica);
    if (replica.isOver || replica.workload.kind === 'Pod') return;
    this.#byUid.set(replica.uid, replica);
    for (const key of keysOf(replica)) this.#lists.set(key, (this.#lists.get(key) ?? new Set()).add(replica));
  }

  remove({ uid }: Replica): void {
    const known = this.#byUid.get(uid);
    if (!known) return;
    this.#byUid.delete(uid);
    for (const key of keysOf(known)) this.#lists.get(key)?.delete(known);
  }

  #list(key: string): Replica[] {
    return [...(this.#lists.get(key) ?? [])];
  }
}

const UNREADY = 'not Ready';

function keysOf({ workload, node, isReady }: Replica): string[] {
  return [titleOf(workload), node, isReady ? undefined : UNREADY].flatMap((key) => key ?? []);
}
