import { readFileSync, writeFileSync } from 'node:fs';
import { computeOf, GROUP as GROUP_PATH } from '../sandbox/client.ts';
import {
  budget,
  daemonSet,
  deployment,
  inPhase,
  NEVER_READY,
  pod,
  statefulSet,
} from '../sandbox/kubernetes/support/objects.ts';
import { expectRolled } from '../support/expectations.ts';
import { IN_PLACE, NEW, nodeCluster, OLD, SURGE, web } from '../support/harness.ts';
import { GROUP } from '../support/views.ts';

const scratchVolume = { spec: { volumes: [{ name: 'scratch', emptyDir: {} }] } };
const codes = ({ findings }, severity = 'error') =>
  findings.filter((finding) => finding.severity === severity).map(({ code }) => code);
const message = ({ findings }, code) => findings.find((finding) => finding.code === code)?.message;

test('a sound cluster has a plan with nothing in its way, no secret in it, and no write behind it', async () => {
  const manifests = [
    ...web(),
    daemonSet('logs', scratchVolume),
    pod('over', { annotations: inPhase('Succeeded') }),
  ];
  const box = await nodeCluster(
    {},
    { manifests },
    { 'cluster.yaml': 'nodePools: [{ name: minion, kubeEnv: { KUBE_PROXY_TOKEN: hunter2hunter2 } }]' },
  );

  const plan = await box.plan();

  expect(plan).toMatchObject({
    ok: true,
    nodes: { maxSurge: 1, maxUnavailable: 0, groups: [{ name: GROUP, replace: box.vmNames() }] },
  });
  expect(plan.templates[0].differences).toContainEqual({
    what: 'kube-env KUBE_PROXY_TOKEN',
    from: '(hidden)',
    to: '(hidden)',
  });
  expect(JSON.stringify(plan)).not.toMatch(/hunter2|LS0tLS1/);
  expect(box.writes()).toEqual([]);
});

test('an upgrade that names no version says which nodes it leaves behind the masters', async () => {
  const box = await nodeCluster();
  const behind = async () =>
    (await box.plan({ version: undefined })).findings.filter(({ code }) => code === 'nodes-behind');

  expect(await behind()).toEqual([
    {
      severity: 'notice',
      code: 'nodes-behind',
      message: `The masters run ${NEW}, and this leaves ${GROUP} at ${OLD}.`,
      remedy: `To upgrade the nodes too, run \`kuberoll upgrade -N ${NEW}\`.`,
    },
  ]);
  await box.upgrade();
  expect(await behind()).toEqual([]);
});

test('every problem is reported at once, each with a remedy, and the upgrade refuses the same before any write', async () => {
  const manifests = [
    deployment('lonely', 1),
    budget('lonely', { minAvailable: 1 }),
    statefulSet('db', 2),
    budget('db', { maxUnavailable: 1 }, 'first'),
    budget('db', { minAvailable: 1 }, 'second'),
    pod('bare'),
    deployment('cache', 1, scratchVolume),
  ];
  const box = await nodeCluster(
    { masterVersion: OLD },
    { manifests, denied: ['compute.instanceGroupManagers.update'] },
  );

  const plan = await box.plan();

  expect(codes(plan)).toEqual([
    'version-skew',
    'disruption-budget',
    'budget-overlap',
    'bare-pods',
    'empty-dir',
    'permissions',
  ]);
  expect(plan.findings.filter(({ remedy }) => !remedy)).toEqual([]);
  expect(message(plan, 'disruption-budget')).toMatch(
    /default\/lonely can never allow default\/lonely-.*minAvailable is 1 of 1 pod/,
  );
  expect(message(plan, 'budget-overlap')).toMatch(/default\/first and default\/second .* default\/db-0/);
  await expect(box.upgrade()).rejects.toMatchObject({
    findings: plan.findings.filter(({ code }) => code !== 'newer-image'),
  });
  expect(box.writes()).toEqual([]);
  expect(await box.plan({ waive: codes(plan) })).toMatchObject({ ok: true });
  await expect(box.plan({ waive: ['bare-pod'] })).rejects.toMatchObject({ code: 'bad-waiver' });
});

test.each([
  [{ maxUnavailable: 0 }, 'error'],
  [{ maxUnavailable: '0%' }, 'error'],
  [{ minAvailable: '100%' }, 'error'],
  [{ minAvailable: '67%' }, 'error'],
  [{ minAvailable: '66%' }, undefined],
  [{ maxUnavailable: '1%' }, undefined],
  [{ minAvailable: 2 }, undefined],
])('a budget of %j over three pods is %s', async (rule, severity) => {
  const box = await nodeCluster({}, { manifests: [deployment('web', 3), budget('web', rule)] });
  expect((await box.plan()).findings.find(({ code }) => code === 'disruption-budget')?.severity).toBe(
    severity,
  );
});

test('a budget that only allows nothing just now is waited for, not refused', async () => {
  const box = await nodeCluster(
    {},
    { manifests: [deployment('web', 3, { annotations: NEVER_READY }), budget('web', { maxUnavailable: 1 })] },
  );
  const plan = await box.plan();
  expect([plan.ok, message(plan, 'disruption-budget')]).toEqual([true, expect.stringContaining('just now')]);
});

