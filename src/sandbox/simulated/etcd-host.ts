import { BootFailure, dataDiskOf, type Guest, openPorts } from './guest.ts';

/** Marks a VM that runs an etcd member and no kubelet. */
export const ETCD_HOST_KEY = 'sandbox-etcd-host';

export async function bootEtcdHost(guest: Guest): Promise<void> {
  const { name, internalIp: address } = guest.machine;
  const [residence] = guest.world.residences.values();
  if (!residence) throw new BootFailure('There is no etcd cluster to join.');
  guest.cluster = residence.cluster;
  await residence.cluster.bootEtcd({ name, address, dataDisk: dataDiskOf(guest) });
  openPorts(guest, residence.cluster);
}
