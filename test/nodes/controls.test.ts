import { budget, deployment } from '../sandbox/kubernetes/support/objects.ts';
import { expectMastersHealthy, expectNodesHealthy, expectRolled, refusals } from '../support/expectations.ts';
import { IN_PLACE, kubeUpCluster, NEW, nodeCluster, OLD, project, SURGE, web } from '../support/harness.ts';
import { killAfter, killWhen } from '../support/interruptions.ts';
import { GROUP } from '../support/views.ts';
import { failsOnNew, readyReplicas, stepsOf } from '../support/workloads.ts';

const BLUE_GREEN = { strategy: 'blue-green' };
const upgraded = (box) => box.nodeVersions().filter((version) => version === NEW).length;
const size = (box) => box.get('instanceGroupManagers', GROUP).targetSize;

describe('--pause-after', () => {
  test.each([
    [{ pauseAfter: 1, maxSurge: 3 }, 1],
    [{ pauseAfter: '50%', ...IN_PLACE }, 2],
  ])('with %j pauses at its own size, however often it is run', async (options, count) => {
    const box = await nodeCluster({ nodes: 4 }, { manifests: web() });

    for (const replaced of [count, 0]) {
      const { status, paused, nodes } = await box.upgrade(options);
      expect([status, nodes.replaced.length, upgraded(box), size(box)]).toEqual([
        'paused',
        replaced,
        count,
        4,
      ]);
      expect(paused.reason).toContain('--pause-after');
      expect(box.cordoned()).toEqual([]);
    }

    expect(await box.upgrade()).toMatchObject({ status: 'done' });
    expectRolled(box, { size: 4 });
  });

  test('keeps the zones of a regional group even', async () => {
    const box = await nodeCluster({ nodes: 6, regional: true });
    await box.upgrade({ pauseAfter: 2, maxSurge: 2 });
    expect(box.get('instanceGroupManagers', GROUP).updatePolicy.instanceRedistributionType).toBe('PROACTIVE');
    expect([upgraded(box), size(box)]).toEqual([2, 6]);
  });

  test('does not pause a rolling upgrade that has nothing left', async () => {
    const box = await nodeCluster();
    expect(await box.upgrade({ pauseAfter: '100%' })).toMatchObject({ status: 'done' });
  });
});

describe('--max-duration', () => {
  test('finishes the node that it has begun, and starts no other', async () => {
    const box = await nodeCluster({}, { bootSeconds: 20 });

    const result = await box.upgrade({ ...IN_PLACE, maxDuration: '10s' });

    expect(result).toMatchObject({ status: 'paused', paused: { reason: '--max-duration 10s has passed' } });
    expect([upgraded(box), box.cordoned()]).toEqual([1, []]);
    await box.upgrade(IN_PLACE);
    expectRolled(box);
  });

  test('pauses between masters', async () => {
    const box = await kubeUpCluster({ masters: 3 });

    expect(await box.upgrade({ maxDuration: '1ms' })).toMatchObject({ status: 'paused' });

    expect(box.masterVersions().filter((version) => version === NEW)).toHaveLength(1);
    await box.upgrade();
    expectMastersHealthy(box, NEW);
  });
});

describe('--soak', () => {
  const soaks = (box) => stepsOf(box).filter((step) => step.startsWith('soaking')).length;

  test('holds every other node back after the canary, once', async () => {
    const box = await nodeCluster({ nodes: 4 });
    const times = [];
    box.before(/recreateInstances/, () => void times.push(box.clock.now()), Infinity);

    await box.upgrade({ maxSurge: 0, maxUnavailable: 3, soak: '1m' });

    expect(times[1] - times[0]).toBeGreaterThan(60_000);
    expect(soaks(box)).toBe(1);
  });

  async function killInSoak(nodes, options) {
    const box = await nodeCluster({ nodes });
    const cut = box.until(() => soaks(box) > 0).then(() => void box.cutOff('before', 1));
    await killWhen(box, cut, (runtime) => box.upgrade(options, runtime));
    return box;
  }

  test.each([
    [3, IN_PLACE],
    [3, SURGE],
    [1, SURGE],
  ])('begins again after a kill, before any further VM of %d goes, with %j', async (nodes, limits) => {
    const options = { ...limits, soak: '1m' };
    const box = await killInSoak(nodes, options);
    let soaked;
    box.before(/(recreate|delete)Instances/, () => void (soaked = soaks(box)));

    await box.upgrade(options);

    expect(soaked).toBe(2);
    expectRolled(box, { size: nodes });
  });

  test('is not spent on runs that could replace no node', async () => {
    const manifests = [deployment('web', 1), budget('web', { minAvailable: 1 })];
    const box = await nodeCluster({ nodes: 1 }, { manifests });
    const options = { ...IN_PLACE, soak: '1m', onBlocked: 'defer', drainTimeout: '2s', waive: ['capacity'] };
    expect(await box.upgrade(options)).toMatchObject({ status: 'partial' });
    expect(await box.upgrade(options)).toMatchObject({ status: 'partial' });
    expect(soaks(box)).toBe(0);
  });

  test('begins again after a kill when no node is left to replace', async () => {
    const options = { ...IN_PLACE, soak: '1m' };
    const box = await killInSoak(1, options);
    await box.upgrade(options);
    expect(soaks(box)).toBe(2);
  });
});

