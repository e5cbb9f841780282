import { PODS } from './support/bench.ts';
import { eventually } from './support/client.ts';
import { machine, startCluster } from './support/cluster.ts';
import { daemonSet, eviction, isReady, pod, webhook } from './support/objects.ts';

const NEW = 'v1.34.3';
const directed = (directions) =>
  Object.fromEntries(
    Object.entries(directions).map(([key, value]) => [`sandbox.kuberoll.dev/${key}`, value]),
  );

function reboot(cluster, version) {
  cluster.bootNode(machine('node-1', { version }));
  cluster.settle();
}

function stateOf(cluster) {
  const [one] = cluster.list('pods', 'default');
  return [isReady(one), one.status.phase, one.status.containerStatuses?.[0].state.waiting.reason];
}

test.each([
  ['CrashLoopBackOff', 'Running'],
  ['ImagePullBackOff', 'Pending'],
])('a pod shows %s only under the kubelet version that it fails on', async (fails, phase) => {
  const manifests = [daemonSet('cni', { annotations: directed({ fails, 'fails-on': NEW }) })];
  const { cluster } = await startCluster({ nodes: 1, manifests });
  expect(stateOf(cluster)).toEqual([true, 'Running', undefined]);
  reboot(cluster, NEW);
  expect(stateOf(cluster)).toEqual([false, phase, fails]);
  reboot(cluster, 'v1.33.4');
  expect(stateOf(cluster)).toEqual([true, 'Running', undefined]);
});

test('a pod can be Ready first, and crash later', async () => {
  const annotations = directed({ fails: 'CrashLoopBackOff', 'fails-on': NEW, 'fails-after': '20ms' });
  const { cluster } = await startCluster({ nodes: 1, manifests: [daemonSet('cni', { annotations })] });
  reboot(cluster, NEW);
  expect(stateOf(cluster)).toEqual([true, 'Running', undefined]);
  await eventually(() => expect(stateOf(cluster)).toEqual([false, 'Running', 'CrashLoopBackOff']));
  cluster.settle();
  expect(stateOf(cluster)[0]).toBe(false);
});

test('a startup taint stays on a Node of its version, unless it is given an end', async () => {
  const taint = { key: 'agent-not-ready', effect: 'NoSchedule' };
  const startupTaints = [
    { ...taint, version: NEW },
    { key: 'brief', effect: 'NoSchedule', seconds: 5 },
  ];
  const { cluster } = await startCluster({ nodes: 1, startupTaints });
  const taints = () => cluster.get('nodes', 'node-1').spec.taints;
  expect(taints()).toBeUndefined();
  reboot(cluster, NEW);
  expect(taints()).toEqual([taint]);
  reboot(cluster, 'v1.33.4');
  expect(taints()).toBeUndefined();
});

test('a webhook can deny an eviction for a time', async () => {
  const mover = webhook('mover', {
    resources: ['pods/eviction'],
    clientConfig: { url: 'https://127.0.0.1' },
  });
  mover.metadata.annotations = directed({ 'deny-for': '50ms' });
  const { api } = await startCluster({ manifests: [pod('a'), mover] });
  const evict = () => api.post(`${PODS}/a/eviction`, eviction('a'));
  expect(await evict()).toMatchObject({
    status: 400,
    body: { message: 'admission webhook "mover.example.com" denied the request: not yet' },
  });
  await eventually(async () => expect((await evict()).status).toBe(201));
});
