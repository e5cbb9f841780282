import { computeOf, instanceOf, REGION, ZONE } from '../sandbox/client.ts';
import { refusals } from '../support/expectations.ts';
import { harness, operator, project } from '../support/harness.ts';
import { killAt } from '../support/interruptions.ts';
import { BUCKET, byName } from '../support/views.ts';

const as = (name) => ({ env: { KUBE_GCE_INSTANCE_PREFIX: name } });
const ofCluster = (box) => box.inventory().filter((path) => path.includes('/kubernetes'));

test('with nothing there, it asks nothing and writes nothing', async () => {
  const box = await project();
  expect((await box.down({}, { confirm: async () => false })).deleted).toEqual([]);
  expect(box.writes()).toEqual([]);
});

test('`kube` never touches `my-kube` or `kube-minion`, and the network goes with the last of them', async () => {
  const box = await project({
    network: { name: 'shared' },
    nodePools: [{ name: 'minion', count: 1 }],
  });
  const empty = box.inventory();
  await box.up({}, as('my-kube'));
  await box.up({}, as('kube-minion'));
  const others = [
    box.inventory(),
    box.objectNames(),
    structuredClone(box.buckets.get(BUCKET).policy.bindings),
  ];
  await box.up({}, as('kube'));

  const { kept } = await box.down({}, as('kube'));
  expect([box.inventory(), box.objectNames(), box.buckets.get(BUCKET).policy.bindings]).toEqual(others);
  expect(kept.map(({ name }) => name)).toEqual(['shared', BUCKET]);
  expect(box.readKubeconfig().contexts.map(({ name }) => name)).toEqual(['demo_my-kube', 'demo_kube-minion']);

  await box.down({}, as('my-kube'));
  await box.down({}, as('kube-minion'));
  expect(box.inventory()).toEqual(empty);
});

describe('a cluster of ours', () => {
  let box, compute;
  beforeAll(async () => {
    box = await project();
    await box.up();
    compute = computeOf(box);
  });

  test('is shown first, and a no keeps it', async () => {
    let shown;
    const declining = () =>
      box.down({ onPlan: (changes) => (shown = changes) }, { confirm: async () => false });
    expect(await refusals(box, declining)).toEqual([expect.stringMatching(/^declined/)]);
    expect(shown).toContainEqual({
      action: 'delete',
      kind: 'managed group',
      name: 'kubernetes-minion-group',
      detail: 'us-central1-b, 2 VMs',
    });
  });

  test('is left whole if part of it could not go', async () => {
    const protect = (on) =>
      compute.change(
        'POST',
        `${ZONE}/instances/kubernetes-master/setDeletionProtection?deletionProtection=${on}`,
      );
    await protect(true);
    const allow = box.deny('compute.disks.delete');
    expect(await refusals(box, () => box.down())).toEqual([
      expect.stringMatching(/^deletion-protection: kubernetes-master/),
      expect.stringMatching(/^permissions: .*compute.disks.delete/),
    ]);
    allow();
    await protect(false);
  });

  test("fails while a stranger's VM holds its subnet, and `up` will not build on the remains", async () => {
    const networkInterfaces = [{ subnetwork: `${REGION}/subnetworks/kubernetes-subnet-default` }];
    await compute.change(
      'POST',
      `${ZONE}/instances`,
      instanceOf('kubernetes-minion-debug', { networkInterfaces }),
    );
    await expect(box.down()).rejects.toMatchObject({
      code: 'not-deleted',
      message: expect.stringMatching(
        /Still there: subnet kubernetes-subnet-default[^]*kubernetes-minion-debug/,
      ),
    });
    expect(box.namesOf('instances')).toEqual(['kubernetes-minion-debug']);
    await expect(box.up()).rejects.toMatchObject({
      code: 'unfinished',
      message: expect.stringContaining('deletion of cluster kubernetes is unfinished'),
    });
    await compute.change('DELETE', `${ZONE}/instances/kubernetes-minion-debug`);
  });

  test('keeps backups and volumes, and says so', async () => {
    await compute.change('POST', `${ZONE}/disks`, { name: 'kubernetes-dynamic-pvc-1', sizeGb: '10' });
    const snapshot = { name: 'kubernetes-master-pd-1', labels: { 'kuberoll-cluster': 'kubernetes' } };
    await compute.change('POST', `${ZONE}/disks/kubernetes-dynamic-pvc-1/createSnapshot`, snapshot);
    const { objects } = box.buckets.get(BUCKET);
    objects.set('kubernetes/etcd/1.db', {
      ...objects.get('kubernetes/pki/ca.crt'),
      name: 'kubernetes/etcd/1.db',
    });
    const { kept } = await box.down();
    expect(kept.map(({ kind }) => kind).sort(byName)).toEqual([
      'bucket',
      'disk',
      'etcd snapshots',
      'network',
      'snapshot',
    ]);
    expect(box.objectNames()).toEqual(['kubernetes/etcd/1.db']);
    expect(box.readKubeconfig()).toMatchObject({
      clusters: [],
      users: [],
      contexts: [],
      'current-context': '',
    });
  });

  test('can be made again', async () => {
    expect((await box.up()).status).toBe('done');
  });
});

