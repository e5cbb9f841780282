import { once } from 'node:events';
import { request } from 'node:http';
import { Duplex, PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { KubeConfig, PortForward } from '@kubernetes/client-node';
import { httpsClient } from '../kubernetes/support/client.ts';
import { machine, master, startCluster } from '../kubernetes/support/cluster.ts';

const NEXT = { version: 'v1.34.3', bootDisk: 'second' };
const idsOf = (cluster) => cluster.etcd.members.map(({ id }) => id);
const etcdTls = async (cluster) => ({ ca: cluster.etcdAuthority.cert, ...(await cluster.etcdCertificate()) });

async function boot(cluster, number, more) {
  const outcomes = [];
  await cluster.bootMaster(master(number, { ...more, onOutcome: (outcome) => outcomes.push(outcome) }));
  cluster.settle();
  return outcomes;
}

test('a master keeps its member through its disk, and the cluster follows once all are new', async () => {
  const { cluster } = await startCluster({ masters: 3, nodes: 0 });
  const before = idsOf(cluster);
  const applied = [];
  for (const number of [1, 2, 3]) {
    cluster.destroy(`master-${number}`);
    expect(await boot(cluster, number, NEXT)).toEqual([{ how: 'rejoined' }]);
    applied.push(cluster.get('configmaps', 'kuberoll', 'kube-system').data.version);
  }
  expect(applied).toEqual(['v1.33.4', 'v1.33.4', 'v1.34.3']);
  expect(idsOf(cluster)).toEqual(before);
  expect(cluster.get('pods', 'kube-apiserver-master-2', 'kube-system').spec.containers[0].image).toMatch(
    /:v1.34.3$/,
  );
  expect(cluster.ledger.report().quorumLost).toEqual([]);
});

test('taking down a second master costs the quorum, and the API with it', async () => {
  const { cluster, clientWith } = await startCluster({ masters: 3, nodes: 0 });
  const tls = { ca: cluster.authority.cert, ...(await cluster.adminCertificate()) };
  const last = httpsClient(await cluster.listen('master-3'), tls);
  cluster.destroy('master-1');
  expect((await last.get('/readyz')).status).toBe(200);
  cluster.destroy('master-2');

  expect(cluster.ledger.report().quorumLost).toEqual(['master-2']);
  const replies = await Promise.all(['/version', '/readyz', '/api/v1/nodes'].map((path) => last.get(path)));
  expect(replies.map(({ status }) => status)).toEqual([200, 500, 500]);
  await expect(clientWith(tls).get('/version')).rejects.toThrow(/socket|ECONNRESET/);
});

test('an empty disk joins only once its former member is removed, and never founds again', async () => {
  const { cluster } = await startCluster({ masters: 3, nodes: 0 });
  cluster.destroy('master-3');
  expect(await boot(cluster, 3, { dataDisk: 'blank' })).toMatchObject([{ failed: 'member-exists' }]);
  cluster.etcd.remove(idsOf(cluster)[2]);
  expect(await boot(cluster, 3, { dataDisk: 'blank' })).toEqual([{ how: 'joined' }]);

  const lone = (await startCluster({ nodes: 0 })).cluster;
  expect(await boot(lone, 1, { dataDisk: 'blank', isAlone: true })).toMatchObject([{ failed: 'empty-disk' }]);
});

test('a master that boots before the founder waits for it', async () => {
  const { cluster } = await startCluster({ masters: 0, nodes: 0 });
  const early = await boot(cluster, 2, { mayFound: false });
  expect(early).toEqual([]);
  expect([await boot(cluster, 1), early]).toEqual([[{ how: 'founded' }], [{ how: 'joined' }]]);
});

test('a stalled member is not ready until it catches up', async () => {
  const { cluster } = await startCluster({ masters: 3, nodes: 0 });
  const catchUp = cluster.etcd.stall('master-2');
  const outcomes = await boot(cluster, 2, NEXT);
  expect([outcomes, cluster.isServing('master-2')]).toEqual([[], false]);
  catchUp();
  expect([outcomes, cluster.isServing('master-2')]).toEqual([[{ how: 'rejoined' }], true]);
});

test('a restore brings back a deleted object in a new cluster, and a damaged snapshot changes nothing', async () => {
  const { cluster } = await startCluster({
    nodes: 0,
    manifests: [{ kind: 'ConfigMap', metadata: { name: 'precious' } }],
  });
  const gateway = httpsClient(await cluster.listen('master-1', 2379), await etcdTls(cluster));
  const lines = (await text(await gateway.open('POST', '/v3/maintenance/snapshot', {}))).trim().split('\n');
  const snapshot = Buffer.concat(lines.map((line) => Buffer.from(JSON.parse(line).result.blob, 'base64')));
  const restoring = (bytes) => ({ restore: { id: 'first', snapshot: bytes, members: [master(1)] } });
  const former = cluster.etcd.id;
  cluster.remove('configmaps', 'precious');

  expect(await boot(cluster, 1, restoring(snapshot.subarray(0, -32)))).toMatchObject([{ failed: 'restore' }]);
  expect(cluster.get('configmaps', 'precious')).toBeUndefined();
  expect(await boot(cluster, 1, restoring(snapshot))).toEqual([{ how: 'restored' }]);
  expect(cluster.get('configmaps', 'precious')).toBeDefined();
  expect(cluster.etcd.id).not.toBe(former);
});

test("a lone master on a copy of its disk is the same member, with that moment's objects", async () => {
  const { cluster } = await startCluster({
    nodes: 0,
    manifests: [{ kind: 'ConfigMap', metadata: { name: 'precious' } }],
  });
  cluster.copyDisk('data-1', 'snapshot');
  cluster.remove('configmaps', 'precious');
  cluster.copyDisk('snapshot', 'copy');
  expect(await boot(cluster, 1, { dataDisk: 'copy' })).toEqual([{ how: 'rejoined' }]);
  expect(cluster.get('configmaps', 'precious')).toBeDefined();
});

test('after going back in time, a node that has been upgraded since reports its version again', async () => {
  const { cluster } = await startCluster({ nodes: 1 });
  cluster.copyDisk('data-1', 'copy');
  cluster.bootNode(machine('node-1', NEXT));
  cluster.settle();
  await boot(cluster, 1, { dataDisk: 'copy' });
  expect(cluster.get('nodes', 'node-1').status.nodeInfo.kubeletVersion).toBe(NEXT.version);
});

describe("the official client's port-forward", () => {
  async function forward({ cluster, server }, pod) {
    const config = new KubeConfig();
    config.loadFromString(JSON.stringify(await cluster.kubeconfig({ server, context: 'test' })));
    const [readable, writable] = [new PassThrough(), new PassThrough()];
    await new PortForward(config).portForward('kube-system', pod, [2379], readable, null, writable);
    return Duplex.from({ readable, writable }).on('error', () => {});
  }

  test("reaches another master's member", async () => {
    const started = await startCluster({ masters: 3, nodes: 0 });
    const options = {
      socket: await forward(started, 'etcd-master-2'),
      host: 'localhost',
      ...(await etcdTls(started.cluster)),
    };
    const call = request({
      method: 'POST',
      path: '/v3/maintenance/status',
      createConnection: () => connect(options),
    });
    const [response] = await once(call.end('{}'), 'response');
    expect(JSON.parse(await text(response)).header.member_id).toBe(idsOf(started.cluster)[1]);
  });

  test('is the only way to the plain etcd 2 of a master of 2016, which has no gateway', async () => {
    const started = await startCluster({ masters: 0, nodes: 0 });
    await boot(started.cluster, 1, { boot: 'kube-env', version: 'v1.5.0' });
    const socket = await forward(started, 'etcd-server-master-1');
    const call = request({ method: 'POST', path: '/v3/maintenance/status', createConnection: () => socket });
    expect((await once(call.end('{}'), 'response'))[0].statusCode).toBe(404);
    expect(started.cluster.listener('master-1', 2379)).toBeUndefined();
  });

  test('fails for a missing pod and a dead VM', async () => {
    const started = await startCluster({ masters: 3, nodes: 0 });
    started.cluster.stop('master-2');
    await expect(forward(started, 'etcd-absent')).rejects.toMatchObject({
      message: expect.stringContaining('404'),
    });
    await expect(forward(started, 'etcd-master-2')).rejects.toMatchObject({
      message: expect.stringContaining('500'),
    });
  });
});
