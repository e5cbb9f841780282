import {
  daemonSet,
  deployment,
  isReady,
  NEVER_READY,
  service,
  statefulSet,
  webhook,
} from '../sandbox/kubernetes/support/objects.ts';
import { expectNodesHealthy, expectRolled } from '../support/expectations.ts';
import { IN_PLACE, NEW, nodeCluster, OLD, SURGE } from '../support/harness.ts';
import { killAfter } from '../support/interruptions.ts';
import { MASTER } from '../support/views.ts';
import {
  failsOnNew,
  fewestReady,
  placeOn,
  podsOf,
  readyReplicas,
  slow,
  stepsOf,
} from '../support/workloads.ts';

const QUICK = { healthTimeout: '8s' };
const UNHEALTHY = { code: 'workload-unhealthy' };
const web = (options) => deployment('web', 4, options);
const tainted = (key) => ({ kubernetes: { startupTaints: [{ key, version: NEW }] } });
const oldNodes = (box) => box.nodeVersions().filter((version) => version === OLD).length;

/** Pods that are made from now on get these options. Those that run stay as they are. */
function breakNewPods(box, app, { annotations }) {
  const template = { metadata: { annotations } };
  const [{ metadata }] = box.cluster.list('replicasets').filter((set) => set.metadata.labels.app === app);
  const keep = () => box.cluster.patch('replicasets', metadata.name, { spec: { template } });
  box.before(/eviction/, keep, Infinity);
}