test.each([
  ['v1.33.0', NEW, 'downgrade'],
  ['v1.34.3', 'v1.34.1', 'version-skew'],
  ['v1.32.3', 'v1.36.3', 'version-skew'],
])('nodes to %s under a master at %s are refused as %s', async (version, masterVersion, code) => {
  const box = await nodeCluster({ masterVersion });
  expect(codes(await box.plan({ version }))).toContain(code);
});

describe('room for evicted pods', () => {
  const heavy = (replicas, cpu) => deployment('heavy', replicas, { requests: { cpu } });

  test('is lacking in place on a full cluster, and is there with a surge', async () => {
    const box = await nodeCluster({}, { manifests: [heavy(3, '1500m')] });
    expect(message(await box.plan(IN_PLACE), 'capacity')).toMatch(/3 pods would have no node/);
    expect(codes(await box.plan(SURGE))).toEqual([]);
  });

  test('is there for one node out, but not for three at once', async () => {
    const box = await nodeCluster({ nodes: 4 }, { manifests: [heavy(8, '500m')] });
    expect(codes(await box.plan(IN_PLACE))).toEqual([]);
    expect(message(await box.plan({ maxSurge: 0, maxUnavailable: 3 }), 'capacity')).toMatch(
      /3 nodes out at once.* cpu/,
    );
  });

  test("must be in the zone of a pod's volume", async () => {
    const box = await nodeCluster({ regional: true }, { manifests: [statefulSet('db', 1)] });
    expect(message(await box.plan(SURGE), 'capacity')).toMatch(
      /default\/db-0 \(its volume is in us-central1-/,
    );
  });

  test('is not to be had on nodes that will come back cordoned', async () => {
    const box = await nodeCluster({}, { manifests: web() });
    for (const name of box.vmNames()) box.cluster.patch('nodes', name, { spec: { unschedulable: true } });
    expect(codes(await box.plan(SURGE))).toEqual(['capacity']);
  });

  test('must be on a node that the pod may use', async () => {
    const box = await nodeCluster();
    box.cluster.patch('nodes', box.vmNames()[0], { metadata: { labels: { gpu: 'yes' } } });
    box.cluster.apply([deployment('train', 1, { spec: { nodeSelector: { gpu: 'yes' } } })]);
    box.cluster.settle();
    expect(codes(await box.plan(IN_PLACE))).toEqual(['capacity']);
  });
});

test("a volume on the node's own disk would be lost", async () => {
  const claimRef = { namespace: 'default', name: 'data' };
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
  const manifests = [
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: 'ssd' },
      spec: { claimRef, local: { path: '/mnt/ssd' } },
    },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'data' },
      spec: { volumeName: 'ssd' },
    },
    deployment('db', 1, { spec: { volumes } }),
  ];
  expect(codes(await (await nodeCluster({}, { manifests })).plan())).toEqual(['local-volumes']);
});

describe('quota', () => {
  async function withRoomFor(vms, files) {
    const box = await nodeCluster({}, {}, files);
    box.setQuota('CPUS', box.quotaUsage('CPUS') + 2 * vms);
    return box;
  }

  test('for one surge VM of the two asked for is said, and one is used', async () => {
    const box = await withRoomFor(1);
    const { plan } = await box.upgrade({ maxSurge: 2 });
    expect([plan.nodes.maxSurge, message(plan, 'quota')]).toEqual([
      1,
      expect.stringContaining('CPUS quota allows 1 surge VM'),
    ]);
    expect(box.peakVms()).toBe(4);
    expectRolled(box);
  });

  test('is shared by groups that surge side by side', async () => {
    const box = await nodeCluster({ nodes: 4, maxPerGroup: 2 });
    box.setQuota('CPUS', box.quotaUsage('CPUS') + 4);
    expect((await box.plan({ maxSurge: 4 })).nodes.maxSurge).toBe(2);
  });

  test('for none is refused, unless a node may be unavailable', async () => {
    const box = await withRoomFor(0);
    expect(codes(await box.plan())).toEqual(['quota']);
    await box.upgrade({ maxUnavailable: 1 });
    expectRolled(box);
  });

  test('must cover larger machines to the end', async () => {
    const box = await withRoomFor(2, {
      'cluster.yaml': 'nodePools: [{ name: minion, machineType: e2-standard-4 }]',
    });
    expect(message(await box.plan(IN_PLACE), 'quota')).toMatch(
      /needs 6 more of the CPUS quota, which has 4 left/,
    );
  });
});

test('a client certificate that ends before the roll would is refused, with the time', async () => {
  const box = await nodeCluster({ nodes: 11 }, { kubernetes: { certificateSeconds: 600 } });
  expect(message(await box.plan(), 'expiry')).toMatch(
    /client certificate .* expires at 20\d\d-.*Z, and the roll may take 1h/,
  );
  expect(codes(await box.plan())).toEqual(['expiry']);
});

