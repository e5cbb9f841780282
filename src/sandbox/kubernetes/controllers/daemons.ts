import { deletePod } from '../model/deletion.ts';
import { controllerOf, isHealthy } from '../model/facts.ts';
import type { Node, Pod, Workload } from '../model/objects.ts';
import type { Store } from '../model/store.ts';
import { control, type World } from '../world.ts';
import { matchesNode, repelling } from './placement.ts';
import { requestPod } from './templates.ts';

const GENERATION = 'pod-template-generation';

/** A daemon puts up with all that the node controller says of a node, a cordon included. */
function belongsOn({ spec }: Workload, node: Node): boolean {
  const taints = repelling(spec.template.spec, node).filter(({ effect }) => effect !== 'PreferNoSchedule');
  return (
    matchesNode(spec.template.spec, node) && taints.every(({ key }) => key.startsWith('node.kubernetes.io/'))
  );
}

function isCurrent(set: Workload, pod: Pod): boolean {
  return pod.metadata.labels?.[GENERATION] === String(set.metadata.generation);
}

function keepDaemon(world: World, set: Workload, node: Node, retry: () => void): void {
  const { store } = world;
  const nodeName = node.metadata.name;
  const pod = store.podsOn(nodeName).find((other) => controllerOf(other)?.uid === set.metadata.uid);
  if (pod && !isCurrent(set, pod)) deletePod(store, pod);
  if (pod || !belongsOn(set, node)) return;
  const labels = { [GENERATION]: String(set.metadata.generation) };
  requestPod(world, 'DaemonSet', set, retry, { metadata: { labels }, spec: { nodeName } });
}

function report(store: Store, set: Workload): void {
  const pods = store.podsOf(set.metadata.uid).filter((pod) => store.nodes.get(pod.spec.nodeName));
  const ready = pods.filter(isHealthy).length;
  const status = {
    observedGeneration: set.metadata.generation,
    desiredNumberScheduled: pods.length,
    currentNumberScheduled: pods.length,
    updatedNumberScheduled: pods.filter((pod) => isCurrent(set, pod)).length || undefined,
    numberMisscheduled: 0,
    numberReady: ready,
    numberAvailable: ready || undefined,
  };
  store.daemonSets.update(set, { status });
}

export function runDaemons(world: World): void {
  const { store } = world;
  const revisitNode = control(world, 'daemons', store.nodes, (node) => {
    for (const set of store.daemonSets.all()) keepDaemon(world, set, node, () => revisitNode(node));
  });
  store.daemonSets.onChange(({ object, former }) => {
    if (object.metadata.generation !== former?.metadata.generation) store.nodes.all().forEach(revisitNode);
  });
  const revisitSet = control(world, 'daemon status', store.daemonSets, (set) => report(store, set));
  store.pods.onChange(({ type, object: pod }) => {
    if (controllerOf(pod)?.kind !== 'DaemonSet') return;
    if (type === 'DELETED') revisitNode(store.nodes.get(pod.spec.nodeName));
    revisitSet(store.ownerOf(pod));
  });
}