// Four nodes, each with one replica of `web`, and no PodDisruptionBudget.
const BAD_UPGRADES = {
  'the CNI crashes on the new image': {
    manifests: [web(), daemonSet('cni', failsOnNew())],
    says: /DaemonSet default\/cni is not Ready: pod default\/cni-\S+ on \S+ \(CrashLoopBackOff/,
    loses: 0,
  },
  "an agent's image cannot be pulled, in place": {
    manifests: [web(), daemonSet('agent', failsOnNew('ImagePullBackOff'))],
    options: IN_PLACE,
    says: /DaemonSet default\/agent .*ImagePullBackOff/,
  },
  'the cloud controller never initialises a node': {
    manifests: [web()],
    scenario: tainted('node.cloudprovider.kubernetes.io/uninitialized'),
    code: 'never-joined',
    says: /no cloud controller has initialised its Node/,
    loses: 0,
  },
  'a taint of your own stays': {
    manifests: [web()],
    scenario: tainted('example.com/hardening'),
    says: /example.com\/hardening:NoSchedule, which Deployment default\/web does not tolerate/,
    loses: 0,
  },
  'the application crashes on the new image, with a wide window': {
    manifests: [web(failsOnNew())],
    options: { maxSurge: 3 },
    says: /Deployment default\/web has 3 of 4 Ready replicas: pod default\/web-\S+ on \S+ \(CrashLoopBackOff/,
    keepsOld: 4,
  },
  'the application crashes on the new image, in place': {
    manifests: [web(failsOnNew())],
    options: IN_PLACE,
    says: /Deployment default\/web .*CrashLoopBackOff/,
    keepsOld: 2,
    loses: 2,
  },
  'a StatefulSet cannot start on the new image': {
    manifests: [statefulSet('web', 4, failsOnNew('CreateContainerError'))],
    says: /StatefulSet default\/web has 3 of 4 .*CreateContainerError/,
    keepsOld: 4,
  },
  'the application crashes only after a while': {
    manifests: [web(failsOnNew('CrashLoopBackOff', '20s'))],
    options: { soak: '1m' },
    says: /Deployment default\/web .*CrashLoopBackOff/,
    keepsOld: 4,
  },
  'no new pod passes its readiness probe': {
    manifests: [web()],
    prepare: (box) => breakNewPods(box, 'web', { annotations: NEVER_READY }),
    says: /Deployment default\/web has 3 of 4 Ready replicas: pod default\/web-/,
    keepsOld: 4,
  },
  'a webhook refuses every new pod': {
    manifests: [web()],
    prepare(box) {
      const hook = webhook('policy', { clientConfig: { url: 'https://policy.example.com' } });
      hook.metadata.annotations = { 'sandbox.kuberoll.dev/deny-for': 'ever' };
      box.cluster.apply([hook, service('web')]);
    },
    says: /Deployment default\/web has 3 of 4 Ready replicas/,
    keepsOld: 4,
  },
  'the application crashes on the new set of blue-green': {
    manifests: [web(failsOnNew())],
    options: { strategy: 'blue-green' },
    says: /Deployment default\/web .*CrashLoopBackOff/,
    keepsOld: 4,
  },
};

test.each(Object.entries(BAD_UPGRADES))('a bad upgrade is stopped: %s', async (_, bad) => {
  const { manifests, scenario, options = SURGE, prepare, says, loses = 1, keepsOld = 3 } = bad;
  const box = await nodeCluster({ nodes: 4 }, { manifests, ...scenario });
  prepare?.(box);
  const fewest = fewestReady(box, 'web');

  await expect(box.upgrade({ ...QUICK, ...options })).rejects.toMatchObject({
    code: bad.code ?? UNHEALTHY.code,
    message: expect.stringMatching(says),
    remedy: expect.stringContaining('kuberoll rollback'),
  });

  expect(fewest()).toBeGreaterThanOrEqual(4 - loses);
  expect(oldNodes(box)).toBeGreaterThanOrEqual(keepsOld);
  expect(box.cordoned().filter((name) => box.nodeOf(name).status.nodeInfo.kubeletVersion === OLD)).toEqual(
    [],
  );
});

describe('after the gate has stopped a run', () => {
  async function stopped(options) {
    const box = await nodeCluster({ nodes: 4 }, { manifests: [web(failsOnNew())] });
    await expect(box.upgrade({ ...QUICK, ...options })).rejects.toMatchObject(UNHEALTHY);
    return box;
  }

  test('a rerun does not take the damage for how things were before', async () => {
    const box = await stopped(SURGE);
    const { evictions } = box.ledger();

    await expect(box.upgrade(QUICK)).rejects.toMatchObject(UNHEALTHY);

    expect(box.ledger().evictions).toEqual(evictions);
  });

  test.each([SURGE, IN_PLACE])('a rollback repairs it without a wait, with %j', async (limits) => {
    const box = await stopped(limits);
    box.clearHistory();

    expect(await box.rollback(limits)).toMatchObject({ status: 'done' });

    expect(readyReplicas(box, 'web')).toBe(4);
    expect(box.nodeVersions()).toEqual([OLD, OLD, OLD, OLD]);
    expect(box.findings().map(({ code }) => code)).not.toContain('workload-unhealthy');
  });

  test('an upgrade to a fixed release replaces the bad node first', async () => {
    const box = await stopped(SURGE);
    const fewest = fewestReady(box, 'web');

    expect(await box.upgrade({ ...QUICK, version: 'v1.34.1' })).toMatchObject({ status: 'done' });

    expect([fewest(), readyReplicas(box, 'web')]).toEqual([3, 4]);
    expectNodesHealthy(box, { size: 4 });
  });

  test.each(['workload-health', 'workload-health=default/web'])('--waive %s goes on', async (waiver) => {
    const box = await stopped(SURGE);
    expect(await box.upgrade({ ...QUICK, waive: [waiver] })).toMatchObject({ status: 'done' });
  });
});

test('validate sees a system-critical pod that is not Ready', async () => {
  const workers = {
    matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'NotIn', values: [MASTER] }],
  };
  const affinity = {
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [workers] } },
  };
  const critical = (options) => ({
    ...options,
    spec: { priorityClassName: 'system-node-critical', affinity },
  });
  const box = await nodeCluster(
    {},
    { manifests: [daemonSet('cni', critical(failsOnNew())), web({ annotations: NEVER_READY })] },
  );
  expect(await box.validate()).toMatchObject({ status: 'healthy', criticalPods: [] });
  await expect(box.upgrade(QUICK)).rejects.toMatchObject(UNHEALTHY);

  expect(await box.validate()).toMatchObject({
    status: 'unhealthy',
    criticalPods: [{ affects: 'node', problem: expect.stringContaining('CrashLoopBackOff') }],
  });
  expect(await box.validate({ allowedNotReady: 1 })).toMatchObject({ status: 'degraded' });
});

test('a run that is killed after an eviction still waits for that pod', async () => {
  const box = await nodeCluster({ nodes: 4 }, { manifests: [web(failsOnNew())] });
  await killAfter(box, /eviction/, 1, (runtime) => box.upgrade(QUICK, runtime));

  await expect(box.upgrade(QUICK)).rejects.toMatchObject(UNHEALTHY);

  expect(readyReplicas(box, 'web')).toBe(3);
  expect(oldNodes(box)).toBe(4);
});

test('a pod that is Ready between its crashes, as with no readiness probe, does not pass', async () => {
  const box = await nodeCluster({}, { manifests: [daemonSet('agent', slow('10s'))] });
  placeOn(box, box.vmNames()[0], [deployment('api', 1, failsOnNew('CrashLoopBackOff', '4s'))]);

  await expect(box.upgrade({ healthTimeout: '6m' })).rejects.toMatchObject({
    ...UNHEALTHY,
    message: expect.stringContaining('Deployment default/api has 0 of 1'),
  });

  expect(oldNodes(box)).toBe(2);
});

