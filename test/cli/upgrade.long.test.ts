import { until } from '../sandbox/client.ts';
import { budget, pod } from '../sandbox/kubernetes/support/objects.ts';
import { KUBEROLL, kuberoll, start } from '../support/cli.ts';
import { expectRolled } from '../support/expectations.ts';
import { NEW, nodeCluster, web } from '../support/harness.ts';

const UPGRADE = ['upgrade', '-N', NEW, '--yes'];

test('without a terminal or --yes, nothing is changed', async () => {
  const box = await nodeCluster();
  expect(await kuberoll(['upgrade', '-N', NEW], { env: box.env })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('--yes'),
  });
  expect(box.writes()).toEqual([]);
});

test('--json gives the plan, each event and the result as lines, and a deferred node exits 2', async () => {
  const box = await nodeCluster();
  const blocked = box.vmNames()[1];
  box.cluster.apply([pod('job', { spec: { nodeName: blocked } }), budget('job', { minAvailable: 1 })]);
  box.cluster.settle();

  const flags = ['--json', '--on-blocked', 'defer', '--drain-timeout', '1s', '--waive', 'bare-pods'];
  const { status, stdout } = await kuberoll([...UPGRADE, ...flags], { env: box.env });

  const lines = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(status).toBe(2);
  expect([...new Set(lines.map(({ kind }) => kind))].sort()).toEqual([
    'finding',
    'plan',
    'progress',
    'result',
    'step',
    'template',
  ]);
  expect(lines.at(-1)).toMatchObject({
    kind: 'result',
    status: 'partial',
    nodes: { deferred: [{ name: blocked }] },
  });
});

test.each([
  ['SIGINT', { status: 130 }],
  ['SIGKILL', { signal: 'SIGKILL' }],
])('after a real %s, the same command carries on at once', async (signal, ending) => {
  const box = await nodeCluster({}, { manifests: web() });
  const { child, done } = start(process.execPath, [KUBEROLL, ...UPGRADE], { env: box.env });
  box.after(/eviction/, () => void child.kill(signal));

  expect(await done).toMatchObject(ending);
  expect(box.cordoned()).toHaveLength(signal === 'SIGINT' ? 0 : 1);

  expect(await kuberoll(UPGRADE, { env: box.env })).toMatchObject({ status: 0 });
  expectRolled(box);
});

test('a second operator is told who holds the lock, and writes nothing', async () => {
  const box = await nodeCluster();
  let second;
  box.before(/recreateInstances/, async () => {
    const writes = box.changes().length;
    second = {
      ...(await kuberoll(UPGRADE, { env: { ...box.env, USER: 'second' } })),
      writes: box.changes().length - writes,
    };
    second.unlock = await kuberoll(['unlock'], { env: box.env });
  });

  expect(await kuberoll(UPGRADE, { env: { ...box.env, USER: 'first' } })).toMatchObject({ status: 0 });

  await until(() => second?.unlock);
  expect(second).toMatchObject({
    status: 1,
    writes: 0,
    stderr: expect.stringMatching(/locked by first@/),
    unlock: { status: 1 },
  });
  expectRolled(box);
});
