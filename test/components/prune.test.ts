import { objectsToPrune } from '../../src/components/prune.ts';

const DISCOVERY = {
  '/apis/apiextensions.k8s.io/v1': [{ name: 'customresourcedefinitions', kind: 'CustomResourceDefinition' }],
  '/apis/example.com/v1': [{ name: 'databases', kind: 'Database', namespaced: true }],
  '/api/v1': [{ name: 'namespaces', kind: 'Namespace' }],
};
const manifest = (apiVersion, kind, name, namespace) =>
  `---\n${JSON.stringify({ apiVersion, kind, metadata: { name, namespace } })}\n`;

test('--prune keeps the Namespace and the CustomResourceDefinition of an object that stays', async () => {
  const value = [
    ...['databases', 'queues'].map((plural) =>
      manifest('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.example.com`),
    ),
    ...['data', 'operator'].map((name) => manifest('v1', 'Namespace', name)),
  ].join('');
  const staying = { key: 'kuberoll-addon-db', text: manifest('example.com/v1', 'Database', 'main', 'data') };
  const cluster = {
    spec: { addons: { db: '' }, masters: { metadata: {} } },
    masters: async () => [{ vm: { metadata: { items: [{ key: 'kuberoll-addon-operator', value }] } } }],
    kube: { find: async (path) => ({ resources: DISCOVERY[path] }) },
  };

  const objects = await objectsToPrune(cluster, async () => [staying]);

  expect(objects.map(({ name }) => name)).toEqual(['operator', 'queues.example.com']);
});
