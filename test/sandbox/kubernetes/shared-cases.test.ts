// test/real/kubernetes.test.ts puts the same cases to a real control plane.
import { join } from 'node:path';
import { scratch } from '../../support/cli.ts';
import { kubernetesCases } from './cases/all.ts';
import { machine, startCluster } from './support/cluster.ts';
import { NODES } from './support/bench.ts';

kubernetesCases(async () => {
  const { cluster, server, api } = await startCluster({ nodes: 0 });
  // The real control plane has no Node for its master, and no static pods.
  cluster.remove('nodes', 'master-1');
  for (const pod of cluster.list('pods')) cluster.remove('pods', pod.metadata.name, 'kube-system');
  for (const name of NODES) cluster.bootNode(machine(name, { boot: 'custom' }));
  cluster.settle();
  const kubeconfig = JSON.stringify(await cluster.kubeconfig({ server, context: 'test' }));
  return {
    version: 'v1.33.4',
    server,
    api,
    authority: cluster.authority,
    kubeconfig: join(scratch({ kubeconfig }), 'kubeconfig'),
    async withoutControllers(work) {
      const resume = cluster.pauseControllers();
      await work().finally(resume);
    },
  };
});
