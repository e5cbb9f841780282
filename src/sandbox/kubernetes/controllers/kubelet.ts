import { parseDuration, SECOND } from '../../../core/duration.ts';
import { deleteNow } from '../model/deletion.ts';
import { directionOf, isActive, isReady, isTerminating, timestamp, withReadiness } from '../model/facts.ts';
import type { Pod } from '../model/objects.ts';
import { control, type Kubelet, type World } from '../world.ts';
import {
  backOffSeconds,
  CRASH_LOOP,
  type Crashes,
  failedStatus,
  failureOf,
  restartedContainers,
} from './failures.ts';
import { attachedTo, disksOf } from './volumes.ts';

/** For each boot, by uid, the pods whose `fails-after` has passed. */
const crashed = new WeakMap<Kubelet, Map<string, Crashes>>();

function delayOf(pod: Pod, name: string, usual: number): number {
  const text = directionOf(pod, name) ?? '';
  return text === 'never' ? Infinity : (parseDuration(text) ?? usual);
}

/** Takes a step after a delay, if both the pod and the same boot of its kubelet are still there. */
function later(
  { store, loop, kubelets }: World,
  step: string,
  pod: Pod,
  ms: number,
  act: (pod: Pod) => void,
): void {
  const nodeName = pod.spec.nodeName ?? '';
  const kubelet = kubelets.get(nodeName);
  if (ms === Infinity) return;
  loop.after(`${step} ${pod.metadata.uid} ${kubelet?.bootId}`, ms, () => {
    const latest = store.pods.latest(pod);
    if (latest && kubelets.get(nodeName) === kubelet) act(latest);
  });
}

function stop(world: World, pod: Pod): void {
  const wish = delayOf(pod, 'stop-after', world.timings.podStopMs);
  const grace = (pod.metadata.deletionGracePeriodSeconds ?? 0) * SECOND;
  const ms = wish === Infinity ? wish : Math.min(wish, grace);
  later(world, 'stop', pod, ms, (latest) => deleteNow(world.store.pods, latest));
}

/** Reports the failure that a scenario asks for, once it is due. */
function hasFailed(world: World, pod: Pod, kubelet: Kubelet): boolean {
  const { store, loop, kubelets } = world;
  const { uid } = pod.metadata;
  const reason = failureOf(pod, kubelet);
  if (!reason) return false;
  const ms = delayOf(pod, 'fails-after', 0);
  const crashes = crashed.get(kubelet)?.get(uid);
  const noteAfter = (step: string, delay: number, next: () => Crashes) =>
    loop.timeout(`${step} ${uid} ${kubelet.bootId}`, delay, () => {
      crashed.set(kubelet, (crashed.get(kubelet) ?? new Map<string, Crashes>()).set(uid, next()));
      const latest = store.pods.latest(pod);
      if (latest && isActive(latest) && kubelets.get(latest.spec.nodeName ?? '') === kubelet)
        run(world, latest, kubelet);
    });
  if (ms === 0 || (crashes && !crashes.restartedAt)) {
    const conditions = withReadiness(store.now(), pod, false);
    store.pods.update(pod, { status: { ...failedStatus(pod, reason, crashes), conditions } });
    if (crashes && reason === CRASH_LOOP)
      noteAfter('restart', backOffSeconds(crashes.count) * SECOND, () => ({
        ...crashes,
        restartedAt: store.now(),
      }));
    return true;
  }
  const startedAt = crashes?.restartedAt ?? store.now();
  if (isReady(pod) && ms < Infinity)
    noteAfter('crash', ms, () => ({ count: (crashes?.count ?? 0) + 1, startedAt, finishedAt: store.now() }));
  return false;
}

function run(world: World, pod: Pod, kubelet: Kubelet): void {
  const { store, timings } = world;
  const attached = attachedTo(store.nodes.get(pod.spec.nodeName));
  if (!disksOf(store, pod).every((disk) => attached.includes(disk))) return;
  if (hasFailed(world, pod, kubelet)) return;
  const crashes = crashed.get(kubelet)?.get(pod.metadata.uid);
  const containerStatuses = crashes?.restartedAt
    ? restartedContainers(pod, crashes, crashes.restartedAt)
    : null;
  if (directionOf(pod, 'fails')) store.pods.update(pod, { status: { containerStatuses } });
  const report = (latest: Pod, phase: string, ready: boolean) =>
    store.pods.update(latest, { status: { phase, conditions: withReadiness(store.now(), latest, ready) } });

  const phase = directionOf(pod, 'phase') ?? 'Running';
  const ms = phase === 'Running' ? delayOf(pod, 'ready-after', timings.podStartMs) : Infinity;
  if (pod.status.phase === 'Pending' && phase !== 'Pending')
    store.pods.update(pod, { status: { startTime: timestamp(store.now()) } });
  if (pod.status.phase !== phase || ms === Infinity) report(pod, phase, false);
  if (!isReady(pod))
    later(world, 'start', pod, ms, (latest) => isActive(latest) && report(latest, phase, true));
}

export function runKubelets(world: World): void {
  const { store, kubelets } = world;
  const revisit = control(world, 'kubelet', store.pods, (pod) => {
    const kubelet = kubelets.get(pod.spec.nodeName ?? '');
    if (!kubelet) return;
    if (isTerminating(pod)) stop(world, pod);
    else if (isActive(pod)) run(world, pod, kubelet);
  });
  store.nodes.onChange(({ object, former }) => {
    if (object.status !== former?.status) store.podsOn(object.metadata.name).forEach(revisit);
  });
}
