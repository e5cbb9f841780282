import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { computeOf, GROUP as GROUP_PATH } from '../sandbox/client.ts';
import { budget, daemonSet, deployment, statefulSet } from '../sandbox/kubernetes/support/objects.ts';
import { expectRolled, expectWithinLimits } from '../support/expectations.ts';
import { IN_PLACE, NEW, nodeCluster, OLD, SURGE, web } from '../support/harness.ts';
import { killAfter } from '../support/interruptions.ts';
import { GROUP, rollAnnotationsOn } from '../support/views.ts';

test.each([
  ['in place', IN_PLACE],
  ['with a surge', SURGE],
  ['with both', { maxSurge: 2, maxUnavailable: 1 }],
])('a roll %s keeps within its limits, and a second run changes nothing', async (_, limits) => {
  const box = await nodeCluster({ nodes: 6 }, { manifests: [...web(6), daemonSet('logs')] });

  expect(await box.upgrade(limits)).toMatchObject({ status: 'done', changed: true });

  expectRolled(box, { size: 6 });
  expectWithinLimits(box, { size: 6, ...limits });
  expect(Object.keys(box.ledger().evictions).filter((pod) => pod.includes('logs'))).toEqual([]);
  const writes = box.writes().filter(({ api }) => api !== 'cloudresourcemanager').length;
  expect(await box.upgrade(limits)).toMatchObject({ status: 'done', changed: false });
  expect(box.writes().filter(({ api }) => api !== 'cloudresourcemanager')).toHaveLength(writes);
});

test('one canary goes alone, and then the window is used in full, across groups and zones', async () => {
  const zones = ['us-central1-b', 'us-central1-c'];
  const box = await nodeCluster({ nodes: 8, zones, maxPerGroup: 2 }, { bootSeconds: 0.3 });
  const size = box.nodes().length;

  await box.upgrade({ maxSurge: 0, maxUnavailable: '50%' });

  const steps = box.events.filter(({ kind }) => kind === 'step').map(({ message }) => message);
  expect(steps.slice(0, 3)).toEqual(['cordoned', 'recreating', `Ready at ${NEW}`]);
  expect(Math.max(...box.events.map(({ active = [] }) => active.length))).toBe(size / 2);
  expect(box.list('instanceTemplates').filter(({ name }) => name.includes('v1-34-3'))).toHaveLength(1);
  expectRolled(box, { size });
  expectWithinLimits(box, { size, maxSurge: 0, maxUnavailable: size / 2 });
});

test('a slow node holds up no other: the window slides', async () => {
  const box = await nodeCluster({ nodes: 6 });
  const [, slow, ...others] = box.vmNames();
  const isRecreated = (name) => box.bootCounts()[name] === 1;
  // Its request is held until all the rest have booted, which a schedule of batches would never reach.
  box.before(
    ({ path, body }) => path.includes('recreateInstances') && body.includes(slow),
    () => box.until(() => others.every(isRecreated)),
  );

  await box.upgrade({ maxSurge: 0, maxUnavailable: 2 });

  expect(box.boots.at(-1).vm).toBe(slow);
  expectRolled(box, { size: 6 });
});

test('a PROACTIVE group is made OPPORTUNISTIC before it gets the template, and gets its policy back', async () => {
  const box = await nodeCluster({ updateType: 'PROACTIVE' }, { manifests: web() });
  const patches = [];
  box.before(/^PATCH .*instanceGroupManagers/, ({ body }) => void patches.push(JSON.parse(body)), Infinity);

  await box.upgrade(IN_PLACE);

  expect(patches.map((patch) => patch.updatePolicy?.type ?? 'template')).toEqual([
    'OPPORTUNISTIC',
    'template',
    'PROACTIVE',
  ]);
  expectRolled(box);
});

test('a regional group does not redistribute while it surges, and ends as even as it began', async () => {
  const box = await nodeCluster({ regional: true, nodes: 6 }, { manifests: web(6) });
  const policy = () => box.get('instanceGroupManagers', GROUP).updatePolicy.instanceRedistributionType;
  const zones = () =>
    box
      .nodes()
      .map(({ spec }) => spec.providerID.split('/')[3])
      .sort();
  const before = zones();
  const seen = [];
  box.before(/resize|deleteInstances/, () => void seen.push(policy()), Infinity);

  await box.upgrade({ maxSurge: 2 });
  await box.settled();

  expect(new Set(seen)).toEqual(new Set(['NONE']));
  expect(policy()).toBe('PROACTIVE');
  expect(zones()).toEqual(before);
  expectRolled(box, { size: 6 });
});