test("a join token in the user's own script that is about to expire is refused, and not shown", async () => {
  const expiration = btoa(new Date(Date.now() + 60_000).toISOString());
  const manifests = [
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'bootstrap-token-abc123', namespace: 'kube-system' },
      data: { expiration },
    },
  ];
  const files = {
    'cluster.yaml': 'nodePools: [{ name: batch, group: own }]',
    'join.sh': '#!/bin/sh\nkubeadm join --token abc123.0123456789abcdef\n',
  };
  const box = await nodeCluster({ groups: [{ name: 'own' }] }, { manifests }, files);

  const plan = await box.plan({ version: undefined, metadataFromFile: ['startup-script=join.sh'] });

  expect(codes(plan)).toEqual(['expiry']);
  expect(JSON.stringify(plan)).not.toContain('0123456789abcdef');
});

test('a stateful group cannot surge', async () => {
  const box = await nodeCluster();
  await computeOf(box).change('POST', `${GROUP_PATH}/createInstances`, { instances: [{ name: 'pet' }] });
  await box.settled();
  expect(codes(await box.plan({ waive: ['health'] }))).toEqual(['stateful-group']);
});

test("another cluster's kubeconfig context is refused", async () => {
  const box = await nodeCluster();
  const other = await nodeCluster({}, { project: 'other' });
  expect(other.vmNames()).toEqual(box.vmNames());
  const config = readFileSync(other.env.KUBECONFIG, 'utf8').replace(
    /^(\s*)server: .*/m,
    `$&\n$1proxy-url: ${other.env.HTTPS_PROXY}`,
  );
  writeFileSync(box.env.KUBECONFIG, config);

  await expect(box.upgrade()).rejects.toMatchObject({ code: 'wrong-context' });
  expect([box.writes(), other.writes()]).toEqual([[], []]);
});

test('cluster `kube` never takes the groups of `my-kube`', async () => {
  const box = await nodeCluster({ name: 'my-kube' });
  await expect(box.plan({}, { env: { KUBE_GCE_INSTANCE_PREFIX: 'kube' } })).rejects.toMatchObject({
    code: 'no-group',
  });
});

test('a cluster in another region is pointed out', async () => {
  const box = await nodeCluster();
  await expect(box.plan({}, { env: { KUBE_GCE_ZONE: 'europe-west1-b' } })).rejects.toMatchObject({
    remedy: expect.stringContaining('us-central1-b'),
  });
});

describe('beside a second group', () => {
  const files = {
    'cluster.yaml': 'nodePools: [{ name: minion, machineType: e2-standard-4 }, { name: batch, group: own }]',
  };
  const scenario = { kubernetes: { timings: { notReadyMs: 0 } } };

  test('a node that is down in the group with nothing to roll counts too', async () => {
    const box = await nodeCluster({ groups: [{ name: 'own' }] }, scenario, files);
    await box.crashNode(box.vmNames('own')[0]);

    expect(codes(await box.plan({ version: undefined, maxSurge: 2 }))).toEqual(['health']);
    expect(await box.upgrade({ version: undefined, maxSurge: 0, maxUnavailable: 2 })).toMatchObject({
      status: 'partial',
    });
    expect(box.ledger().peakUnavailable).toBe(2);
  });

  test('one with no Node in this cluster is never replaced undrained', async () => {
    const box = await nodeCluster({ groups: [{ name: 'own', size: 1 }] }, scenario, {
      ...files,
      note: 'new',
    });
    box.cluster.stop(box.vmNames('own')[0], { accident: true });
    box.cluster.remove('nodes', box.vmNames('own')[0]);

    expect(
      codes(await box.plan({ version: undefined, maxSurge: 3, metadataFromFile: ['note=note'] })),
    ).toEqual(['foreign-group']);
  });
});

test('what Kubernetes would forbid is named before the group is touched, and only if the roll needs it', async () => {
  const box = await nodeCluster({}, { kubernetes: { forbidden: ['create pods/eviction', 'delete nodes'] } });

  await expect(box.upgrade(SURGE)).rejects.toThrow(/may not create pods\/eviction and delete nodes\.$/);
  await expect(box.upgrade(IN_PLACE)).rejects.toThrow(/may not create pods\/eviction\.$/);
  expect(box.writes()).toEqual([]);
});

test('tarballs that a template has named all along must still be there, for a new machine type or a rollback', async () => {
  const box = await nodeCluster();
  box.emptyStagingBucket();
  const resized = await box.plan({ version: undefined }, { env: { NODE_SIZE: 'e2-standard-4' } });
  expect(codes(resized)).toEqual(['artifacts', 'artifacts']);

  await box.upgrade();
  await expect(box.rollback()).rejects.toThrow(
    /kubernetes-manifests.tar.gz, which kube-env names, is missing/,
  );
  expectRolled(box);
});

test('tarballs that only the VMs may be able to read are a warning', async () => {
  const box = await nodeCluster();
  box.fault({ match: 'GET .*/b/kubernetes-staging-', status: 403, times: 2 });
  const plan = await box.plan({ version: undefined }, { env: { NODE_SIZE: 'e2-standard-4' } });
  expect([plan.ok, codes(plan, 'warning')]).toEqual([true, ['value-too-large', 'artifacts', 'artifacts']]);
});
