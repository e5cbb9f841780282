import { X509Certificate } from 'node:crypto';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { request } from '../sandbox/client.ts';
import { scratch } from '../support/cli.ts';
import { refusals } from '../support/expectations.ts';
import { operator, project } from '../support/harness.ts';
import { BUCKET } from '../support/views.ts';

const PASSWORD = 'a-registry-password';
const CLOUD_PLATFORM = ['https://www.googleapis.com/auth/cloud-platform'];
const DEFAULT_ACCOUNT = '123456789012-compute@developer.gserviceaccount.com';

/** With the widest scope, so that only IAM stands in the way. */
async function readAs(box, email, object) {
  const token = box.world.compute.project.issueToken({ email, scopes: CLOUD_PLATFORM });
  const url = `${box.urls.storage}/storage/v1/b/${BUCKET}/o/${encodeURIComponent(`kubernetes/${object}`)}?alt=media`;
  return (await request('GET', url, undefined, { authorization: `Bearer ${token}` })).status;
}

describe('a cluster with a registry password, a hook and settings of its own', () => {
  let box, colleague;
  beforeAll(async () => {
    const registry = { auth: 'token', username: 'puller', password: PASSWORD };
    box = await project({}, { registry }, { env: { KUBEROLL_REGISTRY: '' } });
    box.writeConfig({
      zone: 'us-central1-a',
      registry: { host: box.env.KUBEROLL_REGISTRY, username: 'puller', password: PASSWORD },
      vars: { apiKey: 'a-secret-variable' },
      steps: { after: 'echo a-secret-step' },
      kubeadm: { kubelet: { maxPods: 64 } },
      upgrade: { maxSurge: 2, hooks: { preDrain: 'echo a-secret-hook' } },
      nodePools: [{ name: 'web', count: 1, metadata: { note: 'a-secret-note' } }],
    });
    await box.up({ bootTimeout: '7m' }, { env: { KUBE_GCE_ZONE: '' } });
    const env = {
      KUBECONFIG: join(scratch(), 'config'),
      KUBE_GCE_ZONE: '',
      KUBEROLL_REGISTRY: '',
      KUBEROLL_DOWNLOADS: '',
      USER: 'sam',
    };
    colleague = operator(box, undefined, { env });
  });

  test('no metadata holds a private key or a password', () => {
    const everything = JSON.stringify([...box.list('instances'), ...box.list('instanceTemplates')]);
    const keys = box
      .objectNames()
      .filter((name) => name.endsWith('.key'))
      .map((name) => box.objectText(name));
    const adminKey = box.readKubeconfig().users[0].user['client-key-data'];
    expect(keys).toHaveLength(4);
    for (const secret of [
      'PRIVATE KEY',
      PASSWORD,
      adminKey,
      ...keys.flatMap((key) => [key.split('\n')[3], btoa(key).slice(100, 160)]),
    ]) {
      expect(everything).not.toContain(secret);
    }
  });

  test.each([
    ['kubernetes-master', { 'pki/ca.key': 200, 'mirror/credentials': 200, 'cluster.json': 403 }],
    [
      'kubernetes-node',
      { 'pki/ca.key': 403, 'pki/ca.crt': 403, 'mirror/credentials': 200, 'cluster.json': 403 },
    ],
    [DEFAULT_ACCOUNT, { 'pki/ca.key': 403, 'mirror/credentials': 403 }],
  ])('what %s can read', async (account, expected) => {
    const email = account.includes('@') ? account : `${account}@demo.iam.gserviceaccount.com`;
    for (const [object, code] of Object.entries(expected))
      expect([object, await readAs(box, email, object)]).toEqual([object, code]);
  });

  test('the bucket was closed before the first key went in', () => {
    const writes = box.writes('storage').map(({ method, path }) => `${method} ${decodeURIComponent(path)}`);
    const closed = writes.findIndex((line) => /^PUT .*\/iam/.test(line));
    expect(closed).toBeGreaterThan(0);
    expect(writes.findIndex((line) => /pki\/|mirror\//.test(line))).toBeGreaterThan(closed);
  });

  test('a join token lets a node join, and never lapses', () => {
    const [{ data }] = box.cluster
      .list('secrets', 'kube-system')
      .filter(({ type }) => type === 'bootstrap.kubernetes.io/token');
    expect(data.expiration).toBeUndefined();
    expect(atob(data['auth-extra-groups'])).toBe('system:bootstrappers:kubeadm:default-node-token');
  });

  test("the stored spec is versioned, and has no secret, no version and none of one run's flags", () => {
    const text = box.objectText('kubernetes/cluster.json');
    expect(text).not.toMatch(/a-secret|a-registry-password|v1\.33|7m/);
    expect(JSON.parse(text)).toMatchObject({ format: 1, phase: 'ready', spec: { upgrade: { maxSurge: 2 } } });
  });

  test('a colleague with no file gets a kubeconfig of their own', async () => {
    await colleague.kubeconfig({});
    const certificate = new X509Certificate(
      atob(colleague.readKubeconfig().users[0].user['client-certificate-data']),
    );
    expect(certificate.subject).toBe('O=system:masters\nCN=kuberoll:sam');
    expect((await colleague.status({})).nodes).toEqual([
      expect.objectContaining({ group: 'kubernetes-web-group', ready: true }),
    ]);
  });

  test('or a short-lived one to hand on', async () => {
    const before = colleague.readKubeconfig();
    const { clusters, users } = load(
      (await colleague.kubeconfig({ print: true, internal: true, validFor: '8h' })).text,
    );
    const { validTo } = new X509Certificate(atob(users[0].user['client-certificate-data']));
    expect((Date.parse(validTo) - Date.now()) / 3_600_000).toBeCloseTo(8, 0);
    expect(clusters[0].cluster.server).toBe(
      `https://${box.get('addresses', 'kubernetes-master-internal-ip').address}`,
    );
    expect(colleague.readKubeconfig()).toEqual(before);
  });

  test('their `up` finds nothing to do', async () => {
    const writes = box.writes().length;
    await colleague.up();
    expect(box.writes().slice(writes)).toEqual([]);
  });

  test("their upgrade keeps the file's settings, and says what it goes without", async () => {
    await colleague.upgrade({
      only: 'nodes',
      metadataFromFile: [`added=${join(scratch({ a: 'text' }), 'a')}`],
    });
    const metadata = box.metadata(box.get('instances', box.members('kubernetes-web-group')[0].name));
    expect(metadata).toMatchObject({ added: expect.stringContaining('text'), note: 'a-secret-note' });
    expect(metadata['kuberoll-patch-kubeletconfiguration']).toContain('maxPods: 64');
    expect(colleague.findings()).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining('upgrade.hooks') }),
    );
  });

  test('a stored spec of a newer format is refused, and left alone', async () => {
    box.buckets.get(BUCKET).objects.get('kubernetes/cluster.json').content = Buffer.from(
      '{"format":2,"writtenBy":"9.0.0"}',
    );
    expect(await refusals(box, () => colleague.up())).toEqual([expect.stringMatching(/^newer-state/)]);
  });
});

