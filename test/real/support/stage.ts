import { toLoopback } from '../../../src/sandbox/network.ts';
import { eventually } from '../../sandbox/kubernetes/support/client.ts';
import { startControlPlane } from './control-plane.ts';

export function machineOf({ metadata, spec, status }) {
  const { name, labels } = metadata;
  const [address, version] = [status.addresses[0].address, status.nodeInfo.kubeletVersion];
  const zone = labels['topology.kubernetes.io/zone'];
  const { cpu, memory } = status.allocatable;
  const size = { cpus: Number(cpu), memoryMb: Number.parseInt(memory) / 1024 };
  return { name, version, zone, address, providerId: spec.providerID, ...size };
}

/** Puts a real control plane at the address of a sandbox's master, and has the sandbox's VMs join that instead. */
export async function withRealControlPlane(box) {
  const { cluster } = box;
  const [master, ...others] = ['master', 'minion'].flatMap((role) =>
    cluster.list('nodes').filter(({ metadata }) => metadata.name.includes(role)),
  );
  const [internal, external] = master.status.addresses.map(({ address }) => address);
  const plane = await startControlPlane(master.status.nodeInfo.kubeletVersion, {
    authority: cluster.authority,
    names: [internal, external],
  });
  const { api, kubelets } = plane;

  await kubelets.boot(machineOf(master));
  await api.patch(`/api/v1/nodes/${master.metadata.name}`, { spec: { unschedulable: true } });
  for (const node of others) await kubelets.boot(machineOf(node));
  // A Node is born tainted as not ready.
  await eventually(async () =>
    expect(JSON.stringify(await api.read('/api/v1/nodes'))).not.toContain('not-ready'),
  );

  box.world.network.serve(internal, 443, toLoopback(plane.port));
  cluster.bootNode = (machine) => void kubelets.boot(machine);
  cluster.stop = (name) => kubelets.stop(name);
  return plane;
}
