import { SECOND } from '../../../core/duration.ts';
import { isFinished, isTerminating, timestamp } from './facts.ts';
import type { KubeObject, Pod } from './objects.ts';
import type { Store } from './store.ts';
import type { Table } from './table.ts';

function markDeleted<T extends KubeObject>(table: Table<T>, object: T, graceSeconds: number): void {
  const deletionTimestamp = timestamp(table.now() + graceSeconds * SECOND);
  table.update(object, { metadata: { deletionTimestamp, deletionGracePeriodSeconds: graceSeconds } });
}

/** Removes the object, unless a finalizer holds it. */
export function deleteNow<T extends KubeObject>(table: Table<T>, object: T): void {
  if (!object.metadata.finalizers?.length) table.remove(object);
  else if (object.metadata.deletionGracePeriodSeconds !== 0) markDeleted(table, object, 0);
}

/** A pod that may be running is only marked: its kubelet removes it once it has stopped. */
export function deletePod({ pods }: Store, pod: Pod, graceSeconds?: number): void {
  const grace = graceSeconds ?? pod.spec.terminationGracePeriodSeconds ?? 30;
  if (grace === 0 || !pod.spec.nodeName || isFinished(pod)) deleteNow(pods, pod);
  else if (!isTerminating(pod)) markDeleted(pods, pod, grace);
}
