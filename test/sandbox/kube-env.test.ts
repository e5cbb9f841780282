import { load } from 'js-yaml';
import { bootScripts } from '../../src/sandbox/release/scripts.ts';
import { minify } from '../../src/shell/minify.ts';
import { pack } from '../../src/shell/pack.ts';
import { run } from '../support/cli.ts';
import { startSandbox } from '../support/sandbox.ts';
import { computeOf, GROUP, request, until } from './client.ts';

const OLD = { cluster: { madeBy: 'kube-up-2016', masterVersion: 'v1.5.0', nodes: 1 }, bootSeconds: 0.02 };

const versions = (box) =>
  Object.fromEntries(
    box.cluster.list('nodes').map(({ metadata, status }) => [metadata.name, status.nodeInfo.kubeletVersion]),
  );

/** The seeded node's metadata, with its tarballs moved to v1.5.0. */
async function upgradedMetadata(box) {
  const metadata = box.metadata(box.get('instanceTemplates', 'kubernetes-minion-template'));
  for (const [key, file] of Object.entries({ SERVER_BINARY: 'server-linux-amd64', SALT: 'salt' })) {
    const url = `${box.env.KUBEROLL_RELEASE_URL}/release/v1.5.0/kubernetes-${file}.tar.gz`;
    const hash = (await request('GET', `${url}.sha1`)).body.trim();
    metadata['kube-env'] = metadata['kube-env']
      .replace(new RegExp(`^${key}_TAR_URL:.*`, 'm'), `${key}_TAR_URL: '${url}'`)
      .replace(new RegExp(`^${key}_TAR_HASH:.*`, 'm'), `${key}_TAR_HASH: '${hash}'`);
  }
  return metadata;
}

/** Recreates the one node with this metadata, and returns the last line of its console. */
async function bootWith(box, metadata) {
  const compute = computeOf(box);
  const { properties } = box.get('instanceTemplates', 'kubernetes-minion-template');
  const items = Object.entries(metadata).map(([key, value]) => ({ key, value }));
  await compute.change('POST', 'global/instanceTemplates', {
    name: 'next',
    properties: { ...properties, metadata: { items } },
  });
  await compute.change('POST', `${GROUP}/setInstanceTemplate`, {
    instanceTemplate: 'global/instanceTemplates/next',
  });
  const [{ name, instance }] = await compute.members();
  await compute.change('POST', `${GROUP}/recreateInstances`, { instances: [instance] });
  await box.settled();
  await until(() => /Startup failed|Starting the kubelet/.test(box.serial(name)));
  return { name, console: (await compute.get(`${instance.split('demo/')[1]}/serialPort`)).contents };
}

test('a 2016 cluster has its master and nodes Ready, and no version in the URLs of its nodes', async () => {
  const box = await startSandbox({ cluster: { madeBy: 'kube-up-2016', masterVersion: 'v1.5.0' } });
  expect(Object.values(versions(box))).toEqual(['v1.5.0', 'v1.4.6', 'v1.4.6', 'v1.4.6']);
  const metadata = box.metadata(box.get('instanceTemplates', 'kubernetes-minion-template'));
  expect(Object.keys(metadata)).toEqual(['kube-env', 'cluster-name', 'startup-script']);
  expect(metadata['kube-env']).not.toContain('1.4.6');
  expect(metadata['startup-script'].length).toBeLessThanOrEqual(32_768);
  expect([box.boots, box.requests]).toEqual([[], []]);
});

test('a 2026 cluster has the odd forms of kube-env, and a script over the old limit', async () => {
  const box = await startSandbox({ cluster: { madeBy: 'kube-up-2026' } });
  const metadata = box.metadata(box.get('instances', 'kubernetes-master'));
  expect(load(metadata['kube-env'])).toMatchObject({
    KUBE_API_SERVER_RUNASUSER: 2000,
    CCM_FEATURE_GATES: '',
    CUSTOM_NETD_YAML: '',
  });
  expect(metadata['configure-sh'].length).toBeGreaterThan(32_768);
  expect(
    box.list('instances').every((vm) => vm.networkInterfaces[0].aliasIpRanges[0].ipCidrRange.endsWith('/24')),
  ).toBe(true);
});

