import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { releaseFile } from '../../src/sandbox/release/files.ts';
import { bootScripts } from '../../src/sandbox/release/scripts.ts';
import { kuberoll, ROOT, run, scratch } from '../support/cli.ts';
import { expectMastersHealthy } from '../support/expectations.ts';
import { kubeUpCluster, NEW, OLD } from '../support/harness.ts';
import { MASTER } from '../support/views.ts';

const PROTOBUF = { STORAGE_MEDIA_TYPE: 'application/vnd.kubernetes.protobuf' };

const script = (box, args, env = {}) =>
  run(join(ROOT, 'cluster/gce/upgrade.sh'), args, { env: { ...box.env, ...env } });
const failure = (text) => ({ status: 1, stderr: expect.stringContaining(text) });

describe('upgrade.sh', () => {
  test.each([
    [['-M', '-N', NEW], '-M and -N cannot go together'],
    [['-l'], '-l needs -M'],
    [['-M'], 'No version was given'],
  ])('%j exits 1 with no cluster in reach', async (args, message) => {
    expect(await script({}, args)).toMatchObject(failure(message));
  });

  test('has the two gates of the original, and passes their variables to the master', async () => {
    const box = await kubeUpCluster();
    const { version } = box.etcdMember(MASTER);
    expect(await script(box, ['-M', NEW])).toMatchObject(failure('STORAGE_MEDIA_TYPE must be specified'));
    expect(await script(box, [NEW], PROTOBUF)).toMatchObject(
      failure('ETCD_IMAGE and ETCD_VERSION must be specified'),
    );
    expect(box.writes()).toEqual([]);

    const pins = { ETCD_IMAGE: `${version}-0`, ETCD_VERSION: version };
    const { status, stdout, stderr } = await script(box, [NEW], { ...PROTOBUF, ...pins });

    expect(stdout.match(/^Instance template name: .*/gm)).toEqual([
      'Instance template name: kubernetes-minion-template-v1-34-3',
    ]);
    expect(stderr).not.toContain('ignored-variable');
    expect(status).toBe(0);
    expect(box.kubeEnv()).toMatchObject({ ...PROTOBUF, ...pins });
    expectMastersHealthy(box, NEW);
  });

  test('has no gate in 2016, and with -o moves the nodes to another OS', async () => {
    const box = await kubeUpCluster({ madeBy: 'kube-up-2016', version: 'v1.4.6' });

    expect(await script(box, ['-o', 'v1.5.0'], { KUBE_NODE_OS_DISTRIBUTION: 'gci' })).toMatchObject({
      status: 0,
    });

    const template = box.get('instanceTemplates', 'kubernetes-minion-template-v1-5-0');
    expect(template.properties.disks[0].initializeParams.sourceImage).toMatch(/gci-dev-56-8977-0-0$/);
    expect(Object.keys(box.metadata(template))).toEqual(
      expect.arrayContaining(['user-data', 'configure-sh', 'gci-update-strategy']),
    );
    expect(box.metadata(template)).not.toHaveProperty('startup-script');
    expect(box.cluster.list('nodes').map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual([
      'v1.5.0',
      'v1.5.0',
    ]);
  });

  test('exits 2, as the original does, when Compute Engine will not make the template', async () => {
    const box = await kubeUpCluster();
    box.fault({ match: 'POST .*/instanceTemplates', status: 400, reason: 'invalid' });
    expect(await script(box, ['-P', NEW])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Could not create'),
    });
  });

  test('-Ml uploads a local build and boots the master from it', async () => {
    const box = await kubeUpCluster({ madeBy: 'kube-up-2016', version: 'v1.4.6' });
    const KUBE_ROOT = scratch();
    expect(await script(box, ['-Ml'], { KUBE_ROOT })).toMatchObject(failure('make quick-release'));

    const tarballs = ['server-linux-amd64', 'salt', 'manifests'].map((part) => `kubernetes-${part}.tar.gz`);
    const files = [
      ...tarballs.map((name) => [`_output/release-tars/${name}`, releaseFile('v1.5.0', name)]),
      ...Object.entries(bootScripts('v1.5.0')).map(([name, text]) => [`cluster/gce/${name}`, text]),
    ];
    for (const [name, content] of files) {
      mkdirSync(dirname(join(KUBE_ROOT, name)), { recursive: true });
      writeFileSync(join(KUBE_ROOT, name), content);
    }
    expect(await script(box, ['-Ml'], { KUBE_ROOT })).toMatchObject({ status: 0 });
    expect(box.kubeEnv().SERVER_BINARY_TAR_URL).toMatch(
      /kubernetes-staging-\w{10}\/kubernetes-devel\/\w{16}\//,
    );
    expectMastersHealthy(box, 'v1.5.0');
  });
});

test('`plan` says what becomes of the masters, and `etcd members` exits 2 while one is down', async () => {
  const box = await kubeUpCluster({ masters: 3 });
  const { stdout } = await kuberoll(['plan', '-M', NEW], { env: box.env });
  expect(stdout).toContain(`${MASTER}: replace, ${OLD} → ${NEW}`);
  expect(stdout).toContain('One that never gets healthy is put back as it was.');

  const { name } = box.masters()[1];
  await box.preempt(name);
  expect(await kuberoll(['etcd', 'members'], { env: box.env })).toMatchObject({
    status: 2,
    stdout: expect.stringContaining(`${name} cannot be reached`),
  });
});
