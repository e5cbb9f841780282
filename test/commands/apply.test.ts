import { deployment } from '../sandbox/kubernetes/support/objects.ts';
import { expectMastersHealthy, expectNodesHealthy, refusals } from '../support/expectations.ts';
import { NEW, OLD, operator, project, web } from '../support/harness.ts';
import { interruptAfter, killAfter } from '../support/interruptions.ts';
import { GROUP, MASTER } from '../support/views.ts';

const pool = (name, count, more = {}) => ({ name, count, ...more });
const lines = ({ plan }) => plan.changes.map(({ action, name, detail }) => `${action} ${name}: ${detail}`);
const warnings = ({ plan }) =>
  plan.findings.filter(({ severity }) => severity === 'warning').map(({ message }) => message);

async function applied(config, scenario) {
  const box = await project(config, scenario);
  await box.apply();
  box.clearHistory();
  return box;
}

async function run(box, objects) {
  box.cluster.apply(objects);
  const pods = () => box.cluster.list('pods').filter(({ metadata }) => metadata.namespace === 'default');
  await box.until(() => pods().length > 0 && pods().every(({ status }) => status.phase === 'Running'));
  return pods;
}

const expectSettled = async (box, options) =>
  expect(await box.apply({ dryRun: true, ...options })).toMatchObject({
    changed: false,
    plan: { changes: [] },
  });

test('it makes a cluster, and then writes nothing', async () => {
  const box = await project();
  expect(await box.apply({ dryRun: true })).toMatchObject({ status: 'planned', changed: true });
  expect(box.writes()).toEqual([]);
  expect(await box.apply()).toMatchObject({ status: 'done', kubeconfig: { context: 'demo_kubernetes' } });
  expectNodesHealthy(box, { size: 2 });

  box.clearHistory();
  expect(await box.apply()).toMatchObject({ status: 'done', changed: false });
  expect(box.writes()).toEqual([]);
  expect(await refusals(box, () => operator(box).apply())).toEqual([expect.stringMatching(/^needs-file/)]);
});

test('a pool is replaced by another, which is Ready before the first node is cordoned', async () => {
  const box = await applied();
  await run(box, web(2));
  box.configure({ nodePools: [pool('next', 2)] });
  expect(warnings(await box.apply({ dryRun: true }))).toEqual([expect.stringContaining(GROUP)]);

  let readyThen;
  box.before(/^PATCH \/api\/v1\/nodes\/kubernetes-minion/, () => void (readyThen = box.nodes().length));
  const questions = [];
  const result = await box.apply(
    { prune: true },
    { confirm: async (question) => questions.push(question) > 0 },
  );

  expect([readyThen, questions.length, result.nodes.removed.length]).toEqual([4, 1, 2]);
  expect(box.namesOf('instanceGroupManagers')).toEqual(['kubernetes-next-group']);
  expect(box.namesOf('instanceTemplates').filter((name) => name.includes('minion'))).toEqual([]);
  expect(
    box.cluster.list('secrets').filter(({ metadata }) => metadata.name.startsWith('bootstrap-token')),
  ).toHaveLength(1);
  expectNodesHealthy(box, { size: 2 });
  await expectSettled(box, { prune: true });
});

test('a shrink takes the emptiest nodes, and an interrupt uncordons those that are left', async () => {
  const box = await applied({ nodePools: [pool('minion', 4)] });
  const busy = (await run(box, [deployment('web', 1)]))()[0].spec.nodeName;
  box.configure({ nodePools: [pool('minion', 1)] });

  await interruptAfter(box, /^DELETE \/api\/v1\/nodes/, (runtime) => box.apply({}, runtime));
  expectNodesHealthy(box, { size: 3 });
  expect(lines(await box.apply())).toEqual([`change ${GROUP}: us-central1-b, shrink from 3 to 1`]);
  expect(box.vmNames()).toEqual([busy]);
  expect(box.cluster.list('events').filter(({ reason }) => reason === 'KuberollRemoving')).toHaveLength(3);
  expect(box.boots).toEqual([]);
});

test('a file that is put back undoes a shrink that was killed', async () => {
  const box = await applied();
  box.configure({ nodePools: [pool('minion', 1)] });
  await killAfter(box, /^PATCH \/api\/v1\/nodes/, 1, (runtime) => box.apply({}, runtime));
  expect(box.cordoned()).toHaveLength(1);
  box.configure({ nodePools: [pool('minion', 2)] });
  await box.apply();
  expectNodesHealthy(box, { size: 2 });
});

