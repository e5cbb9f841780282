// What is rendered, judged by real programs that need no VM.
import { join } from 'node:path';
import { offlineMetadata, kubeadmMetadata } from '../../src/boot/kubeadm/metadata.ts';
import { standInChecksums } from '../../src/boot/kubeadm/stand-ins.ts';
import { configSchema } from '../../src/config/schema.ts';
import { resolveArtifacts } from '../../src/release/artifacts/resolve.ts';
import { installed } from '../real/support/programs.ts';
import { run, scratch } from '../support/cli.ts';

const facts = {
  cluster: 'prod',
  endpoint: '127.0.0.1',
  caHash: `sha256:${'c'.repeat(64)}`,
  podRange: '10.64.0.0/14',
  bucket: 'state',
  prefix: 'prod',
  storageUrl: 'http://127.0.0.1',
  controlPlane: {
    addresses: ['10.0.0.3'],
    names: [],
    serviceRange: '10.96.0.0/16',
    dnsDomain: 'cluster.local',
  },
};

const VM = { ADDRESS: '10.0.0.3', TOKEN: 'abcdef.0123456789abcdef' };

/** Runs `kubeadm config` on the rendered file, with no network. */
async function kubeadmConfig(args, { version, role = 'master', settings = {}, edit = (text) => text }) {
  const config = configSchema.parse(settings);
  const checksums = standInChecksums(resolveArtifacts(config, version));
  const text = kubeadmMetadata(config, { role, version, architecture: 'amd64', facts, checksums })[
    'kuberoll-kubeadm'
  ];
  const cwd = scratch({
    'kubeadm.yaml': edit(text).replace(/__KUBEROLL_([A-Z_]+?)__/g, (_, name) => VM[name] ?? 'x'),
  });
  const kubeadm = join(process.env.KUBEROLL_CACHE, `kubernetes-${version}`, 'bin/kubeadm');
  const result = await run('unshare', ['--net', kubeadm, 'config', ...args, '--config', 'kubeadm.yaml'], {
    cwd,
  });
  if (result.status !== 0) throw new Error(result.stderr);
  return result.stdout.trim().split('\n').toSorted();
}

const listedImages = (settings, version) =>
  resolveArtifacts(configSchema.parse(settings), version)
    .filter((artifact) => artifact.kind === 'image')
    .map((image) => image.destination)
    .toSorted();

describe.each(['v1.33.4', 'v1.34.3'])('kubeadm %s', (version) => {
  test.each([
    ['no mirror', {}],
    ['a mirror', { registry: 'mirror.example.com:5000/k8s' }],
    [
      'overrides',
      { images: { etcd: 'a.example.com/db/etcd:3.5.22-0', coredns: 'b.example.com/coredns:1.12.4' } },
    ],
  ])('lists the images that we list, with %s', async (_, settings) => {
    expect(await kubeadmConfig(['images', 'list'], { version, settings })).toEqual(
      listedImages(settings, version),
    );
  });

  test('would choose our tags by itself', async () => {
    const edit = (text) => text.replace(/^ *imageTag: .*\n/gm, '');
    expect(await kubeadmConfig(['images', 'list'], { version, edit })).toEqual(listedImages({}, version));
  });

  test.each(['master', 'node'])("finds a %s's config valid", async (role) => {
    expect(await kubeadmConfig(['validate'], { version, role })).toEqual(['ok']);
  });
});

test.each(['master', 'node'])("shellcheck passes a %s's whole script", async (role) => {
  const input = offlineMetadata(configSchema.parse({}), { role, version: 'v1.33.4' })['startup-script'];
  // Only the whole shows a variable that no part sets. A node has no use for MASTERS or UPLOAD_URL.
  const flags = ['--enable', 'check-unassigned-uppercase', '--exclude', 'SC2034', '-'];
  expect(
    await run(installed('linters', 'shellcheck'), flags, { input, env: { LC_ALL: 'C.UTF-8' } }),
  ).toMatchObject({
    status: 0,
    stdout: '',
  });
});