test('an autoscaler is off only while the group surges, and only the surge VM is shielded from scale-down', async () => {
  const box = await nodeCluster({ autoscaler: { min: 3, max: 3, mode: 'ONLY_SCALE_OUT' } });
  const originals = box.vmNames();
  let shielded;
  box.before(/recreateInstances/, () => {
    shielded = box
      .nodes()
      .filter((node) => rollAnnotationsOn(node).some((mark) => mark.includes('scale-down')));
  });

  const { plan } = await box.upgrade(SURGE);

  expect(plan.findings).toContainEqual(expect.objectContaining({ code: 'autoscaler', severity: 'warning' }));
  expect(shielded.map(({ metadata }) => originals.includes(metadata.name))).toEqual([false]);
  expect(box.list('autoscalers')[0].autoscalingPolicy.mode).toBe('ONLY_SCALE_OUT');
  expectRolled(box);
});

test('evicted pods are steered to new nodes, so that none is evicted twice', async () => {
  const box = await nodeCluster({ nodes: 4 }, { manifests: web(8) });

  await box.upgrade(SURGE);

  expect(Object.keys(box.ledger().evictions)).toHaveLength(8);
});

test('a VM is kept until its volumes have detached', async () => {
  const manifests = [statefulSet('db', 3), budget('db', { maxUnavailable: 1 })];
  const box = await nodeCluster({}, { manifests, kubernetes: { timings: { detachMs: 400 } } });
  expect(box.nodes().flatMap(({ status }) => status.volumesAttached ?? [])).toHaveLength(3);

  await box.upgrade(IN_PLACE);

  expectRolled(box);
});

test('a Node that stays Ready after its VM is gone proves nothing, even when the version stays', async () => {
  const files = { 'extra.txt': 'new\n' };
  const box = await nodeCluster(
    {},
    { bootSeconds: 0.5, kubernetes: { timings: { notReadyMs: 60_000 } } },
    files,
  );

  await box.upgrade({ ...IN_PLACE, version: undefined, metadataFromFile: ['extra=extra.txt'] });

  expectRolled(box, { version: OLD });
  expect(box.ledger().peakUnavailable).toBe(1);
});

describe.each([
  ['comes back as it was', false],
  ['is deleted with its VM', true],
])('where a Node %s', (_, deletesNodes) => {
  test.each([IN_PLACE, SURGE])("an operator's cordon stays, with %j", async (limits) => {
    const box = await nodeCluster({}, { kubernetes: { deletesNodes } });
    const theirs = box.vmNames()[2];
    box.cluster.patch('nodes', theirs, { spec: { unschedulable: true } });

    await box.upgrade(limits);

    expectRolled(box, { stillCordoned: [theirs] });
  });
});

test('Nodes with no providerID and a full hostname are matched by their short one', async () => {
  const box = await nodeCluster(
    {},
    { kubernetes: { providerIds: false, fullHostnames: true }, manifests: web() },
  );
  expect(box.nodes()[0].metadata.name).toContain('.');

  await box.upgrade(SURGE);

  expectRolled(box);
});

test.each([
  ['v1.5.0', 'policy/v1beta1'],
  ['v1.4.7', 'policy/v1alpha1'],
])('a master at %s is asked to evict through %s', async (version, apiVersion) => {
  const cluster = { madeBy: 'kube-up-2016', version: 'v1.4.6', masterVersion: version };
  const box = await nodeCluster(cluster, {
    manifests: [deployment('web', 3), budget('web', { minAvailable: 1 })],
  });
  const sent = new Set();
  box.before(/eviction/, ({ body }) => void sent.add(JSON.parse(body).apiVersion), Infinity);

  await box.upgrade({ ...IN_PLACE, version });

  expect([...sent]).toEqual([apiVersion]);
  expectRolled(box, { version });
});