test('any setting is rolled, one that is taken out goes back to its default, and both can be rolled back', async () => {
  const box = await applied({
    nodePools: [
      pool('minion', 1, { tags: ['old'], preemptible: true, nodeLabels: { a: 'b' }, metadata: { k: 'v' } }),
    ],
  });
  const vm = () => box.get('instances', box.vmNames()[0]);
  box.configure({ version: NEW, nodePools: [pool('minion', 1, { labels: { team: 'web' } })] });
  const { masters, nodes } = await box.apply();

  expect([masters.replaced, nodes.replaced.length]).toEqual([[MASTER], 1]);
  expect(vm()).toMatchObject({
    tags: { items: ['kubernetes-minion'] },
    labels: { team: 'web' },
    scheduling: { preemptible: false },
  });
  expect([box.metadata(vm()).k, box.nodes()[0].metadata.labels.a]).toEqual([undefined, undefined]);
  await expectSettled(box);

  await box.rollback();
  expect([vm().tags.items, box.nodeVersions(), box.masterVersions()]).toEqual([
    ['kubernetes-minion', 'old'],
    [OLD],
    [OLD],
  ]);
});

test('a pool moves to another zone, whose VMs boot once, with the new settings', async () => {
  const box = await applied();
  box.configure({
    nodePools: [pool('minion', 2, { zones: ['us-central1-c'], machineType: 'e2-standard-4' })],
  });
  await box.apply();
  expect(Object.values(box.bootCounts())).toEqual([1, 1]);
  expect(box.vmNames().map((name) => box.get('instances', name).machineType)).toEqual(
    Array(2).fill(expect.stringMatching(/us-central1-c\/machineTypes\/e2-standard-4$/)),
  );
  expectNodesHealthy(box, { size: 2 });
  await expectSettled(box);
});

test('one master becomes three, at the address that kubeconfigs have', async () => {
  const box = await applied({ nodePools: [pool('minion', 1)] });
  const [kubeconfig, [member]] = [box.readKubeconfig(), box.etcdMemberIds()];
  const zones = ['us-central1-a', 'us-central1-b', 'us-central1-c'];
  box.configure({ masters: { count: 3, zones } });
  await box.apply();

  expect(
    box
      .masters()
      .map(({ zone }) => zone.slice(-13))
      .sort(),
  ).toEqual(zones);
  expect(box.etcdMemberIds()).toEqual([member, expect.anything(), expect.anything()]);
  expectMastersHealthy(box, OLD);
  expect(Object.values(box.bootCounts())).toEqual([1, 1, 1, 1]);
  await expectSettled(box);
  await box.rollback();
  expect(box.bootCounts()[MASTER]).toBe(1);
  await box.apply();

  box.configure({ masters: { count: 3, zones: ['us-central1-a', 'us-central1-b', 'us-central1-f'] } });
  expect(await refusals(box, () => box.apply())).toEqual([
    expect.stringContaining('master-003 in us-central1-c'),
  ]);
  await box.remove({ vm: 'kubernetes-master-003' });
  await box.up();
  await expectSettled(box);

  await box.preempt(MASTER);
  expect(box.readKubeconfig()).toEqual(kubeconfig);
  await box.until(async () => (await box.validate()).status === 'degraded');
});