test('a workload that had recovered, and fails during a pause, stops the next run', async () => {
  const box = await nodeCluster();
  placeOn(box, box.vmNames()[0], [deployment('api', 1, failsOnNew('CreateContainerError', '1m'))]);
  expect(await box.upgrade({ ...QUICK, pauseAfter: 1 })).toMatchObject({ status: 'paused' });
  await box.until(() => readyReplicas(box, 'api') === 0);

  await expect(box.upgrade(QUICK)).rejects.toMatchObject({
    ...UNHEALTHY,
    message: expect.stringContaining('Deployment default/api has 0 of 1'),
  });

  expect(oldNodes(box)).toBe(2);
});

describe('the gate lets a good upgrade end well', () => {
  test('it waits for slow pods, and says so', async () => {
    const box = await nodeCluster(
      { nodes: 4 },
      { manifests: [web(slow('3s')), daemonSet('agent', slow('2s'))] },
    );
    const fewest = fewestReady(box, 'web');

    await box.upgrade(SURGE);

    expect([fewest(), readyReplicas(box, 'web')]).toEqual([3, 4]);
    const hosts = podsOf(box, 'agent')
      .filter(isReady)
      .map(({ spec }) => spec.nodeName);
    expect(hosts).toEqual(expect.arrayContaining(box.vmNames()));
    expect(stepsOf(box)).toContainEqual(expect.stringMatching(/^waiting for the workloads of .* has 3 of 4/));
  });

  test.each([
    [
      'what was broken before',
      {},
      [web({ annotations: NEVER_READY }), daemonSet('agent', { annotations: NEVER_READY })],
    ],
    ['pods that fit only on the node being replaced', { nodes: 1 }, [web(), daemonSet('agent')]],
  ])('in spite of %s', async (_, cluster, manifests) => {
    const box = await nodeCluster(cluster, { manifests });
    await box.upgrade({ ...QUICK, ...IN_PLACE, waive: ['capacity'] });
    expectRolled(box, { size: cluster.nodes });
  });

  test.each([
    ['scaled down', (box) => box.cluster.patch('deployments', 'web', { spec: { replicas: 1 } })],
    ['deleted', (box) => box.cluster.remove('deployments', 'web')],
  ])('when a workload is %s in mid-drain', async (_, change) => {
    const box = await nodeCluster({}, { manifests: [web(slow('2s'))] });
    box.after(/eviction/, () => change(box));
    await box.upgrade(QUICK);
    expectRolled(box);
  });

  test('when a pod crashes once, and then stays up', async () => {
    const box = await nodeCluster({}, { manifests: [daemonSet('agent', slow('10s'))] });
    placeOn(box, box.vmNames()[0], [deployment('api', 1, failsOnNew('CrashLoopBackOff', '4s'))]);
    const annotations = { 'sandbox.kuberoll.dev/fails-after': 'never' };
    const fixed = box
      .until(() => podsOf(box, 'api')[0]?.status.containerStatuses)
      .then(() =>
        box.cluster.patch('pods', podsOf(box, 'api')[0].metadata.name, { metadata: { annotations } }),
      );

    await Promise.all([box.upgrade({ healthTimeout: '1m' }), fixed]);

    expect(podsOf(box, 'api')[0].status.containerStatuses).toMatchObject([{ restartCount: 1 }]);
    expectRolled(box);
  });

  test('when a moved Job finishes', async () => {
    const job = { ...deployment('report', undefined), apiVersion: 'batch/v1', kind: 'Job' };
    const box = await nodeCluster({}, { manifests: [job] });
    const template = { metadata: { annotations: { 'sandbox.kuberoll.dev/phase': 'Succeeded' } } };
    box.cluster.patch('jobs', 'report', { spec: { template } });

    await box.upgrade(QUICK);

    expect(Object.keys(box.ledger().evictions)[0]).toMatch(/report/);
    expectRolled(box);
  });

  test('with a new taint that every pod tolerates', async () => {
    const manifests = [web({ spec: { tolerations: [{ key: 'example.com/team', operator: 'Exists' }] } })];
    const box = await nodeCluster({}, { manifests, ...tainted('example.com/team') });
    await box.upgrade(QUICK);
    expect(podsOf(box, 'web')).toHaveLength(4);
    expectRolled(box);
  });

  test('for a user who may not watch pods or read controllers', async () => {
    const forbidden = [
      'watch pods',
      'list daemonsets',
      'get deployments',
      'list services',
      'list persistentvolumes',
    ];
    const box = await nodeCluster({}, { manifests: [web(), daemonSet('agent')], kubernetes: { forbidden } });
    await box.upgrade(QUICK);
    expectRolled(box);
  });
});
