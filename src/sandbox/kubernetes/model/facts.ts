import type { Condition, KubeObject, Node, Owner, Pod } from './objects.ts';

export const MIRROR = 'kubernetes.io/config.mirror';

/** The API keeps whole seconds. */
export const timestamp = (ms: number): string => `${new Date(ms).toISOString().slice(0, 19)}Z`;

export function keyOf({ metadata }: { metadata: { name: string; namespace?: string } }): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}

/** A scenario directs an object through annotations, such as a pod's `ready-after`. */
export function directionOf({ metadata }: KubeObject, name: string): string | undefined {
  return metadata.annotations?.[`sandbox.kuberoll.dev/${name}`];
}

export function controllerOf(object: KubeObject): Owner | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

export function ownedBy(apiVersion: string, kind: string, { metadata }: KubeObject): Owner[] {
  return [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
}

export function readinessOf(object: Pod | Node): string | undefined {
  return object.status.conditions?.find(({ type }) => type === 'Ready')?.status;
}

export const isReady = (object: Pod | Node): boolean => readinessOf(object) === 'True';
export const isTerminating = (object: KubeObject): boolean => object.metadata.deletionTimestamp !== undefined;
export const isFinished = (pod: Pod): boolean => ['Succeeded', 'Failed'].includes(pod.status.phase);
export const isActive = (pod: Pod): boolean => !isFinished(pod) && !isTerminating(pod);
export const isHealthy = (pod: Pod): boolean => isReady(pod) && !isTerminating(pod);
export const isMirror = (pod: Pod): boolean => pod.metadata.annotations?.[MIRROR] !== undefined;

/** The conditions with `changes` in force. A transition time moves only when its status does, and a heartbeat only when a kubelet writes. */
export function withConditions(
  now: number,
  conditions: Condition[] = [],
  ...changes: Condition[]
): Condition[] {
  const byType = new Map(conditions.map((condition) => [condition.type, condition]));
  for (const change of changes) {
    const former = byType.get(change.type);
    const lastTransitionTime = former?.status === change.status ? former.lastTransitionTime : timestamp(now);
    const lastHeartbeatTime = change.lastHeartbeatTime ?? former?.lastHeartbeatTime;
    byType.set(change.type, {
      ...change,
      lastTransitionTime,
      ...(lastHeartbeatTime && { lastHeartbeatTime }),
    });
  }
  return [...byType.values()];
}

export function withReadiness(now: number, pod: Pod, ready: boolean): Condition[] {
  const status = ready ? 'True' : 'False';
  return withConditions(
    now,
    pod.status.conditions,
    { type: 'Ready', status },
    { type: 'ContainersReady', status },
  );
}
