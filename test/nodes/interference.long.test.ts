// What others do to a cluster in mid-roll. The adversary in test/sweeps mixes the same acts at random.
import { budget, deployment, pod } from '../sandbox/kubernetes/support/objects.ts';
import { expectNodesHealthy } from '../support/expectations.ts';
import { IN_PLACE, NEW, nodeCluster, operator, ownCluster, SURGE, web } from '../support/harness.ts';
import { interruptAfter } from '../support/interruptions.ts';
import { GROUP } from '../support/views.ts';

const RECREATE = /recreateInstances/;
const manager = (box) => box.get('instanceGroupManagers', GROUP);
const warnings = (box) => box.findings().map(({ code }) => code);
const uncordon = (box) =>
  box.cordoned().forEach((name) => box.cluster.patch('nodes', name, { spec: { unschedulable: null } }));

function expectUpgraded(box, size) {
  expectNodesHealthy(box, { size });
  expect(new Set(box.nodeVersions())).toEqual(new Set([NEW]));
}

describe('a retried request to recreate a VM', () => {
  /** `meanwhile` happens in the back-off after a first attempt that failed. */
  async function retryAfter(meanwhile) {
    const box = await nodeCluster({}, { manifests: web() });
    box.fault({ match: RECREATE, status: 503, times: 1 });
    const emit = (event) => {
      box.events.push(event);
      if (event.kind === 'retry') meanwhile(box);
    };
    return { box, running: box.upgrade(IN_PLACE, { emit }) };
  }

  test('is not sent once the lock is broken', async () => {
    const { box, running } = await retryAfter(({ buckets }) =>
      buckets.get('demo-kuberoll').objects.delete('kubernetes/lock.json'),
    );
    await expect(running).rejects.toMatchObject({ code: 'lock-lost' });
    expect(box.boots).toEqual([]);
  });

  test('drains again a node that was uncordoned and given pods', async () => {
    const { box, running } = await retryAfter((box) => {
      uncordon(box);
      box.cluster.apply([deployment('late', 6)]);
    });
    await running;
    expectUpgraded(box, 3);
    expect(warnings(box)).toContain('uncordoned');
  });
});

