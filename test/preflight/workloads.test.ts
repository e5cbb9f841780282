import { gzipSync } from 'node:zlib';
import { failure } from '../../src/core/errors.ts';
import { checkDoNotEvict } from '../../src/preflight/do-not-evict.ts';
import { judgeSize } from '../../src/preflight/etcd-quota.ts';
import { assertWaivable } from '../../src/preflight/registry.ts';
import { checkSingleReplicas } from '../../src/preflight/replicas.ts';
import { checkWebhooks } from '../../src/preflight/webhooks.ts';
import { apisRemovedBetween } from '../../src/release/removed-apis.ts';
import { httpsClient } from '../sandbox/kubernetes/support/client.ts';
import { budget, deployment, service, webhook } from '../sandbox/kubernetes/support/objects.ts';
import { kubeUpCluster, NEW, nodeCluster, web } from '../support/harness.ts';
import { clusterOf, expectFindings, node, podOn } from './support.ts';

const drains = ['a', 'b'].map((name) => ({ node: node(name), role: 'node' }));
const aboutWorkloads = ({ findings }) => findings.filter(({ code }) => code !== 'newer-image');
const summary = (plan) => aboutWorkloads(plan).map(({ severity, code }) => `${severity} ${code}`);

describe('a webhook', () => {
  const GROUP = '/apis/admissionregistration.k8s.io';
  const LOCKED = /^error: Webhook gate.example.com of gate .*default\/gate.* it would itself have to admit/;
  const AWAY = /^warning: .* may fail during that drain/;
  const not = (key, value) => ({ matchExpressions: [{ key, operator: 'NotIn', values: [value] }] });
  const clusterWith = (webhooks, pods, upgrade) =>
    clusterOf({
      pods,
      upgrade,
      objects: {
        [GROUP]: { preferredVersion: { version: 'v1' } },
        [`${GROUP}/v1/validatingwebhookconfigurations`]: webhooks,
        ...Object.fromEntries(
          ['gate', 'other'].map((name) => [`/api/v1/namespaces/default/services/${name}`, service(name)]),
        ),
      },
    });
  const gates = (places) => places.split('').map((name, at) => podOn(name, `gate-${at}`, { app: 'gate' }));

  test.each([
    ['with one pod, which it must admit', {}, 'a', [LOCKED]],
    ['that fails closed by default', { failurePolicy: undefined }, 'a', [LOCKED]],
    ['for every resource', { resources: ['*'] }, 'a', [LOCKED]],
    ['for bindings', { resources: ['pods/binding'] }, 'a', [LOCKED]],
    ['that fails open', { failurePolicy: 'Ignore' }, 'a', []],
    ['for other resources', { resources: ['configmaps', 'pods/exec'] }, 'a', []],
    ['outside the cluster', { clientConfig: { url: 'https://127.0.0.1' } }, 'a', []],
    ['on a node that stays', {}, 'c', []],
    ['on two nodes', {}, 'ab', []],
    ['with both pods on one node', {}, 'aa', [AWAY]],
    [
      'that exempts its namespace',
      { namespaceSelector: not('kubernetes.io/metadata.name', 'default') },
      'a',
      [AWAY],
    ],
    ['that exempts its pods', { objectSelector: not('app', 'gate') }, 'a', [AWAY]],
    ['with a match condition', { matchConditions: [{}] }, 'a', [AWAY]],
    ['for evictions', { resources: ['pods/eviction'] }, 'a', [AWAY]],
    ['that is down already', {}, '', [/^warning: .* has no Ready pod/]],
  ])('%s', (_, more, places, expected) =>
    expectFindings(
      checkWebhooks,
      { drains },
      clusterWith([webhook('gate', more)], [...gates(places), podOn('a', 'web')]),
      expected,
    ),
  );

  test("is only warned of by a user who may not read the namespaces' labels", () => {
    const cluster = clusterWith([webhook('gate', { namespaceSelector: not('exempt', 'true') })], gates('a'));
    const { list } = cluster.kube;
    cluster.kube.list = (path) =>
      path.endsWith('/namespaces') ? Promise.reject(failure('kube-forbidden', 'Forbidden.')) : list(path);
    return expectFindings(checkWebhooks, { drains }, cluster, [/^warning: .* could not be checked/]);
  });

  test('and another on its node can lock each other out', () => {
    const webhooks = ['gate', 'other'].map((name) => webhook(name, { objectSelector: not('app', name) }));
    const cluster = clusterWith(webhooks, [...gates('a'), podOn('a', 'other-0', { app: 'other' })]);
    return expectFindings(checkWebhooks, { drains }, cluster, [
      /^error: .* webhook other.example.com, which/,
      /^error/,
    ]);
  });

  test.each(['default/gate', 'gate', 'gate.example.com'])('is waived as %s', (name) =>
    expectFindings(
      checkWebhooks,
      { drains },
      clusterWith([webhook('gate')], gates('a'), { waive: [`webhooks=${name}`] }),
      [/^notice/],
    ),
  );

  test('that the plan refuses does lock itself out', async () => {
    const box = await nodeCluster({}, { manifests: [deployment('gate', 1), service('gate')] });
    box.cluster.apply([webhook('gate')]);
    expect(summary(await box.plan())).toEqual(['error webhooks', 'warning single-replica']);
    await box.upgrade({ waive: ['webhooks'] }).catch(() => undefined);
    expect(box.cluster.list('pods', 'default')).toEqual([]);
  });

  test('that may not be listed does not refuse the run', async () => {
    const kubernetes = { forbidden: ['list validatingwebhookconfigurations'] };
    const box = await nodeCluster({}, { manifests: web(), kubernetes });
    expect(aboutWorkloads(await box.plan())).toMatchObject([
      { severity: 'warning', code: 'webhooks', message: expect.stringContaining('could not be checked') },
    ]);
  });
});

