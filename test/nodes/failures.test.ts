import { writeFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { budget, deployment, pod } from '../sandbox/kubernetes/support/objects.ts';
import { expectNodesHealthy, expectRolled } from '../support/expectations.ts';
import { IN_PLACE, NEW, nodeCluster, OLD, SURGE, web } from '../support/harness.ts';
import { GROUP } from '../support/views.ts';

const BOTH = [IN_PLACE, SURGE];
const size = (box) => box.get('instanceGroupManagers', GROUP).targetSize;

/** A job that its budget will not let go, on this node. */
function pinJob(box, nodeName) {
  box.cluster.apply([pod('job', { spec: { nodeName } }), budget('job', { minAvailable: 1 })]);
  box.cluster.settle();
}

describe('a replacement that never joins', () => {
  test.each(BOTH)('stops the roll after one VM and shows its console, with %j', async (limits) => {
    const box = await nodeCluster({}, { manifests: web() });
    const token = /KUBE_PROXY_TOKEN: '(\w+)'/.exec(
      box.metadata(box.list('instanceTemplates').find(({ name }) => name.includes('minion')))['kube-env'],
    )[1];
    const fix = box.breakBoots(`+ curl -H 'Bearer ${token}': no route to host`);

    const error = await box.upgrade({ ...limits, bootTimeout: '30s' }).catch((thrown) => thrown);

    expect(error).toMatchObject({
      code: 'never-joined',
      remedy: expect.stringContaining('kuberoll rollback'),
    });
    expect(error.message).toMatch(/serial console of \S+ ends:\n[^]*Bearer \[hidden\]': no route to host/);
    expect(error.message).not.toContain(token);
    expect(box.boots).toHaveLength(1);
    expect(size(box)).toBe(3);

    fix();
    await box.upgrade(limits);
    expectNodesHealthy(box, { size: 3 });
    expect(box.nodeVersions()).toEqual([NEW, NEW, NEW]);
  });

  test('a rollback is not refused over the node that it left down', async () => {
    const box = await nodeCluster({}, { manifests: web(), kubernetes: { timings: { notReadyMs: 50 } } });
    const fix = box.breakBoots('broken');
    await expect(box.upgrade({ ...IN_PLACE, bootTimeout: '30s' })).rejects.toMatchObject({
      code: 'never-joined',
    });
    fix();

    const { nodes } = await box.rollback();

    expect(nodes.replaced).toEqual([box.vmNames()[0]]);
    expect(box.nodeVersions()).toEqual([OLD, OLD, OLD]);
    expectNodesHealthy(box, { size: 3 });
  });
});

test('a stockout is reported as one, with the old nodes kept and the size restored', async () => {
  const box = await nodeCluster({}, { manifests: web() });
  box.stockout();

  await expect(box.upgrade(SURGE)).rejects.toMatchObject({ code: 'stockout' });

  expect(size(box)).toBe(3);
  expect(box.nodeVersions()).toEqual([OLD, OLD, OLD]);
  expect(box.ledger().evictions).toEqual({});
});

describe('a node whose drain cannot finish', () => {
  const impatient = { drainTimeout: '10s', waive: ['bare-pods', 'disruption-budget'] };

  test('stops the run, and goes back into service', async () => {
    const box = await nodeCluster();
    pinJob(box, box.vmNames()[1]);

    await expect(box.upgrade({ ...IN_PLACE, ...impatient })).rejects.toThrow(
      /pod default\/job could not be evicted.*disruption budget/,
    );

    expect(box.boots).toHaveLength(1);
    expect(box.cordoned()).toEqual([]);
  });

  test.each([
    [IN_PLACE, 1],
    [SURGE, 1],
    [SURGE, 4],
  ])('is deferred on request, with %j and node %d, and done by a later run', async (limits, index) => {
    const box = await nodeCluster({ nodes: 5 });
    const blocked = box.vmNames()[index];
    pinJob(box, blocked);

    const result = await box.upgrade({
      ...limits,
      drainTimeout: '10s',
      waive: ['bare-pods'],
      onBlocked: 'defer',
    });

    expect(result).toMatchObject({ status: 'partial', nodes: { deferred: [{ name: blocked }] } });
    expect(box.nodeVersions()).toEqual([OLD, NEW, NEW, NEW, NEW]);
    expect(box.cluster.get('pods', 'job', 'default').status.phase).toBe('Running');
    expect([size(box), box.cordoned()]).toEqual([5, []]);

    box.cluster.remove('pods', 'job', 'default');
    box.cluster.ledger.reset();
    expect(await box.upgrade(limits)).toMatchObject({ status: 'done', nodes: { replaced: [blocked] } });
    expectNodesHealthy(box, { size: 5 });
  });

  test('a second budget that appears in mid-roll is not retried, and the VM is kept', async () => {
    const box = await nodeCluster(
      { nodes: 2 },
      { manifests: [deployment('db', 1), budget('db', { maxUnavailable: 1 })] },
    );
    box.before(/eviction/, () => box.cluster.apply([budget('db', { maxUnavailable: 1 }, 'other')]));

    await expect(box.upgrade(IN_PLACE)).rejects.toThrow(/default\/db-.*more than one PodDisruptionBudget/);

    expect(box.requests.filter(({ path }) => path.endsWith('/eviction'))).toHaveLength(1);
    expect(box.ledger().killedPods).toEqual([]);
  });

  test('a bare pod that appears after the plan is not lost', async () => {
    const box = await nodeCluster();
    box.after(/recreateInstances/, () =>
      box.cluster.apply([pod('late', { spec: { nodeName: box.vmNames()[2] } })]),
    );

    await expect(box.upgrade(IN_PLACE)).rejects.toThrow(/default\/late has no controller/);
    expect(box.cluster.get('pods', 'late', 'default')).toBeDefined();
  });
});

describe.each(BOTH)('with %j', (limits) => {
  test('a group that grows in mid-roll stays grown', async () => {
    const box = await nodeCluster();
    box.after(/recreateInstances/, () => box.resize(GROUP, size(box) + 1));

    await box.upgrade(limits);

    expectRolled(box, { size: 4 });
  });

  test.each([1, 3])('queued node %d, scaled away, is recorded as gone and not made again', async (index) => {
    const box = await nodeCluster({ nodes: 4 });
    const victim = box.vmNames()[index];
    box.before(/recreateInstances/, () => box.scaleAway(victim));

    const { nodes } = await box.upgrade(limits);

    expect(nodes.gone).toEqual([victim]);
    expect(box.bootCounts()[victim]).toBeUndefined();
    expectNodesHealthy(box, { size: 3 });
    expect(box.nodeVersions()).toEqual([NEW, NEW, NEW]);
  });

  test('a node that is scaled away between its drain and its replacement is gone too', async () => {
    const box = await nodeCluster({ nodes: 4 });
    const [victim] = box.vmNames();
    box.before(/recreateInstances/, () => box.scaleAway(victim));

    expect((await box.upgrade(limits)).nodes.gone).toEqual([victim]);
    expectNodesHealthy(box, { size: 3 });
  });

  test('a preempted node, which comes back from its old template, still ends upgraded', async () => {
    const box = await nodeCluster({ nodes: 4 }, { kubernetes: { timings: { notReadyMs: 10 } } });
    const victim = box.vmNames()[2];
    box.after(/recreateInstances/, () => box.preempt(victim));

    await box.upgrade(limits);

    expectNodesHealthy(box, { size: 4 });
    expect(box.nodeVersions()).toEqual([NEW, NEW, NEW, NEW]);
  });
});

test('a node that goes down in mid-roll counts against the limit, and the roll waits for it', async () => {
  const box = await nodeCluster({}, { kubernetes: { timings: { notReadyMs: 0 } } });
  const [first] = box.vmNames();
  box.before(
    ({ path, body }) => path.includes('recreateInstances') && !body.includes(first),
    () => box.cluster.stop(first, { accident: true }),
  );

  await expect(box.upgrade({ ...IN_PLACE, bootTimeout: '30s' })).rejects.toMatchObject({
    code: 'no-room',
    message: expect.stringContaining(first),
  });

  expect(box.boots).toHaveLength(2);
  expect(box.cordoned()).toEqual([]);
});

test('with the health check waived, a node that is down is replaced first', async () => {
  const box = await nodeCluster({}, { manifests: web(), kubernetes: { timings: { notReadyMs: 0 } } });
  const down = box.vmNames()[2];
  await box.crashNode(down);
  await expect(box.upgrade(IN_PLACE)).rejects.toMatchObject({
    findings: expect.arrayContaining([expect.objectContaining({ code: 'health' })]),
  });

  await box.upgrade({ ...IN_PLACE, waive: ['health'] });

  expect(box.boots[0].vm).toBe(down);
  expect(box.nodeVersions()).toEqual([NEW, NEW, NEW]);
});

test('a run with nothing to replace does not call a cluster with a node down done', async () => {
  const box = await nodeCluster({}, { kubernetes: { timings: { notReadyMs: 0 } } });
  await box.crashNode(box.vmNames()[0]);

  expect(await box.upgrade({ version: undefined })).toMatchObject({
    status: 'partial',
    nodes: { down: [box.vmNames()[0]] },
  });
});

describe('a token that expires in mid-drain', () => {
  /** A credential plugin, which hands out whatever is in the file `token`. */
  function usePlugin(box) {
    const config = load(readFileSync(box.env.KUBECONFIG, 'utf8'));
    const path = join(box.cwd, 'token');
    const script = `console.log(JSON.stringify({ status: { token: fs.readFileSync(${JSON.stringify(path)}, 'utf8') } }))`;
    config.users = config.users.map(({ name }) => ({
      name,
      user: { exec: { command: process.execPath, args: ['-e', script] } },
    }));
    writeFileSync(box.env.KUBECONFIG, JSON.stringify(config));
    const renew = () => writeFileSync(path, box.cluster.issueToken());
    renew();
    return renew;
  }

  test('is refreshed', async () => {
    const box = await nodeCluster({}, { manifests: web() });
    const renew = usePlugin(box);
    box.after(/eviction/, () => {
      box.cluster.expireTokens();
      renew();
    });

    await box.upgrade(IN_PLACE);

    expect(box.requests.some(({ status }) => status === 401)).toBe(true);
    expectRolled(box);
  });

  test('and cannot be refreshed stops the run, which names the credential and can be resumed', async () => {
    const box = await nodeCluster({}, { manifests: web() });
    const renew = usePlugin(box);
    box.after(/eviction/, () => box.cluster.expireTokens());

    await expect(box.upgrade(IN_PLACE)).rejects.toMatchObject({
      code: 'kube-unauthenticated',
      remedy: expect.stringContaining('demo_kubernetes'),
    });
    renew();
    await box.upgrade(IN_PLACE);

    expectRolled(box);
  });
});

test('a canary that never joins leaves the group on its old template, for repairs and autoscaling', async () => {
  const box = await nodeCluster({ autoscaler: { min: 3, max: 3 } });
  const { instanceTemplate } = box.get('instanceGroupManagers', GROUP);
  box.breakBoots('broken');

  await expect(box.upgrade({ bootTimeout: '30s' })).rejects.toMatchObject({ code: 'never-joined' });

  expect(box.get('instanceGroupManagers', GROUP).instanceTemplate).toBe(instanceTemplate);
  expect(box.list('autoscalers')[0].autoscalingPolicy.mode).toBe('ON');
});

test('a group that grows just before our resize is not shrunk by it', async () => {
  const box = await nodeCluster();
  const isSurgeRecord = ({ path, body }) => path.includes('journal.json') && body.includes('"spares"');
  box.after(isSurgeRecord, () => box.resize(GROUP, 6));

  await box.upgrade(SURGE);

  expectRolled(box, { size: 6 });
});

test('a cordon that an operator sets in mid-roll outlasts the Node', async () => {
  const box = await nodeCluster({}, { kubernetes: { deletesNodes: true } });
  const theirs = box.vmNames()[1];
  box.after(/recreateInstances/, () => box.cluster.patch('nodes', theirs, { spec: { unschedulable: true } }));

  await box.upgrade(IN_PLACE);

  expectRolled(box, { stillCordoned: [theirs] });
});

test('a node that an operator has cordoned still waits for the surge VM', async () => {
  const box = await nodeCluster({}, { manifests: web() });
  const theirs = box.vmNames()[0];
  box.cluster.patch('nodes', theirs, { spec: { unschedulable: true } });
  const originals = box.vmNames();

  await box.upgrade(SURGE);

  expect(originals).not.toContain(box.boots[0].vm);
  expectRolled(box, { stillCordoned: [theirs] });
});

test("an operator's cordoned node is not the one given up for the surge VM, even as the only one", async () => {
  const box = await nodeCluster({ nodes: 1 });
  const [theirs] = box.vmNames();
  box.cluster.patch('nodes', theirs, { spec: { unschedulable: true } });

  await box.upgrade(SURGE);

  expectNodesHealthy(box, { size: 1, stillCordoned: [theirs] });
  expect(box.nodeVersions()).toEqual([NEW]);
});