test('a node that someone keeps uncordoning stops the roll, and keeps its VM', async () => {
  const box = await nodeCluster({}, { manifests: web() });
  box.after(/^PATCH \S+\/nodes\//, () => uncordon(box), Infinity);
  await expect(box.upgrade(IN_PLACE)).rejects.toMatchObject({
    code: 'blocked',
    message: expect.stringContaining('keeps uncordoning'),
  });
  expect(box.boots).toEqual([]);
});

test('a moment of NotReady does not cut a grace period short', async () => {
  const slow = deployment('db', 3, {
    annotations: { 'sandbox.kuberoll.dev/stop-after': '20s' },
    spec: { terminationGracePeriodSeconds: 600 },
  });
  const box = await nodeCluster({}, { manifests: [slow] });
  let [evictedAt, recreatedAt] = [0, 0];
  box.after(/eviction/, () => {
    evictedAt = box.clock.now();
    box.cluster.flap(box.cordoned()[0], 5000);
  });
  box.before(RECREATE, () => void (recreatedAt = box.clock.now()));
  await box.upgrade(IN_PLACE);
  expect(recreatedAt - evictedAt).toBeGreaterThanOrEqual(20_000);
  expectUpgraded(box, 3);
});

test('a watch that falls silent costs no surge VM', async () => {
  const box = await nodeCluster({}, { manifests: web(), bootSeconds: 3 });
  box.before(/resize/, () => void box.cluster.silenceWatches());
  expect((await box.upgrade({ ...SURGE, bootTimeout: '10s' })).status).toBe('done');
  expectUpgraded(box, 3);
  expect(box.boots).toHaveLength(3);
});

test.each([0.5, 1.5, 2.5])(
  "a repair's boot is not taken for ours, with a preemption %d s into a boot",
  async (seconds) => {
    const box = await nodeCluster({ masterVersion: 'v1.33.4' }, { bootSeconds: 2 });
    const queued = box.vmNames()[1];
    box.after(RECREATE, () => void box.clock.sleep(seconds * 1000).then(() => box.preempt(queued)));
    const machineTypes = [];
    const emit = ({ subject, message }) => {
      if (message?.startsWith('Ready at'))
        machineTypes.push(box.get('instances', subject).machineType.split('/').pop());
    };
    const { status } = await box.upgrade(
      { ...SURGE, version: undefined },
      { emit, env: { NODE_SIZE: 'e2-standard-4' } },
    );
    expect(status).toBe('done');
    expect(new Set(machineTypes)).toEqual(new Set(['e2-standard-4']));
    expect(manager(box).targetSize).toBe(3);
  },
);

test.each([
  { to: 4, ends: 4 },
  { to: 5, ends: 4 },
  { to: 3, ends: 3 },
  { to: 7, ends: 5 },
])('a pool of 4 that has surged to 6 and is resized to $to ends with $ends', async ({ to, ends }) => {
  const box = await nodeCluster({ nodes: 4 }, { bootSeconds: 1 });
  const undo = box.after(
    RECREATE,
    () => {
      if (manager(box).targetSize !== 6) return;
      undo();
      box.resize(GROUP, to);
    },
    Infinity,
  );
  expect((await box.upgrade({ maxSurge: 2, maxUnavailable: 0 })).status).toBe('done');
  expect(manager(box).targetSize).toBe(ends);
  expect(box.vmNames().map((name) => box.nodeOf(name).status.nodeInfo.kubeletVersion)).toEqual(
    Array.from({ length: ends }, () => NEW),
  );
  expect(warnings(box)).toContain('resized');
});

test.each([1, 3])(
  'a template that is changed before recreation %d stops the roll promptly, with that cause',
  async (nth) => {
    const box = await nodeCluster({}, { manifests: web(), bootSeconds: 2 });
    const { instanceTemplate } = manager(box);
    let changedAt;
    box.before(
      RECREATE,
      () => {
        if (--nth > 0) return;
        changedAt = box.clock.now();
        Object.assign(manager(box), { instanceTemplate, versions: [{ instanceTemplate }] });
      },
      nth,
    );
    await expect(box.upgrade(IN_PLACE)).rejects.toMatchObject({ code: 'group-changed' });
    expect(box.clock.now() - changedAt).toBeLessThan(30_000);

    await box.upgrade(IN_PLACE);
    expectUpgraded(box, 3);
  },
);

test('a Node that reports another version at the very end is not called done', async () => {
  const box = await nodeCluster();
  // The journal's last write comes after this, and the annotations are taken off just before.
  box.after(
    /^PATCH \S+\/nodes\//,
    () => {
      const isLast = box
        .nodes()
        .every(
          ({ metadata }) =>
            !Object.keys(metadata.annotations ?? {}).some((key) => key.startsWith('kuberoll.dev/')),
        );
      if (isLast)
        box.cluster.patch('nodes', box.vmNames()[0], { status: { nodeInfo: { kubeletVersion: 'v1.33.4' } } });
    },
    Infinity,
  );
  await expect(box.upgrade(SURGE)).rejects.toMatchObject({ code: 'not-verified' });
  expect((await box.status()).unfinished).toEqual([GROUP]);
});

describe('a surge VM that cannot be drained', () => {
  async function stuckSurge() {
    const box = await nodeCluster();
    const old = box.vmNames();
    await interruptAfter(box, /^PATCH \S+\/nodes\//, (runtime) => box.upgrade(SURGE, runtime), 5);
    const surge = box.vmNames().find((name) => !old.includes(name));
    box.cluster.apply([pod('job', { spec: { nodeName: surge } }), budget('job', { minAvailable: 1 })]);
    return { box, surge };
  }
  const options = { drainTimeout: '30s', waive: ['bare-pods'] };

  test('stops an abort, with a remedy that names only its flags', async () => {
    const { box } = await stuckSurge();
    const { code, remedy } = await box.abort(options).catch((error) => error);
    expect([code, remedy.match(/--[a-z-]+/g)]).toEqual(['blocked', ['--drain-timeout']]);
  });

  test('is deferred like any other node, and taken away by the next run', async () => {
    const { box, surge } = await stuckSurge();
    const { status, nodes } = await box.abort({ ...options, onBlocked: 'defer' });
    expect(status).toBe('partial');
    expect(nodes.deferred.map(({ name }) => name)).toEqual([surge]);

    box.cluster.remove('pods', 'job', 'default');
    expect((await box.abort()).status).toBe('done');
    expectNodesHealthy(box, { size: 3 });
  });
});

test('a finalizer that holds a Node is warned of, and then named, in place of "done"', async () => {
  const box = await ownCluster();
  const [vm] = box.vmNames();
  box.cluster.patch('nodes', vm, { metadata: { finalizers: ['example.dev/hold'] } });
  const resize = () =>
    box.upgrade({ only: 'nodes', version: undefined }, { env: { NODE_SIZE: 'e2-standard-4' } });
  await expect(resize()).rejects.toMatchObject({
    code: 'not-deleted',
    message: expect.stringContaining('example.dev/hold'),
  });
  expect(warnings(box)).toContain('node-finalizers');
  await expect(resize()).rejects.toMatchObject({ code: 'not-deleted' });

  box.cluster.patch('nodes', vm, { metadata: { finalizers: null } });
  await resize();
  expectNodesHealthy(box, { size: 1 });
});

test.each([
  ['k3s', 'k3s1'],
  ['rke2', 'rke2r1'],
])('the nodes of an adopted %s group rejoin under their names', async (distribution, build) => {
  const script = (version) => `#!/bin/sh\n/opt/install-${distribution} agent --version ${version}+${build}\n`;
  const groups = [{ name: 'edge', size: 2, script: script('v1.33.4') }];
  const box = await nodeCluster({ nodes: 1, groups }, {}, { 'boot.sh.liquid': script('{{ version }}') });
  box.writeConfig({
    nodePools: [{ name: 'edge', group: 'edge', metadata: { 'startup-script': { file: 'boot.sh.liquid' } } }],
  });
  const names = box.vmNames('edge');
  expect((await box.upgrade(IN_PLACE)).nodes.replaced).toEqual(names);
  expect(names.map((name) => box.nodeOf(name).status.nodeInfo.kubeletVersion)).toEqual(
    names.map(() => `${NEW}+${build}`),
  );
});

describe('a run with another --state', () => {
  const colleague = (box) =>
    operator(box, undefined, {
      env: { KUBEROLL_STATE: 'elsewhere' },
      target: { only: 'nodes', version: NEW },
    });

  test('is refused while the first is alive, which leaves nothing behind', async () => {
    const box = await nodeCluster({}, { bootSeconds: 60 });
    const other = colleague(box);
    const attempts = [];
    box.after(
      RECREATE,
      () =>
        void attempts.push(
          other.upgrade().catch((error) => error),
          other.abort().catch((error) => error),
          other.down().catch((error) => error),
        ),
      3,
    );
    await box.upgrade(IN_PLACE);
    expect((await Promise.all(attempts)).map(({ code }) => code)).toEqual(attempts.map(() => 'locked'));
    expectUpgraded(box, 3);
    expect(box.cluster.get('configmaps', 'kuberoll-lock', 'kube-system')).toBeUndefined();
  });

  test('takes over with `unlock --yes`, and the first then destroys nothing more', async () => {
    const box = await nodeCluster({}, { bootSeconds: 20 });
    const other = colleague(box);
    let second = Promise.resolve();
    box.after(
      RECREATE,
      () => void (second = other.unlock({ force: true }).then(() => other.upgrade(IN_PLACE))),
    );
    await expect(box.upgrade(IN_PLACE)).rejects.toMatchObject({ code: 'lock-lost' });
    await second;
    expectUpgraded(box, 3);
    expect(box.boots).toHaveLength(3);
  });
});
