import { createHash } from 'node:crypto';
import { load } from 'js-yaml';
import { templateNames } from '../../src/machine/template.ts';
import { unpack } from '../../src/shell/unpack.ts';
import { computeOf, templateOf } from '../sandbox/client.ts';
import { expectRolled } from '../support/expectations.ts';
import { IN_PLACE, NEW, nodeCluster, OLD } from '../support/harness.ts';
import { GROUP } from '../support/views.ts';

const OLD_CLUSTER = { madeBy: 'kube-up-2016', version: 'v1.4.6', masterVersion: 'v1.5.0' };
const PREPARE = { only: 'templates' };

const live = (box, group = GROUP) =>
  box.get('instanceTemplates', box.get('instanceGroupManagers', group).instanceTemplate.split('/').at(-1));
const made = (box, { plan }) => box.get('instanceTemplates', plan.templates[0].name);
const imageOf = ({ properties }) => properties.disks[0].initializeParams.sourceImage;
const noise = (bytes) => createHash('shake256', { outputLength: bytes }).update('noise').digest('base64');

test.each([
  ['2016', OLD_CLUSTER, 'v1.5.0', ['startup-script'], /^(SERVER_BINARY|SALT)_TAR_/],
  [
    '2016 gci',
    { ...OLD_CLUSTER, distro: 'gci' },
    'v1.5.0',
    ['user-data', 'configure-sh'],
    /^(SERVER_BINARY|SALT|KUBE_MANIFESTS)_TAR_/,
  ],
  ['2026', {}, NEW, ['user-data', 'configure-sh', 'shutdown-script'], /^(SERVER_BINARY|KUBE_MANIFESTS)_TAR_/],
])(
  'a %s template is cloned exactly, but for its version keys and boot scripts',
  async (_, cluster, version, scripts, versionKey) => {
    const kubeEnv = { EXTRA_DOCKER_OPTS: "--insecure-registry host:5000 --label 'a: b' $& #x" };
    const box = await nodeCluster({ ...cluster, kubeEnv });
    const before = structuredClone(live(box));

    const after = made(box, await box.upgrade({ ...PREPARE, version }));

    expect(after.name).toBe(`kubernetes-minion-template-${version.replaceAll('.', '-')}`);
    expect({ ...after.properties, metadata: 0 }).toEqual({ ...before.properties, metadata: 0 });
    const rest = (template) =>
      Object.entries(box.metadata(template)).filter(([key]) => key !== 'kube-env' && !scripts.includes(key));
    expect(rest(after)).toEqual(rest(before));
    const lines = (template) => box.metadata(template)['kube-env'].split('\n');
    expect(lines(after).filter((line) => !versionKey.test(line))).toEqual(
      lines(before).filter((line) => !versionKey.test(line)),
    );

    const env = load(box.metadata(after)['kube-env']);
    for (const key of Object.keys(env).filter((name) => versionKey.test(name) && name.endsWith('_URL'))) {
      expect(env[key]).toContain(`/release/${version}/`);
      const file = Buffer.from(await (await fetch(env[key])).arrayBuffer());
      expect(env[key.replace('_URL', '_HASH')]).toBe(
        createHash(version === NEW ? 'sha512' : 'sha1')
          .update(file)
          .digest('hex'),
      );
    }
    expect([box.boots, box.writes('kubernetes'), live(box).name]).toEqual([[], [], before.name]);
  },
);

test.each([
  ['v1.5.0-beta.2', 'kubernetes-minion-template-v1-5-0-beta-2'],
  ['release/stable', 'kubernetes-minion-template-v1-5-0'],
  ['release/stable-1.4', 'kubernetes-minion-template-v1-4-7'],
  ['ci/latest', 'kubernetes-minion-template-v1-5-0-beta-2-31-0a1b2c3d4e5f60'],
])('%s gives %s', async (version, name) => {
  const box = await nodeCluster(OLD_CLUSTER);
  expect(made(box, await box.upgrade({ ...PREPARE, version })).name).toBe(name);
});

test.each([
  ['a version that does not exist', 'v1.4.99', undefined],
  ['a publication that does not exist', 'release/nightly', undefined],
  ['a missing checksum', 'v1.5.0', 'server-linux-amd64.tar.gz.sha1'],
  ['a missing tarball', 'v1.5.0', 'salt.tar.gz$'],
  ['missing boot scripts', 'v1.5.0', '/kubernetes.tar.gz$'],
])('%s is refused before any write', async (_, version, withheld) => {
  const box = await nodeCluster(OLD_CLUSTER, { missing: withheld ? [withheld] : [] });
  await expect(box.upgrade({ version })).rejects.toMatchObject({ code: 'no-release' });
  expect(box.writes()).toEqual([]);
});

