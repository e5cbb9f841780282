import { kubernetesCases } from '../sandbox/kubernetes/cases/all.ts';
import { NODES } from '../sandbox/kubernetes/support/bench.ts';
import { machine } from '../sandbox/kubernetes/support/cluster.ts';
import { startControlPlane } from './support/control-plane.ts';

describe.each(['v1.33.4', 'v1.34.3'])('Kubernetes %s', (version) => {
  kubernetesCases(async () => {
    const plane = await startControlPlane(version);
    for (const name of NODES) await plane.kubelets.boot(machine(name, { version }));
    return plane;
  });
});
