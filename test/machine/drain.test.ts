import { budget, deployment, NEVER_READY, service, webhook } from '../sandbox/kubernetes/support/objects.ts';
import { expectRolled } from '../support/expectations.ts';
import { IN_PLACE, nodeCluster } from '../support/harness.ts';
import { GROUP } from '../support/views.ts';
import {
  failsOnNew,
  fewestReady,
  placeOn,
  podsOf,
  readyReplicas,
  slow,
  stepsOf,
} from '../support/workloads.ts';

const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';

describe('the last Ready replica', () => {
  test.each([
    ['an upgrade', (box) => box.upgrade()],
    ['a removal', (box) => box.remove({ vm: box.vmNames()[0] })],
  ])('is kept through %s until another is Ready', async (_, command) => {
    const box = await nodeCluster();
    placeOn(box, box.vmNames()[0], [deployment('dns', 2, slow('3s'))]);
    const fewest = fewestReady(box, 'dns');

    await command(box);

    expect(fewest()).toBe(1);
  });

  test('is kept when two nodes drain at once, however short the drain timeout', async () => {
    const box = await nodeCluster({ nodes: 4 });
    const [, second, third] = box.vmNames();
    placeOn(box, second, [deployment('dns', 1, slow('6s'))]);
    placeOn(box, third, [deployment('dns', 2, slow('6s'))]);
    const fewest = fewestReady(box, 'dns');

    await box.upgrade({ maxSurge: 0, maxUnavailable: 3, drainTimeout: '3s' });

    expect(fewest()).toBe(1);
  });

  test('is kept while another is starting, which was not Ready at the cordon', async () => {
    const box = await nodeCluster();
    const [first] = box.vmNames();
    placeOn(box, first, [deployment('dns', 1, slow('1m'))]);
    box.cluster.patch('deployments', 'dns', { spec: { replicas: 2 } });
    await box.until(() => podsOf(box, 'dns').length === 2);
    const fewest = fewestReady(box, 'dns');

    await box.remove({ vm: first });

    expect(fewest()).toBe(1);
  });

  test("is kept though another workload's pod fits nowhere until the VM is back", async () => {
    const box = await nodeCluster();
    const [first] = box.vmNames();
    const spec = { nodeSelector: { 'kubernetes.io/hostname': first } };
    placeOn(box, first, [deployment('dns', 2, slow('30s')), deployment('db', 1, { spec })]);
    const fewest = fewestReady(box, 'dns');

    await box.upgrade({ ...IN_PLACE, waive: ['capacity'] });

    expect(fewest()).toBe(1);
    expect(box.findings().map(({ code }) => code)).not.toContain('last-replica');
  });

  test('goes if the others may depend on a pod that needs the VM back', async () => {
    const box = await nodeCluster();
    const [first] = box.vmNames();
    const spec = { nodeSelector: { 'kubernetes.io/hostname': first } };
    placeOn(box, first, [deployment('api', 2), deployment('db', 1, { spec })]);
    const [{ metadata }] = box.cluster.list('replicasets').filter((set) => set.metadata.labels.app === 'api');
    const crash = (reason) => {
      const change = { metadata: { annotations: { 'sandbox.kuberoll.dev/fails': reason } } };
      box.cluster.patch('replicasets', metadata.name, { spec: { template: change } });
      if (!reason) for (const pod of podsOf(box, 'api')) box.cluster.patch('pods', pod.metadata.name, change);
    };
    box.before(/eviction/, () => crash('CrashLoopBackOff'));
    box.after(/recreateInstances/, () => crash(null));

    await box.upgrade({ ...IN_PLACE, healthTimeout: '1m', waive: ['capacity'] });

    expect(box.findings().map(({ code }) => code)).toContain('last-replica');
    expectRolled(box);
  });

  test('is not held for a standby that is never Ready', async () => {
    const box = await nodeCluster();
    const [first] = box.vmNames();
    placeOn(box, first, [deployment('vault', 2, { annotations: NEVER_READY })]);
    const promote = ({ metadata: { name } }) =>
      box.cluster.patch('pods', name, { metadata: { annotations: null } });
    const [leader] = podsOf(box, 'vault');
    promote(leader);
    await box.clock.sleep(61_000);
    const started = box.clock.now();
    const isMoved = ({ spec }) => spec.nodeName && spec.nodeName !== first;
    const waits = [];
    box.after(new RegExp(`${leader.metadata.name}/eviction`), () => {
      waits.push(box.clock.now() - started);
      promote(podsOf(box, 'vault').find(isMoved));
    });
    // The gate has seen the standby by the first cordon. Then it moves, so that it looks new.
    box.before(/^PATCH \S+\/nodes\//, async () => {
      box.cluster.patch('nodes', first, { spec: { unschedulable: true } });
      box.cluster.remove('pods', podsOf(box, 'vault')[1].metadata.name);
      await box.until(() => podsOf(box, 'vault').some(isMoved));
    });

    await box.upgrade({ ...IN_PLACE, healthTimeout: '1m', pauseAfter: 1 });

    expect(waits[0]).toBeLessThan(30_000);
  });

  test('goes with a warning if no other can be scheduled', async () => {
    const box = await nodeCluster({ nodes: 1 }, { manifests: [deployment('dns', 2)] });
    await box.upgrade({ ...IN_PLACE, waive: ['capacity'] });
    expect(box.findings()).toContainEqual(expect.objectContaining({ code: 'last-replica' }));
  });
});