test('boot scripts come from the flag, else KUBE_ROOT, else the release', async () => {
  const files = {
    'k8s/cluster/gce/configure-vm.sh': '#!/bin/bash\nset -u\necho "checkout ${NOT_IN_KUBE_ENV}"\n',
    'mine.sh': '#!/bin/bash\r\n# Mine.\r\necho mine\r\n',
  };
  const box = await nodeCluster(OLD_CLUSTER, {}, files);
  const prepare = (options, env) => box.upgrade({ ...PREPARE, version: 'v1.5.0', ...options }, { env });
  const script = (result) => box.metadata(made(box, result))['startup-script'];

  const fromFlag = await prepare({ metadataFromFile: ['startup-script=mine.sh'] }, { KUBE_ROOT: 'k8s' });
  const fromCheckout = await prepare({}, { KUBE_ROOT: 'k8s' });
  expect(box.requests.filter(({ path }) => path.endsWith('/kubernetes.tar.gz'))).toEqual([]);
  const fromRelease = await prepare({});

  expect(script(fromFlag)).toBe('#!/bin/bash\necho mine\n');
  expect(script(fromCheckout)).toContain('checkout');
  expect(fromCheckout.plan.findings).toEqual([
    expect.objectContaining({ severity: 'warning', message: expect.stringContaining('NOT_IN_KUBE_ENV') }),
  ]);
  expect(script(fromRelease).length).toBeGreaterThan(10_000);
  // The contract's name goes to the first, and the others add a hash, the same on every run.
  expect(
    [fromFlag, fromCheckout, fromRelease].map((result) =>
      made(box, result).name.replace(/[\da-f]{8}$/, 'HASH'),
    ),
  ).toEqual(['', '-HASH', '-HASH'].map((hash) => `kubernetes-minion-template-v1-5-0${hash}`));
  expect((await prepare({})).changed).toBe(false);
});

test('a script that is too large even minified is packed, and boots', async () => {
  const script = `#!/bin/bash\n${'echo "a line that compresses very well"\n'.repeat(2000)}`;
  const box = await nodeCluster(OLD_CLUSTER, {}, { 'big.sh': script });

  await box.upgrade({ version: 'v1.5.0', metadataFromFile: ['startup-script=big.sh'] });

  expect(unpack(box.metadata(live(box))['startup-script'])).toBe(script);
  expectRolled(box, { version: 'v1.5.0' });
});

test('a script from KUBE_ROOT that cannot fit is refused before any write', async () => {
  const box = await nodeCluster(
    OLD_CLUSTER,
    {},
    { 'cluster/gce/configure-vm.sh': `#!/bin/bash\necho ${noise(40_000)}\n` },
  );
  await expect(box.upgrade({ version: 'v1.5.0' }, { env: { KUBE_ROOT: '.' } })).rejects.toThrow(
    /configure-vm\.sh.*32,768/,
  );
  expect(box.writes()).toEqual([]);
});

test('a value that is over the limit, but carried over unchanged, only warns', async () => {
  const box = await nodeCluster(
    { groups: [{ name: 'own', script: `#!/bin/sh\necho ${noise(40_000)}\n` }] },
    {},
    {
      'cluster.yaml': 'nodePools: [{ name: batch, group: own, machineType: e2-standard-4 }]',
    },
  );
  const plan = await box.plan({ version: undefined });
  expect([plan.ok, plan.findings[0]]).toEqual([
    true,
    expect.objectContaining({ severity: 'warning', message: expect.stringContaining('startup-script') }),
  ]);
});

test("the API's own refusal of a size is tried once, and names the key, not its value", async () => {
  const value = noise(30_000);
  const box = await nodeCluster(OLD_CLUSTER, {}, { blob: value });

  const error = await box
    .upgrade({ version: 'v1.5.0', limit: 262_144, metadataFromFile: ['blob=blob'] })
    .catch((thrown) => thrown);

  expect(error).toMatchObject({ code: 'too-large', message: expect.stringContaining('metadata key blob') });
  expect(error.message).not.toContain(value.slice(0, 20));
  expect(box.changes().filter((change) => !change.includes('/configmaps'))).toEqual([
    expect.stringContaining('instanceTemplates'),
  ]);
});

