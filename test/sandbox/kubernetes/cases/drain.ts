import { kuberoll, KUBEROLL, start } from '../../../support/cli.ts';
import { startSandbox } from '../../../support/sandbox.ts';
import { BUDGETS, PODS, stepsOn } from '../support/bench.ts';
import { eventually } from '../support/client.ts';
import {
  budget,
  daemonSet,
  deployment,
  eviction,
  inPhase,
  isReady,
  NEVER_STOPS,
  pod,
} from '../support/objects.ts';

const TARGET = 'v1.34.3';
const SCENARIO = {
  cluster: { madeBy: 'kube-up-2026', version: 'v1.33.4', masterVersion: TARGET, nodes: 3 },
  bootSeconds: 0.1,
};
const IN_PLACE = ['--max-surge', '0', '--max-unavailable', '1'];
const TAKES_A_VM = '^POST .*/(recreateInstances|deleteInstances|applyUpdatesToInstances)';
const BEFORE_ANY_DRAIN = '^POST .*/instanceTemplates';
const MIRROR = { 'kubernetes.io/config.mirror': 'static' };

const nameOf = ({ metadata }) => metadata.name;
const isHealthy = (each) => isReady(each) && !each.metadata.deletionTimestamp;

/** The fewest healthy pods that a watch has shown at any moment, starting from `pods`. */
function fewestHealthy(pods, events) {
  const healthy = new Set(pods.map(nameOf));
  const counts = events.map(({ type, object }) => {
    if (type !== 'DELETED' && isHealthy(object)) healthy.add(nameOf(object));
    else healthy.delete(nameOf(object));
    return healthy.size;
  });
  return Math.min(pods.length, ...counts);
}

/** A cluster of three old nodes in the sandbox's Compute, with the control plane that `connect` gives it. */
async function setStage(connect) {
  const box = await startSandbox(SCENARIO);
  const plane = await connect(box);
  const { api } = plane;
  const workers = async () =>
    (await api.read('/api/v1/nodes')).items.filter((node) => nameOf(node).includes('minion'));
  /** For each VM that was taken down, the pods that were still on it. */
  const leftBehind = {};
  async function look({ body }) {
    for (const vm of JSON.parse(body).instances.map((url) => url.split('/').at(-1)))
      leftBehind[vm] = (await api.read(`${PODS}?fieldSelector=spec.nodeName=${vm}`)).items.map(
        ({ metadata }) => metadata.labels.app,
      );
  }
  box.before(TAKES_A_VM, look, Infinity);
  return {
    ...stepsOn(api),
    api,
    box,
    workers,
    leftBehind,
    names: (await workers()).map(nameOf),
    upgrade: (...flags) =>
      start(process.execPath, [KUBEROLL, 'upgrade', '-N', TARGET, '--yes', ...flags], { env: box.env }),
    plan: () => kuberoll(['plan', '-N', TARGET, '--waive', 'bare-pods'], { env: box.env }),
    close: () => Promise.all([plane.close?.(), box.close()]),
  };
}

