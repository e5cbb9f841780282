import { spawnSync } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { kuberoll, ROOT, run, scratch } from '../support/cli.ts';
import { startSandbox } from '../support/sandbox.ts';

const script = (name) => join(ROOT, 'cluster', name);

test('kube-up.sh, validate-cluster.sh and kube-down.sh, through symlinks and from the variables alone', async () => {
  const box = await startSandbox({ bootSeconds: 0.01 });
  const before = box.inventory();
  const cwd = scratch({ "it's here/env.sh": 'NUM_NODES=2\n' });
  const linked = (name) => (symlinkSync(script(name), join(cwd, "it's here", name)), join("it's here", name));
  const env = { ...box.env, KUBE_GCE_INSTANCE_PREFIX: 'kube', KUBE_VERSION: 'v1.33.4', MULTIZONE: 'true' };

  const made = await run('sh', [linked('kube-up.sh')], { cwd, env });
  expect(made).toMatchObject({ status: 0, stdout: expect.stringContaining('v1.33.4, 1 master and 2 nodes') });
  expect(made.stderr).toContain('MULTIZONE is set, but has no effect');
  expect(made.stderr).not.toMatch(/Warning:/);
  expect(await run('sh', [linked('validate-cluster.sh')], { cwd, env })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('healthy: 3 of 3'),
  });

  const { name } = box.members('kube-minion-group')[0];
  box.cluster.stop(name, { accident: true });
  box.cluster.remove('nodes', name);
  const lenient = { ...env, ALLOWED_NOTREADY_NODES: '1', CLUSTER_READY_ADDITIONAL_TIME_SECONDS: '0' };
  expect((await run(script('validate-cluster.sh'), [], { env: lenient })).status).toBe(2);
  const judged = await kuberoll(['validate', '--json'], { env });
  expect([judged.status, JSON.parse(judged.stdout).status]).toEqual([1, 'unhealthy']);

  const writes = box.writes().length;
  const unasked = await kuberoll(['down'], { env });
  expect(unasked).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/delete +VM +kube-master/),
    stderr: expect.stringContaining('--yes'),
  });
  const partly = await run(script('kube-down.sh'), [], { env: { ...env, KUBE_DELETE_NODES: 'false' } });
  expect(partly).toMatchObject({ status: 1, stderr: expect.stringContaining('kuberoll remove') });
  expect(box.writes().slice(writes)).toEqual([]);

  expect((await run('sh', [linked('kube-down.sh')], { cwd, env })).status).toBe(0);
  expect(box.inventory()).toEqual(before);
});

test('kube-up.sh exits 2 if the API never answers, as the original did', async () => {
  const box = await startSandbox({ bootSeconds: 600 });
  const env = { ...box.env, NUM_NODES: '0', KUBE_CLUSTER_INITIALIZATION_TIMEOUT: '1' };
  expect(await run(script('kube-up.sh'), ['v1.33.4'], { env })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Waited 1s for the API'),
  });
});

describe.each([['dash'], ['busybox', 'sh'], ['bash', '--posix']])('under %s', (shell, ...flags) => {
  const ifInstalled = spawnSync(shell, [...flags, '-c', ':']).status === 0 ? test : test.skip;

  ifInstalled(
    'a script passes on its settings and its exit code (skipped if that shell is not installed)',
    async () => {
      const cwd = scratch();
      symlinkSync(script('kube-down.sh'), join(cwd, 'down'));
      writeFileSync(join(cwd, 'env.sh'), 'KUBERNETES_PROVIDER=aws\n[ -n "" ] && NEVER=1\n');
      expect(await run(shell, [...flags, 'down'], { cwd })).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('KUBERNETES_PROVIDER is aws'),
      });
    },
  );
});

describe('artifacts', () => {
  const cwd = () =>
    scratch({
      'cluster.yaml': 'registry: mirror.example.com:5000\ndownloads: https://files.example.com/k8s\n',
    });

  test('lists them one a line, offline and with no project', async () => {
    const { status, stdout } = await kuberoll(['artifacts', 'v1.33.4'], { cwd: cwd() });
    const lines = stdout.trimEnd().split('\n');
    expect([status, lines.length]).toEqual([0, 19]);
    expect(lines).toContain('mirror.example.com:5000/pause:3.10');
    expect(
      lines.filter(
        (line) => !/^(mirror\.example\.com:5000|https:\/\/files\.example\.com\/k8s)\/\S+$/.test(line),
      ),
    ).toEqual([]);
  });

  test('gives each source and destination as JSON', async () => {
    const { artifacts } = JSON.parse(
      (await kuberoll(['artifacts', 'v1.33.4', '--json'], { cwd: cwd() })).stdout,
    );
    expect(artifacts).toContainEqual(
      expect.objectContaining({
        source: 'registry.k8s.io/etcd:3.5.21-0',
        destination: 'mirror.example.com:5000/etcd:3.5.21-0',
      }),
    );
  });

  test('refuses a name whose meaning changes by the day', async () => {
    expect(await kuberoll(['artifacts', 'release/stable'])).toMatchObject({ status: 1, stdout: '' });
  });

  test('--check exits 1 and names all that is missing', async () => {
    const box = await startSandbox({ missing: ['^pause:', '/kubelet$'] });
    const { status, stdout, stderr } = await kuberoll(['artifacts', 'v1.33.4', '--check'], { env: box.env });
    expect([status, stdout.match(/^missing/gm).length, stdout.match(/^present/gm).length]).toEqual([
      1, 2, 17,
    ]);
    expect(stderr).toContain('Copy it there from registry.k8s.io/pause:3.10');
  });
});