test('a name that is taken by something else is left alone', async () => {
  const box = await nodeCluster();
  await computeOf(box).change(
    'POST',
    'global/instanceTemplates',
    templateOf('kubernetes-minion-template-v1-34-3'),
  );

  await box.upgrade();

  expect(live(box).name).toMatch(/^kubernetes-minion-template-v1-34-3-[\da-f]{8}$/);
  expect(box.get('instanceTemplates', 'kubernetes-minion-template-v1-34-3')).toBeDefined();
});

test('names that would be cut stay legal and distinct', () => {
  const stem = `${'a'.repeat(29)}-minion-template`;
  const [[abc], [abd]] = ['abc', 'abd'].map((id) =>
    templateNames(stem, `v1.31.0-rc.1.5+${id}`, createHash('sha256').update(id).digest('hex')),
  );
  expect(abc).not.toBe(abd);
  for (const name of [abc, abd]) expect(name).toMatch(/^[a-z]([-a-z\d]{0,61}[a-z\d])$/);
});

describe('with no version', () => {
  const adopted = (more) => ({ 'cluster.yaml': `nodePools: [{ name: batch, group: own, ${more} }]` });
  const own = { groups: [{ name: 'own' }] };
  const roll = (box, options = {}) => box.upgrade({ ...IN_PLACE, version: undefined, ...options });

  test('a new machine type is rolled, and the version and scripts stay', async () => {
    const box = await nodeCluster();
    const metadata = box.metadata(live(box));

    await box.upgrade(
      { version: undefined },
      { env: { NODE_SIZE: 'e2-standard-4', NODE_DISK_SIZE: '200GB' } },
    );

    expect(live(box).properties).toMatchObject({
      machineType: 'e2-standard-4',
      disks: [{ initializeParams: { diskSizeGb: '200' } }],
    });
    expect(box.metadata(live(box))).toEqual(metadata);
    expectRolled(box, { version: OLD });
  });

  test('a machine type or an image that does not exist is refused', async () => {
    const box = await nodeCluster();
    expect((await box.plan({}, { env: { NODE_SIZE: 'e2-standard-3' } })).findings).toContainEqual(
      expect.objectContaining({ code: 'machine-type' }),
    );
    await expect(box.plan({}, { env: { KUBE_GCE_NODE_IMAGE: 'nothing' } })).rejects.toMatchObject({
      code: 'image',
    });
  });

  test('an image family is pinned, and moves only with --refresh-image', async () => {
    const box = await nodeCluster(own, {}, adopted('image: debian-cloud/family/debian-12, diskSizeGb: 60'));
    await roll(box);
    expect(imageOf(live(box, 'own'))).toMatch(/images\/debian-12-/);

    box.publishImage('debian-cloud', 'debian-12', 'debian-12-newer');
    expect((await roll(box)).changed).toBe(false);
    expect((await roll(box, { refreshImage: true })).nodes.replaced).toHaveLength(2);

    expect(imageOf(live(box, 'own'))).toMatch(/debian-12-newer$/);
    expect((await roll(box, { refreshImage: true })).changed).toBe(false);
    expect(box.get('instanceTemplates', 'own-template')).toBeDefined();
  });
});

test('a mirror that kube-env already uses is kept', async () => {
  const box = await nodeCluster();
  const mirror = `${box.env.KUBEROLL_DOWNLOADS}/dl.k8s.io/release`;
  const item = live(box).properties.metadata.items.find(({ key }) => key === 'kube-env');
  item.value = item.value.replace(
    /^SERVER_BINARY_TAR_URL: .*/m,
    `SERVER_BINARY_TAR_URL: '${mirror}/${OLD}/kubernetes-server-linux-amd64.tar.gz'`,
  );

  const env = load(box.metadata(made(box, await box.upgrade(PREPARE)))['kube-env']);

  expect(env.KUBE_MANIFESTS_TAR_URL).toBe(`${mirror}/${NEW}/kubernetes-manifests.tar.gz`);
  expect(box.requests.filter(({ api }) => api === 'release')).toEqual([]);
});

test("cluster.yaml's mirrors go into kube-env's own keys", async () => {
  const box = await nodeCluster(
    {},
    {},
    { 'cluster.yaml': 'registry: mirror.example.com:5000\ndownloads: https://files.example.com' },
  );

  const result = await box.upgrade(PREPARE, { env: { KUBEROLL_REGISTRY: '' } });

  expect(load(box.metadata(made(box, result))['kube-env'])).toMatchObject({
    KUBE_DOCKER_REGISTRY: 'mirror.example.com:5000',
    SERVER_BINARY_TAR_URL: expect.stringContaining(`${box.env.KUBEROLL_DOWNLOADS}/dl.k8s.io/release/${NEW}/`),
  });
});