test('a single replica is named, unless it is a Job or stays where it is', () => {
  const pods = [
    podOn('a', 'db-0', { app: 'db', owner: 'StatefulSet' }),
    podOn('a', 'job-0', { app: 'job', owner: 'Job' }),
    podOn('c', 'far-0', { app: 'far' }),
    podOn('a', 'web-0'),
    podOn('c', 'web-1'),
  ];
  return expectFindings(checkSingleReplicas, { drains }, clusterOf({ pods }), [
    /^warning: 1 workload .*: StatefulSet default\/db\.$/,
  ]);
});

test.each([
  ['Job', {}, /^warning: .*default\/web-0.* evicted all the same/],
  ['Job', { doNotEvict: 'wait' }, /^warning: .* until they end/],
  ['ReplicaSet', { doNotEvict: 'wait' }, /^error: .* wait in vain/],
  ['ReplicaSet', { doNotEvict: 'wait', onBlocked: 'defer' }, /^warning: .* deferred/],
])("a %s's pod that is not to be evicted, with %j", (owner, upgrade, expected) => {
  const annotations = { 'karpenter.sh/do-not-disrupt': 'true' };
  const pods = [podOn('a', 'web-0', { owner, annotations }), podOn('a', 'web-1')];
  const settings = { doNotEvict: 'warn', ...upgrade };
  return expectFindings(checkDoNotEvict, { drains: [{ ...drains[0], settings }] }, clusterOf({ pods }), [
    expected,
  ]);
});

