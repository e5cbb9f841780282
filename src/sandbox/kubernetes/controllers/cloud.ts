import { SECOND } from '../../../core/duration.ts';
import { isHealthy } from '../model/facts.ts';
import { control, type World } from '../world.ts';

/** A kubelet with `--cloud-provider=external` registers a new Node with this. */
export const UNINITIALISED = {
  key: 'node.cloudprovider.kubernetes.io/uninitialized',
  value: 'true',
  effect: 'NoSchedule',
};

/** Whether one runs on the host's network of a VM whose account may read instances. */
export function hasCloudController({ store, kubelets }: World): boolean {
  return store.daemonSets
    .all()
    .filter(({ spec }) =>
      spec.template.spec.containers?.some(({ image }) => image?.includes('cloud-controller-manager')),
    )
    .flatMap(({ metadata }) => store.podsOf(metadata.uid))
    .some(
      (pod) =>
        isHealthy(pod) &&
        pod.spec.hostNetwork &&
        kubelets.get(pod.spec.nodeName ?? '')?.machine.isAllowed?.('compute.instances.get'),
    );
}

export function runCloudController(world: World): void {
  const { store, loop } = world;
  const revisit = control(world, 'initialise', store.nodes, (node) => {
    const taints = node.spec.taints?.filter(({ key }) => key !== UNINITIALISED.key) ?? [];
    if (taints.length === (node.spec.taints?.length ?? 0)) return;
    if (hasCloudController(world))
      store.nodes.update(node, { spec: { taints: taints.length > 0 ? taints : undefined } });
    else loop.timeout(`initialise again ${node.metadata.uid}`, SECOND, () => revisit(node));
  });
}
