import { denied } from '../../src/kube/rights.ts';
import { eventually } from '../sandbox/kubernetes/support/client.ts';
import { startControlPlane } from './support/control-plane.ts';

const apiGroup = 'rbac.authorization.k8s.io';

let plane;
beforeEach(async () => void (plane = await startControlPlane('v1.34.3')));
afterEach(() => plane.close());

async function grant(kind, rules, namespace) {
  const base = `/apis/${apiGroup}/v1${namespace ? `/namespaces/${namespace}` : ''}/${kind.toLowerCase()}`;
  const metadata = { name: 'operator' };
  await plane.api.post(`${base}s`, { metadata, rules: rules.map((rule) => ({ apiGroups: [''], ...rule })) });
  await plane.api.post(`${base}bindings`, {
    metadata,
    roleRef: { apiGroup, kind, name: 'operator' },
    subjects: [{ apiGroup, kind: 'User', name: 'operator' }],
  });
}

test('real RBAC tells a verb, a subresource and a namespace apart as we ask for them', async () => {
  const kube = await plane.kubeAs({ commonName: 'operator' });
  await grant('ClusterRole', [
    { resources: ['nodes'], verbs: ['patch'] },
    { resources: ['pods'], verbs: ['create'] },
  ]);
  await grant('Role', [{ resources: ['secrets'], verbs: ['get'] }], 'kube-system');

  const held = ['patch nodes', 'create pods', 'get secrets in kube-system'];
  const lacked = ['delete nodes', 'create pods/eviction', 'get secrets in default'];
  await eventually(async () => expect(await denied(kube, [...held, ...lacked])).toEqual(lacked));
});