describe('an adopted group', () => {
  const files = {
    'cluster.yaml':
      'nodePools:\n  - name: minion\n  - name: batch\n    group: own\n    metadata:\n      startup-script: { file: boot.sh.liquid }\n',
    'boot.sh.liquid': '#!/bin/bash\n# Joins.\ninstall-k3s --version {{ version }}\n',
  };

  test("is rolled with the user's own script, and --pool leaves the rest alone", async () => {
    const box = await nodeCluster({ groups: [{ name: 'own', size: 2 }] }, {}, files);

    await box.upgrade({ pools: ['batch'] });

    expect(box.nodeVersions()).toEqual([OLD, OLD, OLD, `${NEW}+k3s1`, `${NEW}+k3s1`]);
    expect(box.metadata(box.get('instanceTemplates', 'own-template-v1-34-3'))).toEqual({
      'startup-script': `#!/bin/bash\ninstall-k3s --version '${NEW}'\n`,
      'enable-oslogin': 'TRUE',
    });
    expect(await box.upgrade({ pools: ['own'], version: undefined })).toMatchObject({ changed: false });
  });

  test('is refused a version that nothing would give it', async () => {
    const box = await nodeCluster(
      { groups: [{ name: 'own' }] },
      {},
      { 'cluster.yaml': 'nodePools: [{ name: batch, group: own }]' },
    );

    await expect(box.upgrade()).rejects.toMatchObject({ findings: [{ code: 'version-unused' }] });
    expect(box.changes()).toEqual([]);
  });
});

test('--to-group-template rolls onto what the group names, and makes or deletes no template', async () => {
  const box = await nodeCluster({}, { manifests: web() });
  const { plan } = await box.upgrade({ only: 'templates' });
  const instanceTemplate = box.get('instanceTemplates', plan.templates[0].name).selfLink;
  await computeOf(box).change('PATCH', GROUP_PATH, { instanceTemplate, versions: [{ instanceTemplate }] });
  const earlier = box.changes().length;

  await box.upgrade({ version: undefined, toGroupTemplate: true });

  expect(
    box
      .changes()
      .slice(earlier)
      .filter((change) => /instanceTemplates|^PATCH .*compute/.test(change)),
  ).toEqual([]);
  expectRolled(box);
});

describe('hooks', () => {
  const config = (hooks) => ({ 'cluster.yaml': JSON.stringify({ upgrade: { hooks } }) });
  const env = { PATH: process.env.PATH };

  test('run around each node, with its names as text', async () => {
    const box = await nodeCluster(
      { nodes: 2 },
      {},
      config({
        preDrain: 'echo "pre $1" >> log',
        postReady: 'echo "post $KUBEROLL_VM $KUBEROLL_GROUP" >> log',
      }),
    );

    await box.upgrade(IN_PLACE, { env });

    const lines = box.vmNames().flatMap((name) => [`pre ${name}`, `post ${name} ${GROUP}`]);
    expect(readFileSync(join(box.cwd, 'log'), 'utf8')).toBe(`${lines.join('\n')}\n`);
  });

  test('a node that fails postReady stays cordoned, and is asked again without being replaced again', async () => {
    const box = await nodeCluster(
      {},
      {},
      config({ postReady: 'test -e seen || { touch seen; echo unwell; exit 3; }' }),
    );

    await expect(box.upgrade(SURGE, { env })).rejects.toThrow(/ended with 3\.\nunwell/);
    expect(box.nodes().filter(({ spec }) => spec.unschedulable)).toHaveLength(1);
    await box.upgrade(SURGE, { env });

    expectRolled(box);
  });

  test('a VM that joined while the run was dead is still put through postReady', async () => {
    const box = await nodeCluster({ nodes: 1 }, {}, config({ postReady: 'echo "$1" >> log' }));
    await killAfter(box, /resize/, 1, (runtime) => box.upgrade(SURGE, { ...runtime, env }));
    await box.until(() => box.nodeVersions().includes(NEW));

    await box.upgrade(SURGE, { env });

    expect(readFileSync(join(box.cwd, 'log'), 'utf8')).toBe(`${box.vmNames()[0]}\n`);
  });

  test('one that hangs is ended, and its node is left alone', async () => {
    const box = await nodeCluster({}, {}, config({ preDrain: 'sleep 600; true', timeout: '200ms' }));

    await expect(box.upgrade(IN_PLACE, { env })).rejects.toThrow(/took more than 200ms/);
    expect(box.boots).toEqual([]);
  });
});
