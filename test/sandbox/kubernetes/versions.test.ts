// What the servers of 2016 did differently, as their source has it.
import { startCluster } from './support/cluster.ts';
import { budget, daemonSet, deployment, eviction } from './support/objects.ts';

const PODS = '/api/v1/namespaces/default/pods';
const manifests = [deployment('web', 3), budget('web', { minAvailable: 2 }), daemonSet('agent')];
const podsOf = async (api, app) => (await api.read(`${PODS}?labelSelector=app=${app}`)).items;

test.each([
  ['v1.4.6', 'policy/v1alpha1', 'policy/v1beta1', 200],
  ['v1.5.0', 'policy/v1beta1', 'policy/v1', 200],
  ['v1.33.4', 'policy/v1', 'policy/v1alpha1', 201],
])('%s evicts through %s, and refuses %s', async (version, offered, other, granted) => {
  const { api } = await startCluster({ version, manifests });
  const [
    {
      metadata: { name },
    },
  ] = await podsOf(api, 'web');
  const evict = async (apiVersion) =>
    (await api.post(`${PODS}/${name}/eviction`, eviction(name, { apiVersion }))).status;

  expect((await api.read('/version')).gitVersion).toBe(version);
  expect((await api.read('/apis/policy')).preferredVersion.groupVersion).toBe(offered);
  expect((await api.read(`/apis/${offered}/poddisruptionbudgets`)).items).toHaveLength(1);
  expect((await api.get(`/apis/${other}/poddisruptionbudgets`)).status).toBe(404);
  expect([await evict(other), await evict(offered)]).toEqual([400, granted]);
});

test('1.4 says only whether a budget allows a disruption, and not which version an Eviction has', async () => {
  const { api } = await startCluster({ version: 'v1.4.6', manifests });
  const { items } = await api.read('/apis/policy/v1alpha1/poddisruptionbudgets');
  expect(items[0].status).toEqual({
    disruptionAllowed: true,
    currentHealthy: 3,
    desiredHealthy: 2,
    expectedPods: 3,
  });
  expect((await api.read('/api/v1')).resources).toContainEqual({
    name: 'pods/eviction',
    namespaced: true,
    kind: 'Eviction',
  });
});

test("1.5 names a daemon's owner only in an annotation", async () => {
  const { api } = await startCluster({ version: 'v1.5.0', manifests });
  const [[agent], [web]] = [await podsOf(api, 'agent'), await podsOf(api, 'web')];
  expect(agent.metadata.ownerReferences).toBeUndefined();
  expect(JSON.parse(agent.metadata.annotations['kubernetes.io/created-by']).reference).toMatchObject({
    kind: 'DaemonSet',
    name: 'agent',
  });
  expect(web.metadata.ownerReferences).toMatchObject([
    { kind: 'ReplicaSet', apiVersion: 'extensions/v1beta1' },
  ]);
});

test('1.5 drops spec.taints, and heeds the annotation', async () => {
  const { api, cluster } = await startCluster({ version: 'v1.5.0', nodes: 2 });
  const taints = [{ key: 'old', effect: 'NoSchedule' }];
  const annotations = { 'scheduler.alpha.kubernetes.io/taints': JSON.stringify(taints) };
  expect((await api.patch('/api/v1/nodes/node-1', { spec: { taints } })).body.spec.taints).toBeUndefined();
  expect((await api.patch('/api/v1/nodes/node-2', { metadata: { annotations } })).body).toMatchObject({
    metadata: { annotations },
  });
  cluster.apply([deployment('web', 2)]);
  cluster.settle();
  expect((await podsOf(api, 'web')).map(({ spec }) => spec.nodeName)).toEqual(['node-1', 'node-1']);
});

test('1.5 has no paging, no dry run, no /readyz and no apps/v1', async () => {
  const { api } = await startCluster({ version: 'v1.5.0' });
  expect((await api.read('/api/v1/nodes?limit=1')).items).toHaveLength(4);
  await api.delete('/api/v1/nodes/node-1?dryRun=All');
  const paths = [
    '/api/v1/nodes/node-1',
    '/readyz',
    '/apis/apps/v1/daemonsets',
    '/healthz',
    '/apis/extensions/v1beta1/daemonsets',
  ];
  const replies = await Promise.all(paths.map((path) => api.get(path)));
  expect(replies.map(({ status }) => status)).toEqual([404, 404, 404, 200, 200]);
});
