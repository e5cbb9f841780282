import { deleteNow } from '../model/deletion.ts';
import { isReady, readinessOf, withConditions, withReadiness } from '../model/facts.ts';
import type { Node, Taint } from '../model/objects.ts';
import type { Store } from '../model/store.ts';
import { control, type World } from '../world.ts';

const CONDITION_TAINTS_SINCE = 12;
export const CORDON_TAINT = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
const NOT_READY = 'node.kubernetes.io/not-ready';
const UNREACHABLE = 'node.kubernetes.io/unreachable';

function taintsDue(node: Node): Taint[] {
  const key = readinessOf(node) === 'Unknown' ? UNREACHABLE : NOT_READY;
  const unready = ['NoSchedule', 'NoExecute'].map((effect) => ({ key, effect }));
  return [...(node.spec.unschedulable ? [CORDON_TAINT] : []), ...(isReady(node) ? [] : unready)];
}

/** Mirrors a cordon and the Ready condition in taints, a moment later and in a write of its own. */
function taintByCondition({ nodes }: Store, node: Node): void {
  const isOurs = ({ key }: Taint) => [CORDON_TAINT.key, NOT_READY, UNREACHABLE].includes(key);
  const same = (a: Taint) => (b: Taint) => a.key === b.key && a.effect === b.effect;
  const [present, due] = [node.spec.taints ?? [], taintsDue(node)];
  const taints = [
    ...present.filter((taint) => !isOurs(taint) || due.some(same(taint))),
    ...due.filter((taint) => !present.some(same(taint))),
  ];
  nodes.update(node, { spec: { taints: taints.length > 0 ? taints : undefined } });
}

export function markPodsNotReady(store: Store, nodeName: string): void {
  for (const pod of store.podsOn(nodeName).filter(isReady))
    store.pods.update(pod, { status: { conditions: withReadiness(store.now(), pod, false) } });
}

export function markUnreachable(store: Store, nodeName: string): void {
  const node = store.nodes.get(nodeName);
  if (!node) return;
  const conditions = withConditions(store.now(), node.status.conditions, {
    type: 'Ready',
    status: 'Unknown',
    reason: 'NodeStatusUnknown',
    message: 'Kubelet stopped posting node status.',
  });
  store.nodes.update(node, { status: { conditions } });
  markPodsNotReady(store, nodeName);
}

/** Until this timeout passes, a dead machine's Node and pods look as well as ever. */
export function awaitSilence({ store, loop, timings, kubelets }: World, nodeName: string): void {
  loop.cancel(`silence ${nodeName}`);
  loop.timeout(`silence ${nodeName}`, timings.notReadyMs, () => {
    if (!kubelets.has(nodeName)) markUnreachable(store, nodeName);
  });
}

export function runNodes(world: World): void {
  const { store, loop, timings } = world;
  control(world, 'taint', store.nodes, (node) => {
    if (world.minor() >= CONDITION_TAINTS_SINCE) taintByCondition(store, node);
  });
  store.nodes.onChange(({ type, object: { metadata } }) => {
    if (type !== 'DELETED') return;
    const leases = store.table('leases');
    leases.remove(leases.get(metadata.name, 'kube-node-lease'));
    // Pods outlive their Node for a while, and run again if it comes back in time.
    loop.timeout(`orphans ${metadata.uid}`, timings.notReadyMs, () => {
      if (!store.nodes.get(metadata.name))
        for (const pod of store.podsOn(metadata.name)) deleteNow(store.pods, pod);
    });
  });
}
