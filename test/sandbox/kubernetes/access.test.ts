import { createAuthority, issue } from '../../../src/sandbox/kubernetes/pki.ts';
import { startCluster } from './support/cluster.ts';
import { eviction } from './support/objects.ts';

const statusFor = async (client) => (await client.get('/api/v1/nodes')).status;
const bearer = (token) => ({ authorization: `Bearer ${token}` });

test('a token works until it expires', async () => {
  const { cluster, clientWith } = await startCluster();
  const client = clientWith({}, bearer(cluster.issueToken()));
  expect(await statusFor(client)).toBe(200);
  expect(await statusFor(clientWith({}, bearer(cluster.issueToken(-1))))).toBe(401);
  cluster.expireTokens();
  expect(await statusFor(client)).toBe(401);
});

test("a certificate must be current, the cluster's own, and an administrator's", async () => {
  const { cluster, clientWith } = await startCluster();
  const admin = { commonName: 'admin', organization: 'system:masters' };
  expect(await statusFor(clientWith(await cluster.adminCertificate({ validMs: -1000 })))).toBe(401);
  expect(await statusFor(clientWith(await issue(await createAuthority('other'), admin)))).toBe(401);
  expect(await statusFor(clientWith(await issue(cluster.authority, { commonName: 'visitor' })))).toBe(403);
});

test('a forbidden action is refused, and a review says so beforehand', async () => {
  const { api } = await startCluster({ forbidden: ['create pods/eviction'] });
  async function allowed(resourceAttributes) {
    const { body } = await api.post('/apis/authorization.k8s.io/v1/selfsubjectaccessreviews', {
      spec: { resourceAttributes },
    });
    return body.status.allowed;
  }
  expect(await allowed({ verb: 'create', resource: 'pods', subresource: 'eviction' })).toBe(false);
  expect(await allowed({ verb: 'patch', resource: 'nodes' })).toBe(true);
  expect((await api.post('/api/v1/namespaces/default/pods/a/eviction', eviction('a'))).status).toBe(403);
});