test('a deletion that reports success and deletes nothing is caught', async () => {
  const box = await project();
  await box.up();
  box.fault({ match: 'DELETE .*/firewalls/kubernetes-ssh', status: 404, times: 1 });
  await expect(box.down()).rejects.toMatchObject({ message: 'Still there: firewall rule kubernetes-ssh.' });
});

test('killed again and again, it still leaves nothing', async () => {
  const box = await project({ masters: { count: 3 }, network: { name: 'own' } });
  const empty = box.inventory().filter((name) => name !== BUCKET);
  await box.up();
  let kills = 0;
  while (await killAt(box, kills % 2 ? 'before' : 'after', 3 + kills, (runtime) => box.down({}, runtime)))
    kills++;
  expect(kills).toBeGreaterThan(3);
  expect(box.inventory().filter((name) => name !== BUCKET)).toEqual(empty);
  expect(box.objectNames()).toEqual([]);
});

describe.each(['kube-up-2016', 'kube-up-2026'])('a cluster made by %s', (madeBy) => {
  test('goes, with its autoscaler, replicas and kubeconfig entry, and its network stays', async () => {
    const box = await harness({
      cluster: { madeBy, masters: 3, nodes: 3, maxPerGroup: 2, autoscaler: {} },
    });
    const networks = box.namesOf('networks');
    await box.down();
    expect(ofCluster(box)).toEqual([]);
    expect([box.list('instances'), box.list('autoscalers'), box.buckets.has(BUCKET)]).toEqual([
      [],
      [],
      false,
    ]);
    expect(box.namesOf('networks')).toEqual(networks);
    expect(box.readKubeconfig().users).toEqual([]);
  });

  test('is not touched by a prefix that is only part of its own', async () => {
    const box = await harness({ cluster: { madeBy, name: 'my-kube-minion' } });
    for (const name of ['kube', 'my', 'my-kube', 'kube-minion']) {
      expect((await box.down({}, as(name))).deleted).toEqual([]);
    }
    expect(box.writes()).toEqual([]);
  });
});

test("an original's cluster that kuberoll has upgraded still goes whole", async () => {
  const box = await harness({ cluster: { madeBy: 'kube-up-2016', nodes: 1 }, bootSeconds: 0.01 });
  await box.upgrade({ version: 'v1.5.0' });
  const { kept } = await box.down();
  expect(ofCluster(box)).toEqual([]);
  expect(kept.map(({ kind }) => kind)).toContain('snapshot');
  // The masters' record holds this cluster's keys.
  expect(box.objectNames().filter((name) => !name.includes('/etcd/'))).toEqual([]);
});

test('a group that was adopted stays, with its template', async () => {
  const box = await harness({
    cluster: { madeBy: 'kube-up-2026', groups: [{ name: 'kubernetes-batch', boot: 'kube-env' }] },
  });
  const { kept } = await operator(box, {
    nodePools: [{ name: 'minion' }, { name: 'batch', group: 'kubernetes-batch' }],
  }).down();
  expect(box.namesOf('instanceGroupManagers')).toEqual(['kubernetes-batch']);
  expect(box.members('kubernetes-batch')).toHaveLength(2);
  expect(kept).toContainEqual(
    expect.objectContaining({ name: 'kubernetes-batch', detail: expect.stringContaining('adopted') }),
  );
});

describe("one zone at a time, as the original's kube-down went", () => {
  const zones = ['us-central1-b', 'us-central1-a'];
  const inZone = (zone) => ({ env: { KUBE_GCE_ZONE: zone } });

  test('a zone of nodes goes alone, and the last zone takes the rest', async () => {
    const box = await harness({ cluster: { madeBy: 'kube-up-2026', zones, nodes: 4 } });
    await box.down({ zoneOnly: true }, inZone(zones[1]));
    expect(box.list('instanceGroupManagers').map(({ zone }) => zone.split('/').at(-1))).toEqual([zones[0]]);
    expect(box.get('instances', 'kubernetes-master')).toBeDefined();
    expect(box.readKubeconfig().contexts).toHaveLength(1);
    await box.down({ zoneOnly: true }, inZone(zones[0]));
    expect(ofCluster(box)).toEqual([]);
  });

  test('one of several masters is not deleted behind the back of etcd', async () => {
    const box = await harness({ cluster: { madeBy: 'kube-up-2026', zones, masters: 3 } });
    expect(await refusals(box, () => box.down({ zoneOnly: true }, inZone(zones[1])))).toEqual([
      expect.stringMatching(/^other-masters/),
    ]);
  });
});
