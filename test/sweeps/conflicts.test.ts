// Rules that once held for one command and not for its neighbour.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { deployment } from '../sandbox/kubernetes/support/objects.ts';
import { ROOT, run } from '../support/cli.ts';
import { codesOf, expectNodesHealthy, refusals } from '../support/expectations.ts';
import { kubeUpCluster, NEW, nodeCluster, OLD, operator, ownCluster, web } from '../support/harness.ts';
import { interruptAfter, killAfter } from '../support/interruptions.ts';
import { DELETION, GROUP } from '../support/views.ts';

const only = (pattern) => [expect.stringMatching(pattern)];

describe('a cluster that `up` made', () => {
  let box;
  beforeAll(async () => (box = await ownCluster(1, {}, { quotas: { N2_CPUS: 4 } })));

  test.each([
    ['n2-standard-8', /^quota: This needs 8 more of the N2_CPUS quota/],
    ['n1-standard-1', /^machine-type: kubeadm needs 2 CPUs/],
  ])('keeps its only master, which `up` would not make as %s either', async (MASTER_SIZE, reason) => {
    expect(await refusals(box, () => box.upgrade({}, { env: { MASTER_SIZE } }))).toEqual(only(reason));
  });

  test('is named in a warning and in the question, if a variable chose it over the file', async () => {
    const user = operator(box, { name: 'staging' }, { env: { KUBE_GCE_INSTANCE_PREFIX: 'kubernetes' } });
    const questions = [];
    const confirm = async (question) => void questions.push(question);

    await expect(user.down({}, { confirm })).rejects.toMatchObject({ code: 'declined' });

    expect(questions).toEqual(only(/^Cluster kubernetes in project demo: delete/));
    expect(user.findings()).toMatchObject([
      { severity: 'warning', code: 'other-cluster', message: expect.stringContaining('has name staging') },
    ]);
  });

  test.each(['unlock', 'history', 'status'])('is named in that warning by `%s` too', async (command) => {
    const user = operator(box, { name: 'staging' }, { env: { KUBE_GCE_INSTANCE_PREFIX: 'kubernetes' } });
    await user[command]();
    expect(user.findings()).toMatchObject([{ code: 'other-cluster' }]);
  });

  test('gets no such warning where the two agree, or differ only in the zone of one region', async () => {
    const env = { KUBE_GCE_INSTANCE_PREFIX: 'kubernetes', KUBE_GCE_ZONE: 'us-central1-b' };
    const user = operator(box, { name: 'kubernetes', zone: 'us-central1-c' }, { env });
    await user.down({ dryRun: true });
    expect(user.findings()).toEqual([]);
  });

  test('is not deleted if it has gained a pool while `down` waited for its answer', async () => {
    const nodePools = ['minion', 'more'].map((name) => ({ name, count: 1 }));
    let before;
    const confirm = async () => {
      await operator(box, { nodePools }).up();
      before = box.inventory();
      return true;
    };

    await expect(box.down({}, { confirm })).rejects.toMatchObject({ code: 'plan-stale' });

    expect(box.inventory()).toEqual(before);
    expect(await box.status()).toMatchObject({ stopped: undefined, lockedBy: undefined });
  });
});

test('`up` does not count the surge VM of a stopped roll as the node that it was asked for', async () => {
  const box = await ownCluster();
  const roll = (runtime) => box.upgrade({ only: 'nodes', version: OLD }, runtime);
  const env = { NODE_SIZE: 'e2-standard-4' };
  await interruptAfter(box, /resize/, (runtime) => roll({ ...runtime, env }));
  await box.settled();
  const grow = (NUM_NODES) => box.up({}, { env: { NUM_NODES } });

  for (const count of ['2', '3'])
    expect(await refusals(box, () => grow(count))).toEqual(only(/^unfinished: A roll of/));

  await roll({ env });
  await grow('2');
  expectNodesHealthy(box, { size: 2 });
});

describe('`remove` of a node', () => {
  test('in a regional group runs the preDrain hook, and costs no other node', async () => {
    const box = await nodeCluster({ nodes: 4, regional: true }, { manifests: web(4) });
    box.configure({ upgrade: { hooks: { preDrain: 'echo "$1 $KUBEROLL_GROUP" >>drained' } } });
    // Its zone is left with no VM, beside one that has two.
    const zones = box.vmNames().map((name) => box.get('instances', name).zone);
    const vm = box.vmNames().find((_, at) => zones.indexOf(zones[at]) === zones.lastIndexOf(zones[at]));
    const others = box.vmNames().filter((name) => name !== vm);

    await box.remove({ vm });
    await box.clock.sleep(60_000);
    await box.settled();

    expect(box.vmNames()).toEqual(others);
    expectNodesHealthy(box, { size: 3 });
    expect(readFileSync(join(box.cwd, 'drained'), 'utf8')).toBe(`${vm} ${GROUP}\n`);
  });

  test('is refused if its pods fit nowhere else, and stopped by a preDrain hook that fails', async () => {
    const manifests = [deployment('big', 2, { requests: { cpu: '1200m' } })];
    const box = await nodeCluster({ nodes: 2 }, { manifests });
    const [vm] = box.vmNames();
    expect(await refusals(box, () => box.remove({ vm }))).toEqual(only(/^capacity: 1 pod/));

    box.configure({ upgrade: { hooks: { preDrain: 'exit 1' } } });
    await expect(box.remove({ vm, waive: ['capacity'] })).rejects.toThrow('preDrain hook');
    expectNodesHealthy(box, { size: 2 });
  });
});