describe('before the masters move', () => {
  const OLD_API = 'flowcontrol.apiserver.k8s.io/v1beta3';
  const base64 = (data) => Buffer.from(data).toString('base64');
  const flowSchema = (name, manager, apiVersion) => ({
    kind: 'FlowSchema',
    metadata: { name, managedFields: [{ manager, apiVersion }] },
  });
  const release = (name, record) => ({
    kind: 'Secret',
    metadata: { name: `sh.helm.release.v1.${name}.v1`, labels: { name, owner: 'helm', status: 'deployed' } },
    stringData: { release: record },
  });

  test('clients, objects and Helm releases that use a removed API are named, and the plan itself asks for none', async () => {
    const manifest = `---\napiVersion: v1\nkind: Service\n---\nkind: FlowSchema\napiVersion: "${OLD_API}"\n`;
    const manifests = [
      flowSchema('old', 'argocd', OLD_API),
      flowSchema('new', 'argocd', 'flowcontrol.apiserver.k8s.io/v1'),
      flowSchema('built-in', 'api-priority-and-fairness-config-producer-v1', OLD_API),
      release('shop', base64(gzipSync(JSON.stringify({ manifest })))),
      release('garbled', 'not a release'),
    ];
    const box = await kubeUpCluster({ version: 'v1.31.4' }, { manifests });
    const objects = async (version) =>
      (await box.plan({ version })).findings
        .filter(({ code }) => code === 'removed-apis')
        .map((each) => each.objects);
    expect(await objects('v1.32.3')).toEqual([['old'], ['default/shop']]);
    expect(await objects('v1.31.4')).toEqual([]);

    const tls = { ca: box.cluster.authority.cert, ...(await box.cluster.adminCertificate()) };
    const client = httpsClient(await box.cluster.listen(), tls);
    await client.get(`/apis/${OLD_API}/flowschemas`).finally(client.close);
    expect((await objects('v1.32.3'))[0]).toEqual(['flowschemas.v1beta3.flowcontrol.apiserver.k8s.io']);
  });

  test('a full etcd warns, and so does a missing right to the metrics', async () => {
    const box = await kubeUpCluster(
      {},
      { kubernetes: { etcdBytes: 1900 * 2 ** 20, forbidden: ['get /metrics'] } },
    );
    expect(await box.plan()).toMatchObject({
      ok: true,
      findings: expect.arrayContaining([
        expect.objectContaining({
          code: 'removed-apis',
          message: expect.stringContaining('could not be checked'),
        }),
        expect.objectContaining({
          code: 'etcd-quota',
          message: expect.stringContaining('1,900 MiB of its quota of 2,048 MiB'),
        }),
      ]),
    });
  });

  test.each([
    [79, 79, undefined],
    [80, 10, expect.stringContaining('defrag')],
    [90, 85, expect.stringContaining('--quota-backend-bytes')],
  ])('etcd at %i%% of its quota, with %i%% in use', (size, inUse, remedy) => {
    const metrics = `etcd_mvcc_db_total_size_in_bytes ${size}e+07
etcd_mvcc_db_total_size_in_use_in_bytes ${inUse}e+07
etcd_server_quota_backend_bytes 1e+09`;
    expect(judgeSize('etcd', metrics)[0]?.remedy).toEqual(remedy);
  });

  test('each removed kind has its path', () => {
    const paths = apisRemovedBetween(15, 27).map(({ successor, resource }) => `${successor}/${resource}`);
    expect(paths).toEqual(
      expect.arrayContaining([
        'networking.k8s.io/v1/ingresses',
        'storage.k8s.io/v1/csistoragecapacities',
        'batch/v1/cronjobs',
      ]),
    );
  });
});

describe('waivers and --strict', () => {
  const strict = (name) => [deployment(name, 2), budget(name, { maxUnavailable: 0 })];

  test('one object is waived by flag, key or variable, and no other with it', async () => {
    const files = { 'cluster.yaml': 'upgrade: { waive: [disruption-budget=default/a] }' };
    const box = await nodeCluster({}, { manifests: ['a', 'b', 'c', 'd'].flatMap(strict) }, files);
    const env = { KUBEROLL_WAIVE: 'quota,disruption-budget=default/b' };
    const { findings } = await box.plan({ waive: ['disruption-budget=default/c'] }, { env });
    expect(findings.filter(({ severity }) => severity !== 'notice')).toMatchObject([
      { objects: ['default/d'], remedy: expect.stringContaining('--waive disruption-budget=default/d') },
    ]);
  });

  test('the drain, which looks again, keeps to a waiver for one workload', async () => {
    const spec = { volumes: [{ name: 'scratch', emptyDir: {} }] };
    const box = await nodeCluster({ nodes: 1 }, { manifests: [deployment('cache', 2, { spec })] });
    await box.upgrade({ waive: ['empty-dir=default/cache'] });
    expect(box.nodeVersions()).toEqual([NEW]);
  });

  test('a warning refuses a strict upgrade until it is waived, and never a rollback', async () => {
    const files = { 'cluster.yaml': 'upgrade: { strict: true }' };
    const box = await nodeCluster(
      { nodes: 1, autoscaler: {} },
      { manifests: [deployment('lonely', 1)] },
      files,
    );
    await expect(box.upgrade()).rejects.toMatchObject({
      findings: [
        { code: 'autoscaler', severity: 'error' },
        { code: 'single-replica', severity: 'error' },
      ],
    });
    expect(box.writes()).toEqual([]);
    expect((await box.plan({ strict: false })).ok).toBe(true);
    await box.upgrade({ waive: ['autoscaler', 'single-replica=default/lonely'] });
    await box.rollback();
  });

  test.each([
    ['capacity=', /does not name one object/],
    ['capacity=a/b/c', /does not name one object/],
    ['quota=default/web', /only be waived as a whole/],
    ['capacty=default/web', /no check named "capacty"/],
  ])('%s is refused', (waiver, message) => expect(() => assertWaivable([waiver])).toThrow(message));
});