test('nodes are split over zones and groups as kube-up splits them', async () => {
  const zones = ['us-central1-a', 'us-central1-b'];
  const box = await startSandbox({
    cluster: { madeBy: 'kube-up-2026', nodes: 14, maxPerGroup: 3, zones, masters: 3 },
  });
  const groups = box
    .list('instanceGroupManagers')
    .map(({ name, targetSize }) => [name.replace('kubernetes-minion-', ''), targetSize]);
  const inEachZone = [
    ['group-1', 2],
    ['group-2', 2],
    ['group', 3],
  ];
  expect(groups).toEqual([...inEachZone, ...inEachZone]);
  expect(box.cluster.list('nodes')).toHaveLength(17);
});

test.each([
  ['v1.4.6', 'configure-vm.sh'],
  ['v1.5.0', 'configure-vm.sh'],
  ['v1.34.3', 'gci/configure.sh'],
])('the script of %s is valid bash, and fits only once minified', async (version, path) => {
  const script = bootScripts(version)[path];
  expect((await run('bash', ['-n'], { input: script })).status).toBe(0);
  expect(script.length).toBeGreaterThan(32_768);
  expect(minify(script).text.length).toBeLessThan(28_000);
});

test('a node learns its version from its own metadata, through a packed script too', async () => {
  const box = await startSandbox(OLD);
  const metadata = {
    ...(await upgradedMetadata(box)),
    'startup-script': pack(bootScripts('v1.5.0')['configure-vm.sh']),
  };
  const { name } = await bootWith(box, metadata);
  await until(() => versions(box)[name] === 'v1.5.0');
  expect(box.bootCounts()).toEqual({ [name]: 1 });
});

test.each([
  ['a script that does not parse', 'startup-script', /$/, '\nif true; then', 'syntax error'],
  ['a script with CRLF', 'startup-script', /\n/, '\r\n', 'bad interpreter'],
  ['a script newer than its tarballs', 'startup-script', /SCRIPT_MINOR=4/, 'SCRIPT_MINOR=6', 'needs files'],
  ['a release that does not exist', 'kube-env', /v1\.5\.0/, 'v1.5.99', 'Failed to download'],
  ['a wrong hash', 'kube-env', /(?<=SALT_TAR_HASH: ')./, 'x', 'is corrupted'],
  ['a lost token', 'kube-env', /KUBE_PROXY_TOKEN: .*/, "KUBE_PROXY_TOKEN: ''", 'KUBE_PROXY_TOKEN is not'],
  ['a broken kube-env', 'kube-env', /$/, "X: 'open", 'not a YAML mapping'],
])('a node with %s never joins, and says why', async (_, key, from, to, reason) => {
  const box = await startSandbox(OLD);
  const metadata = await upgradedMetadata(box);
  const { name, console } = await bootWith(box, { ...metadata, [key]: metadata[key].replace(from, to) });
  expect(console).toContain(reason);
  expect(versions(box)[name]).toBe('v1.4.6');
});

test('a custom group joins at the release that its script names', async () => {
  const script = '#!/bin/sh\n# once v1.31.0\nINSTALL_K3S_VERSION=v1.32.3+k3s1 ./install\n';
  const groups = [
    { name: 'named', size: 1, script },
    { name: 'silent', size: 1, script: 'true' },
  ];
  const box = await startSandbox({ cluster: { madeBy: 'kube-up-2026', nodes: 0, groups } });
  expect(groups.map(({ name }) => versions(box)[box.members(name)[0].name])).toEqual([
    'v1.32.3+k3s1',
    'v1.33.4',
  ]);
});
