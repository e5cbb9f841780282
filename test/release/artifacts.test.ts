import { configSchema } from '../../src/config/schema.ts';
import { readChecksums } from '../../src/release/artifacts/checksums.ts';
import { architectureOf, etcdVersionFor, resolveArtifacts } from '../../src/release/artifacts/resolve.ts';
import { NEWEST_VERSION, pinsFor } from '../../src/release/pins.ts';

const resolve = (config, version = 'v1.33.4', scope = {}) =>
  resolveArtifacts(configSchema.parse(config), version, scope);
const destinations = (artifacts, kind) =>
  artifacts.filter((one) => one.kind === kind).map((one) => one.destination);
const complaint = (config) => configSchema.safeParse(config).error?.issues[0].message;

describe('pins', () => {
  test.each([
    ['v1.31.0', '3.5.15-0', 'v1.11.1', '3.10'],
    ['v1.32.9', '3.5.16-0', 'v1.11.3', '3.10'],
    ['v1.32.10', '3.5.24-0', 'v1.11.3', '3.10'],
    ['v1.34.0-rc.1', '3.6.5-0', 'v1.12.1', '3.10.1'],
    ['v1.34.3', '3.6.5-0', 'v1.12.1', '3.10.1'],
    ['v1.36.3', '3.6.8-0', 'v1.14.2', '3.10.2'],
    [NEWEST_VERSION, '3.7.0-0', 'v1.14.6', '3.10.2'],
  ])('%s takes the tags of its own patch release', (version, etcd, coredns, pause) => {
    expect(pinsFor(version)).toMatchObject({ etcd, coredns, pause });
  });

  test('a newer minor is refused with the keys that are still to pin', () => {
    const remedy = expect.stringContaining(
      'set pins.coredns, pins.pause, pins.containerd, pins.runc and pins.cni in',
    );
    expect(() => pinsFor('v1.40.0', { etcd: '3.7.1-0' })).toThrow(
      expect.objectContaining({ code: 'version-unpinned', remedy }),
    );
  });

  test('a newer minor pinned by hand resolves, with or without each "v"', () => {
    const pins = {
      etcd: '3.7.1-0',
      coredns: '1.15.0',
      pause: '3.11',
      containerd: 'v2.3.9',
      runc: '1.5.0',
      cni: 'v2.0.0',
    };
    expect(resolve({ pins }, 'v1.40.0').map((one) => one.destination)).toEqual(
      expect.arrayContaining([
        'registry.k8s.io/coredns/coredns:v1.15.0',
        'https://github.com/containerd/containerd/releases/download/v2.3.9/containerd-2.3.9-linux-amd64.tar.gz',
      ]),
    );
  });

  test.each(['v1.30.9', 'v1.33', 'v1.35.0-alpha.1.77+0a1b2c'])(
    '%s is not a version that we boot',
    (version) => {
      expect(() => pinsFor(version)).toThrow(expect.objectContaining({ code: 'version-unsupported' }));
    },
  );
});

