import { loadAll } from 'js-yaml';
import { readConsole } from '../../src/boot/kubeadm/console.ts';
import {
  isRenderedKey,
  kubeadmMetadata,
  offlineMetadata,
  userSources,
} from '../../src/boot/kubeadm/metadata.ts';
import { readBootRecord, storageUrlOf } from '../../src/boot/kubeadm/record.ts';
import { configSchema } from '../../src/config/schema.ts';
import { fitMetadata } from '../../src/metadata/fit.ts';
import { resolveArtifacts } from '../../src/release/artifacts/resolve.ts';
import { run } from '../support/cli.ts';

const FACTS = {
  cluster: 'prod',
  endpoint: '10.0.0.2',
  caHash: `sha256:${'c'.repeat(64)}`,
  podRange: '10.64.0.0/14',
  bucket: 'state',
  prefix: 'prod',
  storageUrl: 'https://storage.googleapis.com',
  controlPlane: {
    addresses: ['10.0.0.4', '10.0.0.3'],
    names: [],
    serviceRange: '10.96.0.0/16',
    dnsDomain: 'cluster.local',
  },
};
const MIRRORS = {
  registry: { host: 'mirror.example.com/k8s', ca: 'PEM TEXT', username: 'puller', password: 'hunter2' },
  downloads: 'https://files.example.com',
};
const anyChecksum = new Proxy({}, { get: () => 'f'.repeat(64) });

function render(role, config = {}, input = {}) {
  const defaults = { role, version: 'v1.33.4', architecture: 'amd64', facts: FACTS, checksums: anyChecksum };
  return kubeadmMetadata(configSchema.parse(config), { ...defaults, ...input });
}

const documentOf = (metadata, kind) => loadAll(metadata['kuberoll-kubeadm']).find((one) => one.kind === kind);

describe.each(['master', 'node'])('a %s', (role) => {
  test('rendered from its own record and no config, it is the same byte for byte', () => {
    const first = render(role, MIRRORS);
    expect(render(role, {}, { facts: readBootRecord(first) })).toEqual(first);
  });

  test('names exactly the images and downloads that the resolver lists', () => {
    const listed = resolveArtifacts(configSchema.parse(MIRRORS), 'v1.33.4', {
      roles: [{ role, architecture: 'amd64' }],
    });
    const script = render(role, MIRRORS)['startup-script'];
    const named = [...script.matchAll(/^(?:IMAGES|URLS)\[.*\]='(.*)'$/gm)].map((match) => match[1]);
    expect(named).toEqual(listed.filter((one) => one.kind !== 'checksum').map((one) => one.destination));
    expect(script).not.toMatch(/k8s\.io\/(?!release)|docker\.io|https:\/\/(github|dl\.)|apt-get/);
  });

  test("carries nothing of the registry's credentials or CA", () => {
    expect(JSON.stringify(render(role, MIRRORS))).not.toMatch(/hunter2|puller|PEM TEXT/);
  });

  test('fits the limit of 2016 unpacked, with a tenth to spare, and is never longer than its stand-in', () => {
    const offline = offlineMetadata(configSchema.parse(MIRRORS), { role, version: 'v1.33.4' });
    const values = Object.entries(offline).map(([key, text]) => ({ key, text }));
    const { entries, findings } = fitMetadata(role, values, 32_768 * 0.9);
    expect(findings.filter((finding) => finding.severity === 'error')).toEqual([]);
    expect(entries[0]).toMatchObject({ key: 'startup-script', form: 'minified' });
    for (const [key, text] of Object.entries(render(role, MIRRORS))) {
      expect(text.length).toBeLessThanOrEqual(offline[key].length);
    }
  });

  test('has only keys that an upgrade knows to replace', () => {
    const metadata = render(role, { kubeadm: { kubelet: { maxPods: 50 } } }, { joinToken: 'a.b' });
    expect(Object.keys(metadata).filter((key) => !isRenderedKey(key))).toEqual([]);
    expect(
      Object.keys(userSources(configSchema.parse({ steps: { after: 'x' } }), role)).some(isRenderedKey),
    ).toBe(false);
  });
});

test("a user's text stays text in the script", async () => {
  const downloads = "https://files.example.com/it's/$(false)/`false`";
  const script = render('node', { downloads }, { facts: { ...FACTS, prefix: "a b/'c" } })['startup-script'];
  const lines = script.split('\n').filter((line) => /^(URLS\[runc\]|PREFIX)=/.test(line));
  const { stdout } = await run('bash', [
    '-c',
    `${lines.join('\n').replace('[runc]', '')}\necho "$PREFIX $URLS"`,
  ]);
  expect(stdout).toBe(
    `a%20b%2F'c ${downloads}/github.com/opencontainers/runc/releases/download/v1.3.6/runc.amd64\n`,
  );
});

test('the join token is in its own key and no other, and never on a master', () => {
  const joinToken = 'abcdef.0123456789abcdef';
  expect(render('node', {}, { joinToken })).toEqual({ ...render('node'), 'kuberoll-join-token': joinToken });
  expect(render('master', {}, { joinToken })).toEqual(render('master'));
});

