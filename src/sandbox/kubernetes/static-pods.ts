import { nodeNameOf, type Master } from './machine.ts';
import { MIRROR, ownedBy } from './model/facts.ts';
import { hashOf } from './model/names.ts';
import type { Store } from './model/store.ts';
import type { Kubelet } from './world.ts';

const CONTROL_PLANE = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

/** The tag of each static pod's image, by component. */
function componentsOf({ machine, isMaster }: Kubelet): Record<string, string> {
  if (!isMaster) return machine.boot === 'kube-env' ? { 'kube-proxy': machine.version } : {};
  return {
    ...Object.fromEntries(CONTROL_PLANE.map((component) => [component, machine.version])),
    [machine.boot === 'kube-env' ? 'etcd-server' : 'etcd']: `${(machine as Master).etcdVersion}-0`,
  };
}

/** Shows the machine's static pods in the API. One whose manifest has changed is made again. */
export function mirrorStaticPods(store: Store, kubelet: Kubelet): void {
  const nodeName = nodeNameOf(kubelet.machine);
  const node = store.nodes.get(nodeName);
  if (!node) return;
  for (const [component, tag] of Object.entries(componentsOf(kubelet))) {
    const name = `${component}-${nodeName}`;
    const hash = hashOf([name, tag, node.metadata.uid], 32);
    const former = store.pods.get(name, 'kube-system');
    if (former?.metadata.annotations?.[MIRROR] === hash) continue;
    store.pods.remove(former);
    store.pods.create({
      metadata: {
        name,
        namespace: 'kube-system',
        labels: { component, tier: kubelet.isMaster ? 'control-plane' : 'node' },
        annotations: { [MIRROR]: hash, 'kubernetes.io/config.source': 'file' },
        ownerReferences: ownedBy('v1', 'Node', node),
      },
      spec: {
        nodeName,
        hostNetwork: true,
        containers: [
          { name: component, image: `registry.k8s.io/${component.replace(/^etcd-server$/, 'etcd')}:${tag}` },
        ],
      },
      status: { phase: 'Pending' },
    });
  }
}