describe('--on-failure rollback', () => {
  const options = { onFailure: 'rollback', healthTimeout: '5s' };
  const badCluster = () => nodeCluster({}, { manifests: [deployment('web', 3, failsOnNew())] });
  async function expectRolledBack(box, attempt) {
    await expect(attempt).rejects.toMatchObject({
      code: 'workload-unhealthy',
      remedy: expect.stringContaining('was rolled back.'),
    });
    expect([readyReplicas(box, 'web'), ...box.nodeVersions()]).toEqual([3, OLD, OLD, OLD]);
    expectNodesHealthy(box, { size: 3 });
  }

  test('goes back without another question, and still fails', async () => {
    const box = await badCluster();
    let questions = 0;
    await expectRolledBack(box, box.upgrade(options, { confirm: async () => ++questions === 1 }));
  });

  test('goes on with the rollback after a kill', async () => {
    const box = await badCluster();
    await killAfter(box, /eviction/, 2, (runtime) => box.upgrade(options, runtime));
    await expectRolledBack(box, box.upgrade(options));
    expect(box.boots).toHaveLength(1);
  });
});

describe('--force', () => {
  test('replaces each node once, across a kill', async () => {
    const box = await nodeCluster({ version: NEW }, { manifests: web() });
    await box.upgrade();
    box.clearHistory();
    expect(await box.upgrade()).toMatchObject({ changed: false });

    await killAfter(box, /recreateInstances/, 1, (runtime) => box.upgrade({ force: true }, runtime));
    await box.upgrade({ force: true });

    expectRolled(box);
  });

  test('replaces masters too, and not again when it resumes at the nodes', async () => {
    const box = await project();
    await box.up();
    box.clearHistory();

    await killAfter(box, /resize/, 1, (runtime) => box.upgrade({ force: true, version: OLD }, runtime));
    await box.upgrade({ force: true, version: OLD });

    expect(Object.values(box.bootCounts())).toEqual([1, 1, 1]);
  });
});

describe('blue-green', () => {
  async function drained(cluster) {
    const box = await nodeCluster(cluster, { manifests: web() });
    const old = box.vmNames();
    let atFirstEviction;
    box.before(/eviction/, () => void (atFirstEviction = [upgraded(box), box.cordoned().sort()]));

    expect(await box.upgrade({ ...BLUE_GREEN, pauseAfter: '100%' })).toMatchObject({ status: 'paused' });

    expect(atFirstEviction).toEqual([3, old]);
    expect([size(box), readyReplicas(box, 'web')]).toEqual([6, 3]);
    expect(box.cluster.list('pods', 'default').filter(({ spec }) => old.includes(spec.nodeName))).toEqual([]);
    return { box, old };
  }

  test.each([{}, { regional: true }])(
    'deletes the old set last, with no flag to remind it: %j',
    async (cluster) => {
      const { box, old } = await drained(cluster);
      await box.upgrade();
      expectRolled(box);
      expect(box.vmNames().filter((name) => old.includes(name))).toEqual([]);
    },
  );

  test.each(['rollback', 'abort'])('is undone by %s, which boots nothing', async (command) => {
    const { box, old } = await drained();
    box.clearHistory();

    expect(await box[command]()).toMatchObject({ status: 'done' });

    expect([box.boots, box.vmNames(), readyReplicas(box, 'web')]).toEqual([[], old, 3]);
    expectNodesHealthy(box, { size: 3 });
  });

  test('is refused if the quota does not allow a second set', async () => {
    const box = await nodeCluster();
    box.setQuota('CPUS', box.quotaUsage('CPUS') + 4);
    expect(await refusals(box, () => box.upgrade(BLUE_GREEN))).toEqual([
      expect.stringMatching(/^quota: Blue-green needs/),
    ]);
  });
});

test("a pool's own settings hold for it alone, and a flag wins over them", async () => {
  const nodePools = [
    { name: 'gpu', count: 2, upgrade: { maxSurge: 0, pauseAfter: 1 } },
    { name: 'web', count: 2 },
  ];
  const box = await project({ nodePools });
  await box.up();
  const peaks = () => ['gpu', 'web'].map((pool) => box.peak(`kubernetes-${pool}-group`).size);

  expect(await box.upgrade({ version: NEW })).toMatchObject({ status: 'paused' });
  expect([upgraded(box), ...peaks()]).toEqual([3, 2, 3]);

  expect(await box.upgrade({ version: NEW, maxSurge: 1, pauseAfter: '100%' })).toMatchObject({
    status: 'done',
  });
  expect([upgraded(box), ...peaks()]).toEqual([4, 3, 3]);
});