/** Whole runs of kuberoll, judged by nothing but the Kubernetes API and the requests made of Compute. */
export function drainCases(connect) {
  let stage;
  beforeEach(async () => void (stage = await setStage(connect)));
  afterEach(() => stage.close());

  async function expectRolled(run, cordoned = []) {
    expect(await run.done).toMatchObject({ status: 0 });
    const nodes = await stage.workers();
    expect(nodes.map((node) => [node.status.nodeInfo.kubeletVersion, isReady(node)])).toEqual(
      Array(3).fill([TARGET, true]),
    );
    expect(nodes.filter(({ spec }) => spec.unschedulable).map(nameOf)).toEqual(cordoned);
    expect(JSON.stringify(nodes.map(({ metadata, spec }) => [metadata.annotations, spec]))).not.toContain(
      'kuberoll.dev',
    );
  }

  const cordonedNode = () =>
    eventually(async () => {
      const node = (await stage.workers()).find(({ spec }) => spec.unschedulable);
      expect(node.metadata.annotations).toHaveProperty(['kuberoll.dev/cordon']);
      return nameOf(node);
    });

  test.each([
    ['in place, two at a time', ['--max-surge', '0', '--max-unavailable', '2']],
    ['with surge', []],
  ])('a roll %s keeps to a budget, and leaves only daemons on a VM', async (_, flags) => {
    await stage.create(deployment('web', 6), budget('web', { maxUnavailable: 1 }), daemonSet('agent'));
    const [pods] = [await stage.ready('web', 6), await stage.ready('agent', 4)];
    const events = await stage.api.watch(`${PODS}?labelSelector=app=web&watch=true`);
    await expectRolled(stage.upgrade(...flags));
    expect(fewestHealthy(pods, events)).toBe(5);
    expect(stage.leftBehind).toEqual(Object.fromEntries(stage.names.map((name) => [name, ['agent']])));
  });

  test("a mirror pod is left, a finished one is no obstacle, and an operator's cordon stays", async () => {
    const [first, second] = stage.names;
    await stage.create(
      pod('static', { annotations: MIRROR, spec: { nodeName: first } }),
      pod('done', { annotations: inPhase('Succeeded'), spec: { nodeName: first } }),
      budget('done', { minAvailable: 1 }),
    );
    await stage.inPhase('done', 'Succeeded');
    await stage.patchNode(second, { spec: { unschedulable: true } });
    await expectRolled(stage.upgrade(...IN_PLACE), [second]);
    expect(stage.leftBehind[first]).toContain('static');
  });

  /** Runs the app on every node, and has `change` happen once the plan has passed. */
  async function afterPlanning(change) {
    await stage.create(deployment('web', 3), budget('web', { minAvailable: 2 }));
    await stage.budgetShows('web', { currentHealthy: 3 });
    stage.box.before(BEFORE_ANY_DRAIN, change);
  }

  const demand = (minAvailable) => stage.api.patch(`${BUDGETS}/web`, { spec: { minAvailable } });

  test('a budget that is spent is waited for, and stops the run at the deadline with the VM kept', async () => {
    await afterPlanning(() => demand(3));
    const { status, stderr } = await stage.upgrade(...IN_PLACE, '--drain-timeout', '2s').done;
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/Waited 2s .* disruption budget web needs 3 healthy pods/s),
    ]);
    expect(stage.leftBehind).toEqual({});
    expect((await stage.pods('web')).map(isHealthy)).toEqual([true, true, true]);
  });

  test('a budget that is loosened lets the waiting drain go on', async () => {
    await afterPlanning(() => demand(3));
    const run = stage.upgrade(...IN_PLACE);
    await cordonedNode();
    await eventually(() => expect(run.output.stderr).toContain('evicting'));
    expect(stage.leftBehind).toEqual({});
    await demand(2);
    await expectRolled(run);
  });

  test('a second budget that appears in mid-roll stops it without waiting', async () => {
    await afterPlanning(() => stage.create(budget('web', { minAvailable: 0 }, 'second')));
    const { status, stderr } = await stage.upgrade(...IN_PLACE).done;
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/default\/web-.* more than one PodDisruptionBudget/s),
    ]);
    expect(stage.leftBehind).toEqual({});
  });

  test('a pod that is slow to stop is waited for, and so is one that was bound just after the cordon', async () => {
    for (const nodeName of stage.names)
      await stage.create(pod(nodeName, { app: 'slow', annotations: NEVER_STOPS, spec: { nodeName } }));
    await stage.ready('slow', 3);
    const run = stage.upgrade(...IN_PLACE, '--waive', 'bare-pods');
    const nodeName = await cordonedNode();
    await eventually(async () =>
      expect((await stage.api.read(`${PODS}/${nodeName}`)).metadata).toHaveProperty('deletionTimestamp'),
    );
    // As by a scheduler that had not yet heard of the cordon.
    await stage.create(pod('late', { spec: { nodeName } }));
    expect(stage.leftBehind).toEqual({});
    for (const name of stage.names)
      await stage.api.patch(`${PODS}/${name}`, { metadata: { annotations: null } });
    await expectRolled(run);
    expect(Object.values(stage.leftBehind)).toEqual([[], [], []]);
  });

  test('the plan refuses exactly the budgets under which the API refuses an eviction', async () => {
    const rules = {
      all: [{ minAvailable: 2 }],
      one: [{ minAvailable: 1 }],
      none: [{ maxUnavailable: 0 }],
      most: [{ minAvailable: '51%' }],
      few: [{ maxUnavailable: '1%' }],
      twice: [{ minAvailable: 1 }, { minAvailable: 0 }],
    };
    const bare = { unscaled: [{ maxUnavailable: 1 }], counted: [{ minAvailable: 1 }] };
    for (const app of Object.keys(rules)) await stage.create(deployment(app, 2));
    for (const app of Object.keys(bare))
      await stage.create(pod(`${app}-a`, { app }), pod(`${app}-b`, { app }));
    const refused = [];
    for (const [app, budgets] of Object.entries({ ...rules, ...bare })) {
      const name = nameOf((await stage.ready(app, 2))[0]);
      await stage.create(...budgets.map((rule, index) => budget(app, rule, `${app}-budget-${index}`)));
      await stage.budgetShows(`${app}-budget-0`, { currentHealthy: 2 });
      if ((await stage.api.post(`${PODS}/${name}/eviction?dryRun=All`, eviction(name))).status !== 201)
        refused.push(app);
    }
    expect(refused).toEqual(['all', 'none', 'most', 'twice', 'unscaled']);

    const { status, stdout, stderr } = await stage.plan();
    const named = Object.keys({ ...rules, ...bare }).filter((app) =>
      (stdout + stderr).includes(`default/${app}-budget-0`),
    );
    expect([status, named]).toEqual([1, [...refused, 'counted']]);
    // That one lets its first pod go, which nothing makes again.
    const evict = async (name) => (await stage.api.post(`${PODS}/${name}/eviction`, eviction(name))).status;
    expect([await evict('counted-a'), await evict('counted-b')]).toEqual([201, 429]);
  });
}
