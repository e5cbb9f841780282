import { eventually } from './support/client.ts';
import { machine, startCluster } from './support/cluster.ts';
import { budget, daemonSet, deployment, eviction, isReady, statefulSet } from './support/objects.ts';

const NEVER = { notReadyMs: 3_600_000 };
const TOKEN = 'abcdef.0123456789abcdef';
const tokenSecret = (more = {}) => ({
  kind: 'Secret',
  metadata: { name: 'bootstrap-token-abcdef', namespace: 'kube-system' },
  type: 'bootstrap.kubernetes.io/token',
  stringData: {
    'token-id': 'abcdef',
    'token-secret': '0123456789abcdef',
    'usage-bootstrap-authentication': 'true',
    ...more,
  },
});
const bootOf = (cluster, name) => cluster.get('nodes', name)?.status.nodeInfo.bootID;
const placesOf = (cluster) => cluster.list('pods', 'default').map((pod) => pod.spec.nodeName);

function boot(cluster, name, more) {
  cluster.bootNode(machine(name, more));
  cluster.settle();
}

describe('a VM that dies', () => {
  test('leaves a Node that still looks Ready', async () => {
    const { cluster } = await startCluster({ timings: NEVER });
    cluster.destroy('node-1');
    cluster.settle();
    expect(isReady(cluster.get('nodes', 'node-1'))).toBe(true);
  });

  test('for good leaves a Node that goes unreachable and lingers, with its pods', async () => {
    const { cluster } = await startCluster({
      nodes: 1,
      timings: { notReadyMs: 1 },
      manifests: [deployment('web', 1)],
    });
    cluster.destroy('node-1');
    await eventually(() =>
      expect(cluster.get('nodes', 'node-1').spec.taints).toContainEqual({
        key: 'node.kubernetes.io/unreachable',
        effect: 'NoSchedule',
      }),
    );
    expect(cluster.list('pods', 'default').map(isReady)).toEqual([false]);
  });

  test('comes back onto its Node, with the cordon and annotations but a new boot', async () => {
    const { cluster } = await startCluster();
    cluster.patch('nodes', 'node-1', {
      metadata: { annotations: { note: 'kept' } },
      spec: { unschedulable: true },
    });
    const before = cluster.get('nodes', 'node-1');
    cluster.destroy('node-1');
    boot(cluster, 'node-1', { version: 'v1.34.3', bootDisk: 'second' });

    expect(cluster.get('nodes', 'node-1')).toMatchObject({
      metadata: { uid: before.metadata.uid, annotations: { note: 'kept' } },
      spec: { unschedulable: true },
      status: { nodeInfo: { kubeletVersion: 'v1.34.3' } },
    });
    expect(bootOf(cluster, 'node-1')).not.toBe(before.status.nodeInfo.bootID);
  });

  test('loses its Node to a cloud controller', async () => {
    const { cluster } = await startCluster({ deletesNodes: true });
    cluster.destroy('node-1');
    cluster.settle();
    expect(cluster.get('nodes', 'node-1')).toBeUndefined();
  });
});

describe('kubeadm join', () => {
  const kubeadm = (more) => ({ boot: 'kubeadm', joinToken: TOKEN, ...more });

  test('waits for a live bootstrap token, and says so once', async () => {
    const { cluster } = await startCluster({
      manifests: [tokenSecret({ expiration: '2020-01-01T00:00:00Z' })],
    });
    const lines = [];
    boot(cluster, 'new', kubeadm({ log: (line) => lines.push(line) }));
    expect(lines).toEqual([expect.stringContaining('no valid bootstrap token with the id "abcdef"')]);
    expect(bootOf(cluster, 'new')).toBeUndefined();

    cluster.apply([tokenSecret()]);
    cluster.settle();
    expect(isReady(cluster.get('nodes', 'new'))).toBe(true);
  });

  test('is refused until the old Ready Node is deleted', async () => {
    const { cluster } = await startCluster({ timings: NEVER, manifests: [tokenSecret()] });
    const before = bootOf(cluster, 'node-1');
    cluster.destroy('node-1');
    boot(cluster, 'node-1', kubeadm({ bootDisk: 'second' }));
    expect(bootOf(cluster, 'node-1')).toBe(before);

    cluster.remove('nodes', 'node-1');
    cluster.settle();
    expect(isReady(cluster.get('nodes', 'node-1'))).toBe(true);
  });

  test('is not needed after a reboot', async () => {
    const { cluster } = await startCluster({ timings: NEVER, manifests: [tokenSecret()] });
    boot(cluster, 'new', kubeadm());
    const before = bootOf(cluster, 'new');
    cluster.remove('secrets', 'bootstrap-token-abcdef', 'kube-system');
    cluster.stop('new');
    boot(cluster, 'new', kubeadm());
    expect(bootOf(cluster, 'new')).not.toBe(before);
  });
});

test('a disk keeps its pod in its zone, and is detached before it moves', async () => {
  const { cluster, api } = await startCluster({
    nodes: 1,
    timings: { detachMs: 3_600_000 },
    manifests: [statefulSet('db', 1)],
  });
  const disksOn = (name) => cluster.get('nodes', name).status.volumesAttached?.length ?? 0;
  boot(cluster, 'far', { zone: 'us-central1-c' });
  cluster.patch('nodes', 'node-1', { spec: { unschedulable: true } });
  await api.post('/api/v1/namespaces/default/pods/db-0/eviction', eviction('db-0'));
  await eventually(() =>
    expect(cluster.get('pods', 'db-0').status.conditions[0].reason).toBe('Unschedulable'),
  );

  cluster.bootNode(machine('near'));
  await eventually(() => expect(placesOf(cluster)).toEqual(['near']));
  expect([disksOn('node-1'), disksOn('near'), isReady(cluster.get('pods', 'db-0'))]).toEqual([1, 0, false]);
  cluster.settle();
  expect([disksOn('node-1'), disksOn('near'), isReady(cluster.get('pods', 'db-0'))]).toEqual([0, 1, true]);
  expect(cluster.list('volumeattachments').map(({ spec }) => spec.nodeName)).toEqual(['near']);
});