test('a node leaves its load balancers before its pods go, and only our own label is taken off', async () => {
  const balanced = { ...service('web'), spec: { ...service('web').spec, type: 'LoadBalancer' } };
  const box = await nodeCluster({}, { manifests: [deployment('web', 3), balanced] });
  const [first, , last] = box.vmNames();
  box.cluster.patch('nodes', last, { metadata: { labels: { [EXCLUDED]: '' } } });
  const excluded = () => box.vmNames().filter((name) => EXCLUDED in box.nodeOf(name).metadata.labels);
  const seen = {};
  box.after(
    /^PATCH/,
    () => {
      if (excluded().includes(first)) seen.labelled ??= box.clock.now();
    },
    Infinity,
  );
  box.before(/eviction/, () => void (seen.evicted = box.clock.now()));

  await box.upgrade(IN_PLACE);

  expect(seen.evicted - seen.labelled).toBeGreaterThan(19_000);
  expect(excluded()).toEqual([last]);
});

test.each(['400', '403'])("a webhook's denial with status %s is waited out, aloud", async (code) => {
  const hook = webhook('mover', {
    resources: ['pods/eviction'],
    clientConfig: { url: 'https://mover.example.com' },
  });
  hook.metadata.annotations = {
    'sandbox.kuberoll.dev/deny-for': '5s',
    'sandbox.kuberoll.dev/deny-code': code,
  };
  const box = await nodeCluster({}, { manifests: [deployment('broker', 3), hook] });

  await box.upgrade();

  expect(stepsOf(box)).toContainEqual(
    expect.stringMatching(/^waiting for .* pod default\/broker-.* "mover.example.com"/),
  );
  expectRolled(box);
});

test('a pod that does not stop is named with its finalizer', async () => {
  const box = await nodeCluster({ nodes: 1 }, { manifests: [deployment('sticky', 1)] });
  box.cluster.patch('pods', podsOf(box, 'sticky')[0].metadata.name, {
    metadata: { finalizers: ['example.com/hold'] },
  });
  await expect(box.upgrade({ drainTimeout: '3s' })).rejects.toThrow(
    /held by the finalizer example.com\/hold/,
  );
});

describe('a pod that is annotated as not to be evicted', () => {
  async function protectFirstNode() {
    const box = await nodeCluster();
    const [first] = box.vmNames();
    placeOn(box, first, [deployment('job', 1, { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } })]);
    return { box, first };
  }

  test('has its node go last', async () => {
    const { box, first } = await protectFirstNode();
    const { plan, nodes } = await box.upgrade();
    expect([plan.nodes.groups[0].replace.at(-1), nodes.replaced.at(-1)]).toEqual([first, first]);
  });

  test('blocks its node with --do-not-evict wait', async () => {
    const { box, first } = await protectFirstNode();
    const { nodes } = await box.upgrade({ doNotEvict: 'wait', drainTimeout: '3s', onBlocked: 'defer' });
    expect(nodes.deferred).toEqual([
      { name: first, reason: expect.stringContaining('annotated as not to be evicted') },
    ]);
    expect(Object.keys(box.ledger().evictions)).toEqual([]);
  });

  test('does not hold up a rollback once the upgrade has broken it', async () => {
    const box = await nodeCluster();
    await box.upgrade({ pauseAfter: 1 });
    const annotations = { ...failsOnNew().annotations, 'karpenter.sh/do-not-disrupt': 'true' };
    box.cluster.apply([deployment('job', 1, { annotations })]);
    box.cluster.settle();
    expect(readyReplicas(box, 'job')).toBe(0);

    expect(await box.rollback({ doNotEvict: 'wait', drainTimeout: '3s' })).toMatchObject({ status: 'done' });

    expect(readyReplicas(box, 'job')).toBe(1);
  });
});

test('a PodDisruptionBudget does not hold the pods of a VM that is down', async () => {
  const box = await nodeCluster({}, { kubernetes: { timings: { notReadyMs: 50 } } });
  const [dead] = box.vmNames();
  placeOn(box, dead, [deployment('pair', 2), budget('pair', { minAvailable: 1 })]);
  box.get('instanceGroupManagers', GROUP).instanceLifecyclePolicy = { defaultActionOnFailure: 'DO_NOTHING' };
  await box.preempt(dead);
  await box.until(() => box.cluster.get('poddisruptionbudgets', 'pair').status.currentHealthy === 0);

  await box.upgrade({ waive: ['health'], drainTimeout: '10s' });

  expectRolled(box);
});