test('a waived downgrade moves the nodes first, and its rollback the masters', async () => {
  const box = await kubeUpCluster({ version: NEW });
  const order = () => box.boots.splice(0).map(({ vm }) => (vm.includes('master') ? 'master' : 'node'));

  await box.upgrade({ only: undefined, version: OLD, waive: ['downgrade'] });
  expect([order(), box.masterVersions(), box.nodeVersions()]).toEqual([['node', 'master'], [OLD], [OLD]]);

  await box.rollback();
  expect([order(), box.masterVersions(), box.nodeVersions()]).toEqual([['master', 'node'], [NEW], [NEW]]);
});

test('one rollback undoes a downgrade that stopped in the masters, nodes and all', async () => {
  const box = await kubeUpCluster({ version: NEW });
  const options = { only: undefined, version: OLD, waive: ['downgrade'] };
  await killAfter(box, DELETION, 1, (runtime) => box.upgrade(options, runtime));
  expect([box.masters(), box.nodeVersions()]).toEqual([[], [OLD]]);

  await box.rollback();
  expect([box.masterVersions(), box.nodeVersions()]).toEqual([[NEW], [NEW]]);
});

test("a snapshot of a kube-up cluster is not taken through another cluster's context", async () => {
  const [box, other] = [await kubeUpCluster(), await kubeUpCluster({}, { project: 'other' })];
  const attempt = () => box.etcdSnapshot({}, { env: { KUBECONFIG: other.env.KUBECONFIG } });
  expect(await refusals(box, attempt)).toEqual([expect.stringMatching(/^wrong-context/)]);
});

test('skipping a minor version and kubelet skew each have a waiver, and `version-skew` waives both', async () => {
  const box = await kubeUpCluster({ version: 'v1.31.0', masterVersion: OLD });
  const errors = async (options, ...waive) => codesOf(await box.plan({ ...options, waive }));
  const cases = [
    [{ version: 'v1.35.0' }, 'minor-skip', 'kubelet-skew'],
    [{ version: NEW, only: 'nodes' }, 'kubelet-skew', 'minor-skip'],
  ];
  for (const [options, own, other] of cases) {
    const { findings } = await box.plan(options);
    expect(findings.map(({ remedy }) => remedy).join()).toContain(`--waive ${own as string}`);
    expect(await errors(options, other)).toEqual(['version-skew']);
    expect(await errors(options, 'version-skew')).toEqual([]);
  }
  expect(await errors(cases[1][0], 'kubelet-skew')).toEqual([]);
  // Those masters would also leave the kubelets four minor versions behind, which takes its own waiver.
  expect(await errors(cases[0][0], 'minor-skip')).toEqual(['version-skew']);
  expect(await errors(cases[0][0], 'minor-skip', 'kubelet-skew')).toEqual([]);
});

describe('upgrade.sh', () => {
  const script = (box, ...args) => run(join(ROOT, 'cluster/gce/upgrade.sh'), args, { env: box.env });

  test('reports both of its gates at once', async () => {
    const box = await kubeUpCluster();
    expect(await script(box, '-M', NEW)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/STORAGE_MEDIA_TYPE must be.*ETCD_IMAGE and ETCD_VERSION must be/s),
    });
    expect(box.writes()).toEqual([]);
  });

  test('exits 2 if the template cannot be made, as the original did', async () => {
    const box = await nodeCluster({ nodes: 1 });
    box.fault({ match: /^POST \S+\/instanceTemplates/, status: 400, message: 'Not today.' });
    expect(await script(box, '-N', NEW)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Not today'),
    });
    expect(box.boots).toEqual([]);
  });
});

// takeover.test.ts has every place to stop at, and every kind of second operator.
test('someone with no file carries a stopped change of machine type on, and a stale file is refused', async () => {
  const pool = (machineType) => ({ nodePools: [{ name: 'minion', count: 2, machineType }] });
  const box = await ownCluster(1, pool('e2-standard-2'));
  const [first, stale, bare] = [pool('e2-standard-4'), pool('e2-standard-2'), undefined].map((config) =>
    operator(box, config),
  );
  await interruptAfter(box, /recreateInstances/, (runtime) => first.upgrade({ only: 'nodes' }, runtime));
  await box.settled();

  expect(await refusals(box, () => stale.upgrade({ only: 'nodes' }))).toEqual(only(/^unfinished: .* undo/));
  expect((await bare.status()).resume).toBe('kuberoll upgrade -N');
  await bare.upgrade({ only: 'nodes' });

  expectNodesHealthy(box, { size: 2 });
  for (const vm of box.vmNames()) expect(box.get('instances', vm).machineType).toMatch(/e2-standard-4$/);
});
