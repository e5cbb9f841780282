import { join } from 'node:path';
import { loadSpec } from '../../src/config/spec.ts';
import { resolveLimits } from '../../src/nodes/limits.ts';
import { scratch } from '../support/cli.ts';

function load(file, env = {}, options = {}) {
  const cwd = scratch(file === undefined ? {} : { 'cluster.yaml': file });
  return loadSpec(options, { cwd, env: { HOME: cwd, ...env } });
}

test('a flag beats a variable, which beats the file, and an empty variable is unset', async () => {
  const file = 'project: from-file\nzone: europe-west1-b\nlimit: 1000\nname: mine';
  const spec = await load(
    file,
    { PROJECT: 'from-variable', KUBEROLL_LIMIT: '2000', KUBE_GCE_ZONE: '' },
    { limit: '3000' },
  );
  expect(spec).toMatchObject({ project: 'from-variable', zone: 'europe-west1-b', limit: 3000, name: 'mine' });
});

test('the kube-up variables alone are enough', async () => {
  const env = {
    PROJECT: 'demo',
    NODE_SIZE: 'n2-standard-4',
    NODE_DISK_SIZE: '1TB',
    KUBE_GCE_NODE_IMAGE: 'cos-121',
    KUBE_GCE_NODE_PROJECT: 'cos-cloud',
  };
  expect(await load(undefined, env)).toMatchObject({
    name: 'kubernetes',
    zone: 'us-central1-b',
    nodePools: [
      { name: 'minion', machineType: 'n2-standard-4', diskSizeGb: 1024, image: 'cos-cloud/cos-121' },
    ],
  });
});

test('a bad value is blamed on the flag, variable or line that gave it, all at once', async () => {
  const error = await load(
    'project: demo\nversion: 1.30',
    { NUM_NODES: 'three' },
    { drainTimeout: '90' },
  ).catch((thrown) => thrown);
  expect(error.findings.map(({ message }) => message)).toEqual([
    expect.stringMatching(/NUM_NODES.*whole number/),
    expect.stringMatching(/--drain-timeout.*90s/),
    expect.stringMatching(/cluster\.yaml:2.*v1\.33\.4/),
  ]);
});

test.each([
  'upgrade:',
  'upgrade: {}',
  'upgrade: { hooks: null, maxSurge: null }',
  'masters:\nnodePools:\nvars:',
])('%j means the defaults', async (block) => {
  expect(await load(`project: demo\n${block}`)).toMatchObject({
    upgrade: { drainTimeout: 900_000, onBlocked: 'stop' },
    nodePools: [{ name: 'minion' }],
  });
});

test("a state folder in the file is taken from the file's own folder", async () => {
  const cwd = scratch({ 'prod/cluster.yaml': 'project: demo\nstate: state' });
  expect((await loadSpec({ config: 'prod/cluster.yaml' }, { cwd, env: {} })).state).toBe(
    join(cwd, 'prod/state'),
  );
});

test("with no project anywhere, gcloud's is used, and failing that the message says what to run", async () => {
  const files = {
    active_config: 'work\n',
    'configurations/config_work': '[compute]\nproject = wrong\n[core]\naccount = a\nproject = right\n',
  };
  expect((await load(undefined, { CLOUDSDK_CONFIG: scratch(files) })).project).toBe('right');
  await expect(load()).rejects.toMatchObject({
    remedy: expect.stringContaining('gcloud config set project'),
  });
});

test.each([
  [{}, [1, 0]],
  [{ maxSurge: 0 }, [0, 1]],
  [{ maxSurge: '25%', maxUnavailable: '25%' }, [3, 2]],
  [{ maxSurge: '0%', maxUnavailable: '1%' }, [0, 1]],
])('limits of %j over ten nodes are %j', (upgrade, limits) => {
  expect(Object.values(resolveLimits(upgrade, 10))).toEqual(limits);
});

test('limits under which nothing could be replaced are refused', () => {
  expect(() => resolveLimits({ maxSurge: 0, maxUnavailable: '0%' }, 10)).toThrow(
    /nothing could ever be replaced/,
  );
});

test('a fault in the stored spec names where it is stored', async () => {
  const loading = loadSpec({}, { cwd: scratch(), env: {} }, { later: 1 }, 'gs://b/k/cluster.json');
  await expect(loading).rejects.toMatchObject({
    findings: [
      {
        message: 'gs://b/k/cluster.json: later is not a known key.',
        remedy: expect.stringContaining('--config'),
      },
    ],
  });
});
