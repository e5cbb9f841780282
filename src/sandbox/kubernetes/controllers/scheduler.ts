import { controllerOf, isActive, isReady, withConditions } from '../model/facts.ts';
import type { Node, Pod } from '../model/objects.ts';
import { tolerates } from '../model/selectors.ts';
import type { Store } from '../model/store.ts';
import { control, type World } from '../world.ts';
import { bindToExisting, claimsOf, provision, volumesOf } from './claims.ts';
import { suitsNeighbours } from './neighbours.ts';
import { CORDON_TAINT } from './nodes.ts';
import { hasRoom, matchesNode, reaches, repelling } from './placement.ts';

function isOpenTo({ spec }: Pod, node: Node): boolean {
  return (
    isReady(node) &&
    (!node.spec.unschedulable || tolerates(spec.tolerations, CORDON_TAINT)) &&
    repelling(spec, node).every(({ effect }) => effect === 'PreferNoSchedule') &&
    matchesNode(spec, node)
  );
}

/** Best first: not asked to be avoided, then away from the pod's siblings, then least busy. */
function ranked(store: Store, pod: Pod, nodes: Node[]): Node[] {
  const owner = controllerOf(pod);
  const siblings = new Map<string | undefined, number>();
  for (const { spec } of owner ? store.podsOf(owner.uid) : [])
    siblings.set(spec.nodeName, (siblings.get(spec.nodeName) ?? 0) + 1);
  return nodes
    .map((node) => ({
      node,
      avoided: repelling(pod.spec, node).length,
      shared: siblings.get(node.metadata.name) ?? 0,
      busy: store.podsOn(node.metadata.name).length,
    }))
    .sort((a, b) => a.avoided - b.avoided || a.shared - b.shared || a.busy - b.busy)
    .map(({ node }) => node);
}

function chooseNode(store: Store, pod: Pod): Node | undefined {
  if (claimsOf(store, pod).includes(undefined)) return undefined;
  const volumes = volumesOf(store, pod);
  const open = store.nodes
    .all()
    .filter((node) => isOpenTo(pod, node) && volumes.every((volume) => reaches(node, volume)))
    .filter(suitsNeighbours(store, pod));
  return ranked(store, pod, open).find((node) => hasRoom(store, pod, node));
}

function schedule(world: World, pod: Pod): void {
  for (const claim of claimsOf(world.store, pod)) if (claim) bindToExisting(world.store, claim);
  const node = chooseNode(world.store, pod);
  if (node) provision(world, pod, node);
  const outcome = node
    ? { status: 'True' }
    : { status: 'False', reason: 'Unschedulable', message: 'no node is available for this pod' };
  const conditions = withConditions(world.store.now(), pod.status.conditions, {
    type: 'PodScheduled',
    ...outcome,
  });
  world.store.pods.update(pod, { spec: { nodeName: node?.metadata.name }, status: { conditions } });
}

export function runScheduler(world: World): void {
  const { store, loop } = world;
  const revisit = control(world, 'schedule', store.pods, (pod) => {
    if (!pod.spec.nodeName && isActive(pod)) schedule(world, pod);
  });
  const retryAll = () => loop.soon('schedule again', () => store.podsOn(undefined).forEach(revisit));
  for (const table of [store.nodes, store.claims, store.volumes]) table.onChange(retryAll);
  store.pods.onChange(({ type, object, former }) => {
    if (type === 'DELETED' || !isActive(object) || object.spec.nodeName !== former?.spec.nodeName) retryAll();
  });
}