test('KUBE_CONTEXT names a context to read, and is never written over', async () => {
  const box = await project({}, {}, { env: { KUBE_CONTEXT: 'production' } });
  await box.up();
  expect(box.readKubeconfig().contexts.map(({ name }) => name)).toEqual(['demo_kubernetes']);
});

describe("a node account of the user's", () => {
  const withDefault = { nodePools: [{ name: 'minion', count: 1, serviceAccount: 'default' }] };

  test("is used, and cannot read the keys though it is the project's editor", async () => {
    const box = await project(withDefault);
    await box.up();
    expect(await readAs(box, DEFAULT_ACCOUNT, 'pki/ca.key')).toBe(403);
    expect(box.findings().map(({ code }) => code)).toEqual(['bucket-access']);
  });

  test('is refused if a role in the project lets it read every bucket', async () => {
    const box = await project(withDefault);
    box.world.compute.project.policy.bindings.push({
      role: 'roles/storage.objectViewer',
      members: [`serviceAccount:${DEFAULT_ACCOUNT}`],
    });
    expect(await refusals(box, () => box.up())).toEqual([
      expect.stringMatching(/^bucket-access: .*roles\/storage.objectViewer/),
    ]);
  });

  test("is refused if the user's own bucket still lets editors in", async () => {
    const box = await project({ ...withDefault, state: 'gs://shared' });
    box.addBucket({ name: 'shared', iamConfiguration: { uniformBucketLevelAccess: { enabled: true } } });
    expect(await refusals(box, () => box.up())).toEqual([expect.stringMatching(/^bucket-access: .*legacy/)]);
  });

  test("is refused if it is the masters' too, or does not exist", async () => {
    const serviceAccount = 'nobody@demo.iam.gserviceaccount.com';
    const box = await project({
      masters: { serviceAccount },
      nodePools: [{ name: 'minion', serviceAccount }],
    });
    expect(await refusals(box, () => box.up())).toEqual([
      expect.stringMatching(/^service-account: There is no/),
      expect.stringMatching(/^service-account: Masters and nodes would both be/),
    ]);
  });
});

test("a bucket of the user's keeps its own bindings, and outlives the cluster", async () => {
  const box = await project({ state: 'gs://shared/clusters' });
  const { policy } = box.addBucket({
    name: 'shared',
    iamConfiguration: { uniformBucketLevelAccess: { enabled: true } },
  });
  const before = structuredClone(policy.bindings);
  await box.up();
  expect(box.findings().map(({ code }) => code)).toEqual(['bucket-access']);
  expect((await box.down()).kept).toContainEqual(expect.objectContaining({ kind: 'bucket', name: 'shared' }));
  expect(policy.bindings).toEqual(before);
  expect(box.objectNames('shared')).toEqual([]);
});

test('a mere editor is refused before being shut out of the new bucket', async () => {
  const box = await project({}, { denied: ['resourcemanager.projects.setIamPolicy', 'storage.objects.get'] });
  expect(await refusals(box, () => box.up())).toEqual([
    expect.stringMatching(/^permissions: .*closed to the project's editors/),
  ]);
});