describe('the ledger', () => {
  const app = [deployment('web', 3), budget('web', { maxUnavailable: 1 }), daemonSet('agent')];
  const webOn = (cluster, node) =>
    cluster.list('pods').find(({ metadata, spec }) => metadata.labels.app === 'web' && spec.nodeName === node)
      .metadata.name;

  test('holds nothing against a drained node', async () => {
    const { cluster, api } = await startCluster({ manifests: app });
    const name = webOn(cluster, 'node-1');
    cluster.patch('nodes', 'node-1', { spec: { unschedulable: true } });
    await api.post(`/api/v1/namespaces/default/pods/${name}/eviction`, eviction(name));
    cluster.settle();
    cluster.destroy('node-1');
    expect(cluster.ledger.report()).toEqual({
      brokenBudgets: [],
      killedPods: [],
      evictions: { [`default/${name}`]: 1 },
      attachedAtDeath: [],
      quorumLost: [],
      peakUnavailable: 1,
      leastAvailable: 2,
    });
  });

  test('counts pods killed with their VM or deleted, and the one that breaks the budget', async () => {
    const { cluster, api } = await startCluster({ timings: NEVER, manifests: app });
    const [first, second] = [webOn(cluster, 'node-1'), webOn(cluster, 'node-2')];
    cluster.destroy('node-1');
    await api.delete(`/api/v1/namespaces/default/pods/${second}`);
    expect(cluster.ledger.report()).toMatchObject({
      killedPods: [`default/${first}`, `default/${second}`],
      brokenBudgets: [{ budget: 'default/web', pod: `default/${second}`, cause: 'it was deleted' }],
    });
  });

  test('counts a disk that was still attached, but not an accident', async () => {
    const { cluster } = await startCluster({ nodes: 2, manifests: [statefulSet('db', 2)] });
    cluster.destroy('node-1', { accident: true });
    cluster.destroy('node-2');
    expect(cluster.ledger.report()).toMatchObject({
      attachedAtDeath: ['node-2'],
      killedPods: [expect.any(String)],
    });
  });

  test('counts a VM as unavailable while it is recreated, but not once it has left or before it first works', async () => {
    const { cluster } = await startCluster();
    boot(cluster, 'surge');
    cluster.destroy('node-3');
    for (const name of ['node-1', 'node-2']) cluster.destroy(name);
    for (const name of ['node-1', 'node-2']) boot(cluster, name, { bootDisk: 'second' });
    expect(cluster.ledger.report()).toMatchObject({ peakUnavailable: 2, leastAvailable: 1 });
  });
});

test('filler pods are healthy, and as large as real ones', async () => {
  const { cluster, api } = await startCluster({ nodes: 20 });
  cluster.addFillerPods(10);
  cluster.settle();
  const { items } = await api.read('/api/v1/namespaces/team-0/pods');
  expect(items.filter(isReady)).toHaveLength(200);
  expect(JSON.stringify(items[0]).length).toBeGreaterThan(6000);
  expect(cluster.list('poddisruptionbudgets').map(({ status }) => status.disruptionsAllowed)).toEqual([
    10, 10, 10, 10,
  ]);
});

test.each(['k3s', 'rke2'])(
  '%s refuses a known name with a new disk until its Node is deleted',
  async (distribution) => {
    const { cluster } = await startCluster({ nodes: 0 });
    const lines = [];
    const bootOn = (bootDisk) =>
      boot(cluster, 'edge', { boot: 'custom', distribution, bootDisk, log: (line) => lines.push(line) });
    bootOn('first');
    const first = bootOf(cluster, 'edge');
    bootOn('first');
    const rebooted = bootOf(cluster, 'edge');
    expect(rebooted).not.toBe(first);

    cluster.destroy('edge');
    bootOn('second');
    expect([bootOf(cluster, 'edge'), lines.at(-1)]).toEqual([
      rebooted,
      expect.stringContaining('node password rejected'),
    ]);

    cluster.remove('nodes', 'edge');
    cluster.settle();
    expect(isReady(cluster.get('nodes', 'edge'))).toBe(true);
  },
);

test('a finalizer keeps the Node of a VM that is gone, even from the cloud controller', async () => {
  const { cluster, api } = await startCluster({ deletesNodes: true });
  cluster.patch('nodes', 'node-1', { metadata: { finalizers: ['example.com/hold'] } });
  cluster.destroy('node-1');
  cluster.settle();
  expect(cluster.get('nodes', 'node-1').metadata.deletionTimestamp).toBeDefined();

  await api.patch('/api/v1/nodes/node-1', { metadata: { finalizers: null } });
  expect(cluster.get('nodes', 'node-1')).toBeUndefined();
});

test('a Node that flaps is not Ready for a while, and the ledger still counts its pods as running', async () => {
  const { cluster } = await startCluster({ nodes: 1, manifests: [deployment('web', 1), daemonSet('logs')] });
  cluster.flap('node-1', 1);
  expect(cluster.ledger.exposure('node-1')).toEqual({
    pods: [{ pod: expect.stringContaining('web'), since: expect.any(Number) }],
  });
  await eventually(() => expect(cluster.ledger.exposure('node-1').availableSince).toBeDefined());

  cluster.stop('node-1', { accident: true });
  expect(cluster.ledger.exposure('node-1')).toEqual({ pods: [] });
});
