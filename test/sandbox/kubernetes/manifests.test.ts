import { startCluster } from './support/cluster.ts';
import { budget, deployment, isReady, pod } from './support/objects.ts';

test('a list saved from a live cluster, in an old API version and with its nulls, runs', async () => {
  const saved = deployment('web', 2, {
    spec: { volumes: [{ name: 'scratch', emptyDir: {}, persistentVolumeClaim: null }], tolerations: null },
  });
  const metadata = {
    name: 'web',
    namespace: 'shop',
    uid: 'former',
    resourceVersion: '7',
    creationTimestamp: null,
  };
  const items = [{ ...saved, apiVersion: 'extensions/v1beta1', metadata, status: { replicas: 9 } }];
  const { cluster } = await startCluster({ manifests: [null, { kind: 'List', items }] });
  expect(cluster.list('pods', 'shop').map(isReady)).toEqual([true, true]);
  expect(cluster.get('deployments', 'web', 'shop').status).toMatchObject({ replicas: 2, readyReplicas: 2 });
});

test.each([
  ['A manifest is not a Kubernetes object', 'text'],
  ['no kind "Deploy"', { kind: 'Deploy' }],
  ['metadata.name', { kind: 'ConfigMap' }],
  ['Deployment "web" is invalid: spec.replicas', deployment('web', 'three')],
  ['spec.minAvailable', budget('web', { minAvailable: 'half' })],
  [
    'nodeSelectorTerms',
    pod('web', {
      spec: { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: {} } } },
    }),
  ],
])('a bad manifest is refused in words: %s', async (words, manifest) => {
  const { cluster } = await startCluster({ nodes: 0 });
  expect(() => cluster.apply([manifest])).toThrow(
    expect.objectContaining({ code: 'bad-manifest', message: expect.stringContaining(words) }),
  );
});