describe('the list', () => {
  const mirrors = {
    registry: 'https://mirror.example.com:5000/k8s/',
    downloads: 'https://files.example.com/k8s/',
  };

  test('with no mirror, each destination is its source', () => {
    const artifacts = resolve({});
    expect(artifacts).toHaveLength(7 + 6 + 6);
    expect(artifacts.filter((one) => one.source !== one.destination)).toEqual([]);
  });

  test('mirrors redirect everything, and leave the sources', () => {
    const artifacts = resolve(mirrors);
    for (const { destination } of artifacts) {
      expect(destination).toMatch(/^(mirror.example.com:5000|https:\/\/files.example.com)\/k8s\/\w/);
    }
    expect(artifacts.map((one) => one.source)).toEqual(resolve({}).map((one) => one.source));
  });

  test('an override is taken as written, and changes nothing else', () => {
    const pause = `other.example.com/base/sandbox@sha256:${'a'.repeat(64)}`;
    const changed = resolve({ ...mirrors, images: { pause } }).map((one) => one.destination);
    const before = resolve(mirrors).map((one) => one.destination);
    expect(changed.filter((destination) => !before.includes(destination))).toEqual([pause]);
  });

  test("each download's checksum file is listed", () => {
    const artifacts = resolve(mirrors);
    const wanted = artifacts.filter((one) => one.kind === 'download').map((one) => one.checksum);
    expect(destinations(artifacts, 'checksum')).toEqual(wanted);
  });

  test('an Arm pool adds only what nodes need', () => {
    const artifacts = resolve({ nodePools: [{ name: 'a' }, { name: 'b', machineType: 't2a-standard-4' }] });
    const onArm = artifacts.filter(
      (one) => one.architecture === 'arm64' || one.architectures?.includes('arm64'),
    );
    expect(onArm.map((one) => one.name).join(' ')).toBe(
      'kube-proxy coredns pause containerd runc cni kubeadm kubelet',
    );
    expect(new Set(artifacts.map((one) => one.destination)).size).toBe(artifacts.length);
  });

  test.each([
    ['zones/us-central1-a/machineTypes/c4a-highmem-8', 'arm64'],
    ['a4x-highgpu-4g', 'arm64'],
    ['t2d-standard-2', 'amd64'],
    ['a2-highgpu-1g', 'amd64'],
  ])('%s is %s', (machineType, architecture) => expect(architectureOf(machineType)).toBe(architecture));

  test('a kept etcd is listed in place of the pinned one', () => {
    const images = destinations(resolve({}, 'v1.34.3', { etcdVersion: '3.5.21-0' }), 'image');
    expect(images.filter((image) => image.includes('etcd'))).toEqual(['registry.k8s.io/etcd:3.5.21-0']);
  });

  test("an overridden etcd's version is read from its tag", () => {
    const config = configSchema.parse({ images: { etcd: 'mirror.example.com:5000/etcd:v3.6.1' } });
    expect(etcdVersionFor(config, 'v1.33.4', '3.5.21-0')).toBe('v3.6.1');
  });
});

describe('the keys', () => {
  test.each([
    [{ registry: 'mirror' }, /must be a registry/],
    [{ registry: 'mirror.example.com/a b' }, /must be a registry/],
    [{ registry: { host: 'mirror.example.com', username: 'me' } }, /both username and password/],
    [{ images: { pause: 'pause:3.10' } }, /full image name/],
    [{ images: { pause: 'mirror.example.com/pause' } }, /tag or digest/],
    [{ images: { codedns: 'mirror.example.com/coredns:1' } }, /codedns/],
    [{ downloads: 'https://me:secret@files.example.com' }, /no credentials/],
    [{ pins: { pause: 3.1 } }, /in quotes/],
  ])('%j is refused', (config, message) => expect(complaint(config)).toMatch(message));

  test.each([
    ['mirror.example.com', false],
    ['http://mirror.example.com', true],
    ['127.0.0.1:5000', true],
    ['https://127.0.0.1:5000', false],
    ['127.0.0.1.example.com', false],
  ])('plain HTTP for %s: %s', (registry, insecure) => {
    expect(configSchema.parse({ registry }).registry.insecure).toBe(insecure);
  });
});

describe('checksum files', () => {
  const [amd, arm] = ['a'.repeat(64), 'b'.repeat(64)];
  const runc = resolve({ masters: { machineType: 't2a-standard-4' } }).filter((one) => one.name === 'runc');

  test('a signed list is read once, and gives each file its own line', async () => {
    const asked = [];
    const signed = `-----BEGIN PGP SIGNED MESSAGE-----\r\n\r\n${amd}  runc.amd64\r\n${arm} *runc.arm64\r\n`;
    const sums = await readChecksums(runc, async (url) => asked.push(url) && signed);
    expect(Object.values(sums)).toEqual([arm, amd]);
    expect(asked).toHaveLength(1);
  });

  test('a bare hash may come with a byte order mark and in capitals', async () => {
    const sums = await readChecksums(runc, async () => `\uFEFF${amd.toUpperCase()}\n`);
    expect(Object.values(sums)).toEqual([amd, amd]);
  });

  test.each(['', '<html>Sign in</html>', `${amd}  runc.s390x`])('%j is refused by name', async (text) => {
    await expect(readChecksums(runc, async () => text)).rejects.toThrow(
      /runc.sha256sum holds no SHA-256 for runc.arm64/,
    );
  });
});