test('a change among the masters leaves the nodes as they are', () => {
  const controlPlane = { ...FACTS.controlPlane, addresses: ['10.0.0.9'], etcdVersion: '3.6.5-0' };
  const config = { kubeadm: { patches: { etcd: { spec: {} } } }, addons: { a: 'kind: X' } };
  expect(render('node', config, { facts: { ...FACTS, controlPlane } })).toEqual(render('node'));
});

test('etcd stays through an upgrade', () => {
  const upgraded = render('master', {}, { version: 'v1.34.3', facts: readBootRecord(render('master')) });
  expect(upgraded['startup-script']).toContain("'registry.k8s.io/etcd:3.5.21-0'");
  expect(documentOf(upgraded, 'ClusterConfiguration').etcd.local.imageTag).toBe('3.5.21-0');
});

test("another registry is not given the former one's credentials", () => {
  const facts = readBootRecord(render('node', MIRRORS));
  const { mirror } = readBootRecord(render('node', { registry: 'other.example.com' }, { facts }));
  expect(mirror).toEqual({ registry: 'other.example.com', downloads: MIRRORS.downloads });
});

describe("users' settings", () => {
  test('lists add to ours', () => {
    const extraArgs = [{ name: 'v', value: '2' }];
    const metadata = render('master', { kubeadm: { cluster: { controllerManager: { extraArgs } } } });
    expect(documentOf(metadata, 'ClusterConfiguration').controllerManager.extraArgs).toEqual([
      { name: 'allocate-node-cidrs', value: 'false' },
      ...extraArgs,
    ]);
  });

  test.each([
    [
      { cluster: { etcd: { local: { dataDir: '/tmp' } } } },
      'kubeadm.cluster.etcd.local.dataDir is set by kuberoll.',
    ],
    [{ cluster: { controllerManager: { extraArgs: { v: '2' } } } }, 'extraArgs must be a list.'],
    [{ kubeletArgs: { 'node-ip': '1.2.3.4' } }, 'kubeadm.kubeletArgs.node-ip is set by kuberoll.'],
  ])('%j is refused', (kubeadm, message) => expect(() => render('master', { kubeadm })).toThrow(message));

  test("a pool's own win over the cluster's", () => {
    const pool = {
      name: 'gpu',
      nodeLabels: { tier: 1 },
      nodeTaints: ['gpu=true:NoSchedule'],
      kubeadm: { kubelet: { maxPods: 9 } },
    };
    const config = { kubeadm: { kubelet: { maxPods: 50, podsPerCore: 4 } }, nodePools: [pool] };
    const metadata = render('node', config, { pool: 'gpu' });
    const { taints, kubeletExtraArgs } = documentOf(metadata, 'JoinConfiguration').nodeRegistration;
    expect(metadata['kuberoll-patch-kubeletconfiguration']).toBe('maxPods: 9\npodsPerCore: 4\n');
    expect(taints).toEqual([{ key: 'gpu', value: 'true', effect: 'NoSchedule' }]);
    expect(kubeletExtraArgs.find(({ name }) => name === 'node-labels').value).toMatch(/pool=gpu,.*,tier=1,/);
  });

  test('a label that would stop the kubelet from starting is refused', () => {
    const labelled = (key) =>
      configSchema.safeParse({ nodePools: [{ name: 'a', nodeLabels: { [key]: '' } }] }).success;
    expect(['node-role.kubernetes.io/worker', 'a,b', 'node.kubernetes.io/tier'].map(labelled)).toEqual([
      false,
      false,
      true,
    ]);
  });

  test('steps go to both roles, add-ons to masters', () => {
    const nodePools = [{ name: 'gpu', steps: { after: 'drivers' } }];
    const config = configSchema.parse({
      steps: { before: 'b', after: 'a' },
      addons: { dns: 'd' },
      nodePools,
    });
    expect(userSources(config, 'master')).toEqual({
      'kuberoll-before': 'b',
      'kuberoll-after': 'a',
      'kuberoll-addon-dns': 'd',
    });
    expect(userSources(config, 'node', 'gpu')).toEqual({
      'kuberoll-before': 'b',
      'kuberoll-after': 'drivers',
    });
  });
});

test.each([
  ['{"format":2}', 'newer-format'],
  ['{"format":1', 'bad-boot-record'],
])('the record %s is refused as %s', (text, code) => {
  expect(() => readBootRecord({ 'kuberoll-boot': text })).toThrow(expect.objectContaining({ code }));
});

test.each(['https://p.example.com', 'https://p.example.com/', 'https://p.example.com/storage/v1/'])(
  'VMs are sent to the Storage endpoint %s',
  (endpoint) =>
    expect(storageUrlOf({ CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE: endpoint })).toBe('https://p.example.com'),
);

test('only the latest boot on a console counts', () => {
  const line = (text) =>
    `[ 12.3] google_metadata_script_runner[9]: startup-script: kuberoll-boot: ${text}\r\n`;
  const failed = line('started: node v1.33.4') + line('failed: image: Waited: 404');
  const rebooted = failed + line('started: node v1.33.4') + line('step: pulling');
  expect(readConsole(failed)).toEqual({
    state: 'failed',
    code: 'image',
    message: 'Waited: 404',
    isBeforeKubelet: true,
  });
  expect(readConsole(rebooted)).toEqual({ state: 'booting' });
  expect(readConsole(rebooted + line('ready: v1.33.4 joined'))).toEqual({
    state: 'ready',
    version: 'v1.33.4',
    how: 'joined',
  });
});
