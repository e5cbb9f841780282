import { nodeNameOf, type Master } from './machine.ts';
import { hashOf } from './model/names.ts';
import type { Store } from './model/store.ts';
import { CONTROL_PLANE } from './registration.ts';
import type { World } from './world.ts';

const REVISION = 'kuberoll.dev/revision';

export function reportComponents(store: Store): void {
  const conditions = [{ type: 'Healthy', status: 'True', message: 'ok' }];
  for (const name of ['controller-manager', 'etcd-0', 'scheduler'])
    store.table('componentstatuses').upsert({ metadata: { name }, conditions });
}

/**
 * What kuberoll's master script does last. It marks its Node with what it booted with, and the master that finds
 * the same mark on all of them records that the cluster-wide parts have followed.
 */
export function announceRevision({ store, loop }: World, master: Master): void {
  const revision = hashOf([master.version, master.revision], 16);
  loop.soon(`revision ${master.name}`, () => {
    const own = store.nodes.get(nodeNameOf(master));
    if (own) store.nodes.update(own, { metadata: { annotations: { [REVISION]: revision } } });
    const masters = store.nodes
      .all()
      .filter(({ metadata }) => metadata.labels?.[CONTROL_PLANE] !== undefined);
    if (!masters.every(({ metadata }) => metadata.annotations?.[REVISION] === revision)) return;
    const metadata = { name: 'kuberoll', namespace: 'kube-system' };
    store.table('configmaps').upsert({ metadata, data: { version: master.version, revision } });
  });
}