describe('in one cluster', () => {
  const FILE = { nodePools: [pool('minion', 1), pool('gpu', 1)] };
  let box;
  beforeAll(async () => void (box = await applied(FILE)));
  afterEach(() => box.writeConfig(FILE));

  test('a firewall rule that was opened is closed again, and `up` says that it leaves that', async () => {
    const rule = box.get('firewalls', 'kubernetes-master-etcd');
    rule.sourceRanges = ['0.0.0.0/0'];
    await box.up({ dryRun: true });
    expect(
      box
        .findings()
        .map(({ message }) => message)
        .join(),
    ).toContain('kubernetes-master-etcd');
    expect(lines(await box.apply())).toEqual([
      'change kubernetes-master-etcd: sourceRanges: 0.0.0.0/0 → none',
    ]);
    expect(rule).toMatchObject({ sourceRanges: undefined, sourceTags: ['kubernetes-master'] });
  });

  test('what cannot change is refused by name, all at once', async () => {
    box.configure({
      network: { dnsDomain: 'example.local' },
      masters: { zones: ['us-central1-c'], dataDiskSizeGb: 50 },
      nodePools: [{ name: 'minion', zones: ['us-central1-a'] }, pool('gpu', 1)],
    });
    expect((await refusals(box, () => box.apply())).map((text) => text.split(' ')[1])).toEqual([
      'network.dnsDomain',
      'nodePools.minion.zones',
      'masters.zones',
      'masters.dataDiskSizeGb',
    ]);
  });

  test('`up` and `upgrade` name what they leave', async () => {
    box.configure({
      masters: { count: 1, labels: { a: 'b' } },
      nodePools: [pool('minion', 0, { tags: ['lb'], nodeLabels: { a: 'b' } }), pool('gpu', 1)],
    });
    const left = (findings) =>
      findings
        .filter(({ code }) => code === 'not-applied')
        .map(({ message }) => message)
        .join('\n');
    const ofUpgrade = left((await box.plan()).findings);
    box.clearHistory();
    await box.up({ dryRun: true });
    for (const text of [ofUpgrade, left(box.findings())])
      expect(text).toMatch(/masters \(labels\).*minion \(network tags, count\)/);
    expect([ofUpgrade, left(box.findings())].map((text) => text.includes('nodeLabels'))).toEqual([
      false,
      true,
    ]);
  });

  test('a variable that overrides the file is named', async () => {
    const dryRun = (NUM_NODES) => box.apply({ dryRun: true }, { env: { NUM_NODES } });
    expect(warnings(await dryRun('2'))).toEqual([
      expect.stringContaining('overrides nodePools.minion.count'),
    ]);
    expect(warnings(await dryRun('1'))).toEqual([]);
  });

  test('a pool that the file leaves out is still seen', async () => {
    box.configure({ nodePools: [pool('minion', 1)] });
    expect((await box.status()).nodes.map(({ group }) => group)).toEqual([GROUP, 'kubernetes-gpu-group']);
    expect(await box.validate()).toMatchObject({ expected: 3, strangers: [] });
    expect((await box.plan({ version: NEW })).findings).toContainEqual(
      expect.objectContaining({ code: 'unlisted-pool' }),
    );
  });

  test('deletionProtection holds against any file and any state, until an apply takes it away', async () => {
    box.configure({ deletionProtection: true });
    await box.apply();
    box.writeConfig(FILE);
    await box.up();
    for (const attempt of [() => box.down(), () => operator(box).down({ state: 'elsewhere' })])
      expect(await refusals(box, attempt)).toEqual([expect.stringMatching(/^deletion-protection/)]);
    expect(lines(await box.apply())).toEqual([expect.stringContaining('turn deletionProtection off')]);
    expect((await box.down({ dryRun: true })).status).toBe('planned');
  });

  test('an upgrade that somebody began by hand is not undone', async () => {
    await interruptAfter(box, /resize/, (runtime) => box.upgrade({ version: NEW }, runtime));
    expect(await refusals(box, () => box.apply())).toEqual([expect.stringMatching(/^unfinished/)]);
  });
});

test('an add-on that is left out is a warning, and --prune deletes what only it made', async () => {
  const configMap = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ${name} }\n`;
  const box = await applied({
    addons: { old: `${configMap('a')}---\n${configMap('b')}`, kept: configMap('b') },
    nodePools: [pool('minion', 0)],
  });
  box.cluster.apply(['a', 'b'].map((name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } })));
  box.configure({ addons: { kept: configMap('b') } });
  const unpruned = await box.apply();
  expect([unpruned.changed, warnings(unpruned)]).toEqual([false, [expect.stringContaining('add-on old')]]);

  expect(lines(await box.apply({ prune: true }))).toEqual(['delete default/a: add-on old']);
  expect(
    box.cluster
      .list('configmaps')
      .filter(({ metadata }) => metadata.namespace === 'default')
      .map(({ metadata }) => metadata.name),
  ).toEqual(['b']);
  expect(Object.keys(box.metadata(box.get('instances', MASTER)))).not.toContain('kuberoll-addon-old');
});

test('a shrink is judged with the nodes that come first, and can pause', async () => {
  const box = await applied();
  await run(box, [deployment('large', 2, { requests: { cpu: '1200m' } })]);
  box.configure({ nodePools: [pool('minion', 1)] });
  expect(await refusals(box, () => box.apply())).toEqual([expect.stringMatching(/^capacity/)]);

  box.configure({ nodePools: [pool('next', 1)] });
  expect(warnings(await box.apply({ prune: true, dryRun: true }))).toContainEqual(
    expect.stringContaining('no node to go to'),
  );

  box.configure({ nodePools: [pool('next', 1, { machineType: 'e2-standard-4' })] });
  const paused = await box.apply({ prune: true, pauseAfter: 1 });
  expect([paused.status, paused.nodes.removed.length, warnings(paused)]).toEqual(['paused', 1, []]);
  expectNodesHealthy(box, { size: 2 });
  await box.apply({ prune: true });
  expectNodesHealthy(box, { size: 1 });
});

test('a new pool that cannot boot costs no old node, and can be pruned', async () => {
  const box = await applied();
  box.breakBoots('kuberoll-boot: failed: step: no', ({ name }) => name.includes('next'));
  box.configure({ nodePools: [pool('next', 1)] });
  await expect(box.apply({ prune: true })).rejects.toMatchObject({ code: expect.stringMatching(/^boot-/) });
  expect(box.cordoned()).toEqual([]);

  box.configure({ nodePools: [pool('minion', 2)] });
  await box.apply({ prune: true });
  expectNodesHealthy(box, { size: 2 });
});
