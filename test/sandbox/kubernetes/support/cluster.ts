import { createCluster } from '../../../../src/sandbox/kubernetes/cluster.ts';
import { httpsClient } from './client.ts';

const opened = [];
afterAll(() => Promise.all(opened.map((each) => each.close())));

export function machine(name, more = {}) {
  return {
    name,
    providerId: `gce://demo/us-central1-b/${name}`,
    zone: 'us-central1-b',
    address: '10.128.0.9',
    machineType: 'e2-standard-2',
    cpus: 2,
    memoryMb: 8192,
    version: 'v1.33.4',
    boot: 'kube-env',
    bootDisk: 'first',
    ...more,
  };
}

export function master(number, more = {}) {
  const place = { address: `10.128.0.1${number}`, dataDisk: `data-${number}` };
  return machine(`master-${number}`, { boot: 'kubeadm', ...place, ...more });
}

/** A running cluster with nodes named node-1 and so on, and an administrator's client. */
export async function startCluster({
  version = 'v1.33.4',
  masters = 1,
  nodes = 3,
  manifests = [],
  ...options
} = {}) {
  const cluster = await createCluster({ name: 'test', version, ...options });
  for (let number = 1; number <= masters; number++) await cluster.bootMaster(master(number, { version }));
  for (let number = 1; number <= nodes; number++) cluster.bootNode(machine(`node-${number}`, { version }));
  cluster.settle();
  cluster.apply(manifests);
  cluster.settle();
  cluster.ledger.reset();

  const server = await cluster.listen();
  const clientWith = (tls, headers) => httpsClient(server, { ca: cluster.authority.cert, ...tls }, headers);
  opened.push(cluster);
  return { cluster, server, clientWith, api: clientWith(await cluster.adminCertificate()) };
}
