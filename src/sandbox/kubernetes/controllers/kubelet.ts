import { parseDuration, SECOND } from '../../../core/duration.ts';
import { deleteNow } from '../model/deletion.ts';
import { isActive, isReady, isTerminating, timestamp, withReadiness } from '../model/facts.ts';
import type { Pod } from '../model/objects.ts';
import { control, type World } from '../world.ts';
import { attachedTo, disksOf } from './volumes.ts';

/** A scenario directs a pod through annotations: `ready-after`, `stop-after` and `phase`. */
function direction(pod: Pod, name: string): string | undefined {
  return pod.metadata.annotations?.[`sandbox.kuberoll.dev/${name}`];
}

function delayOf(pod: Pod, name: string, usual: number): number {
  const text = direction(pod, name) ?? '';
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

function run(world: World, pod: Pod): void {
  const { store, timings } = world;
  const attached = attachedTo(store.nodes.get(pod.spec.nodeName));
  if (!disksOf(store, pod).every((disk) => attached.includes(disk))) return;
  const report = (latest: Pod, phase: string, ready: boolean) =>
    store.pods.update(latest, { status: { phase, conditions: withReadiness(store.now(), latest, ready) } });

  const phase = direction(pod, 'phase') ?? 'Running';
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
    if (!kubelets.has(pod.spec.nodeName ?? '')) return;
    if (isTerminating(pod)) stop(world, pod);
    else if (isActive(pod)) run(world, pod);
  });
  store.nodes.onChange(({ object, former }) => {
    if (object.status !== former?.status) store.podsOn(object.metadata.name).forEach(revisit);
  });
}
