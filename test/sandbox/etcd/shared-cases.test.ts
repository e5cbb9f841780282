// test/real/etcd-gateway.test.ts puts the same cases to three real members.
import { httpsClient } from '../kubernetes/support/client.ts';
import { master, startCluster } from '../kubernetes/support/cluster.ts';
import { gatewayCases } from './cases.ts';

const peerUrlAt = (address) => `https://${address}:2380`;

gatewayCases(async () => {
  const { cluster } = await startCluster({ masters: 3, nodes: 0 });
  const tls = { ca: cluster.etcdAuthority.cert, ...(await cluster.etcdCertificate()) };
  async function memberOn(vm) {
    const { name, address } = vm;
    const url = await cluster.listen(name, 2379);
    const power = { start: () => cluster.bootMaster(vm), stop: () => cluster.stop(name) };
    return { name, address, url, peerUrl: peerUrlAt(address), api: httpsClient(url, tls), ...power };
  }
  const members = await Promise.all([1, 2, 3].map((number) => memberOn(master(number))));
  return { members, authority: cluster.etcdAuthority, peerUrlAt };
});
