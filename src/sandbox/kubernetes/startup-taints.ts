import { SECOND } from '../../core/duration.ts';
import { nodeNameOf } from './machine.ts';
import type { Kubelet, World } from './world.ts';

/** Taints a Node at each boot, as a CNI's operator does until its agent runs there. A boot of another version is rid of it. */
export function applyStartupTaints({ store, loop, kubelets, startupTaints }: World, kubelet: Kubelet): void {
  const nodeName = nodeNameOf(kubelet.machine);
  for (const { version, seconds, ...taint } of kubelet.isMaster ? [] : startupTaints) {
    const set = (isOn: boolean) => {
      const node = store.nodes.get(nodeName);
      if (!node || kubelets.get(nodeName) !== kubelet) return;
      const others = (node.spec.taints ?? []).filter(({ key }) => key !== taint.key);
      const taints = isOn ? [...others, taint] : others;
      store.nodes.update(node, { spec: { taints: taints.length > 0 ? taints : undefined } });
    };
    set((version ?? kubelet.machine.version) === kubelet.machine.version);
    if (seconds !== undefined)
      loop.after(`lift ${taint.key} ${kubelet.bootId}`, seconds * SECOND, () => set(false));
  }
}
