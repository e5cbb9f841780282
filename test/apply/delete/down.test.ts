import { upgrade } from '../../../src/apply/upgrade.ts';
import { computeOf, instanceOf, REGION, ZONE } from '../../sandbox/client.ts';
import { startSandbox } from '../../support/sandbox.ts';
import {
  byName,
  BUCKET,
  census,
  cluster,
  killed,
  names,
  objectsOf,
  operator,
  project,
  refusals,
} from '../create/support.ts';

const as = (name) => ({ env: { KUBE_GCE_INSTANCE_PREFIX: name } });
const ofCluster = (box) => census(box).filter((path) => path.includes('/kubernetes'));

test('with nothing there, it asks nothing and writes nothing', async () => {
  const { box, me } = await project();
  expect((await me.down({}, { confirm: async () => false })).deleted).toEqual([]);
  expect(box.writes()).toEqual([]);
});

test('`kube` never touches `my-kube` or `kube-minion`, and the network goes with the last of them', async () => {
  const { box, me } = await project({
    network: { name: 'shared' },
    nodePools: [{ name: 'minion', count: 1 }],
  });
  const empty = census(box);
  await me.up({}, as('my-kube'));
  await me.up({}, as('kube-minion'));
  const others = [census(box), objectsOf(box), structuredClone(box.buckets.get(BUCKET).policy.bindings)];
  await me.up({}, as('kube'));

  const { kept } = await me.down({}, as('kube'));
  expect([census(box), objectsOf(box), box.buckets.get(BUCKET).policy.bindings]).toEqual(others);
  expect(kept.map(({ name }) => name)).toEqual(['shared', BUCKET]);
  expect(me.kubeconfig().contexts.map(({ name }) => name)).toEqual(['demo_my-kube', 'demo_kube-minion']);

  await me.down({}, as('my-kube'));
  await me.down({}, as('kube-minion'));
  expect(census(box)).toEqual(empty);
});

describe('a cluster of ours', () => {
  let box, me, compute;
  beforeAll(async () => {
    ({ box, me } = await cluster());
    compute = computeOf(box);
  });

  test('is shown first, and a no keeps it', async () => {
    let shown;
    const declining = () =>
      me.down({ onPlan: (changes) => (shown = changes) }, { confirm: async () => false });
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
    expect(await refusals(box, () => me.down())).toEqual([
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
    await expect(me.down()).rejects.toMatchObject({
      code: 'not-deleted',
      message: expect.stringMatching(
        /Still there: subnet kubernetes-subnet-default[^]*kubernetes-minion-debug/,
      ),
    });
    expect(names(box, 'instances')).toEqual(['kubernetes-minion-debug']);
    await expect(me.up()).rejects.toMatchObject({
      code: 'unfinished',
      message: expect.stringContaining('half deleted'),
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
    const { kept } = await me.down();
    expect(kept.map(({ kind }) => kind).sort(byName)).toEqual([
      'bucket',
      'disk',
      'etcd snapshots',
      'network',
      'snapshot',
    ]);
    expect(objectsOf(box)).toEqual(['kubernetes/etcd/1.db']);
    expect(me.kubeconfig()).toMatchObject({ clusters: [], users: [], contexts: [], 'current-context': '' });
  });

  test('can be made again', async () => {
    expect((await me.up()).status).toBe('done');
  });
});

test('a deletion that reports success and deletes nothing is caught', async () => {
  const { box, me } = await cluster();
  box.fault({ match: 'DELETE .*/firewalls/kubernetes-ssh', status: 404, times: 1 });
  await expect(me.down()).rejects.toMatchObject({ message: 'Still there: firewall rule kubernetes-ssh.' });
});

test('killed again and again, it still leaves nothing', async () => {
  const { box, me } = await project({ masters: { count: 3 }, network: { name: 'own' } });
  const empty = census(box).filter((name) => name !== BUCKET);
  await me.up();
  let kills = 0;
  while (await killed(box, kills % 2 ? 'before' : 'after', 3 + kills, me.down)) kills++;
  expect(kills).toBeGreaterThan(3);
  expect(census(box).filter((name) => name !== BUCKET)).toEqual(empty);
  expect(objectsOf(box)).toEqual([]);
});

describe.each(['kube-up-2016', 'kube-up-2026'])('a cluster made by %s', (madeBy) => {
  test('goes, with its autoscaler, replicas and kubeconfig entry, and its network stays', async () => {
    const box = await startSandbox({
      cluster: { madeBy, masters: 3, nodes: 3, maxPerGroup: 2, autoscaler: {} },
    });
    const me = operator(box);
    const networks = names(box, 'networks');
    await me.down();
    expect(ofCluster(box)).toEqual([]);
    expect([box.list('instances'), box.list('autoscalers'), box.buckets.has(BUCKET)]).toEqual([
      [],
      [],
      false,
    ]);
    expect(names(box, 'networks')).toEqual(networks);
    expect(me.kubeconfig().users).toEqual([]);
  });

  test('is not touched by a prefix that is only part of its own', async () => {
    const box = await startSandbox({ cluster: { madeBy, name: 'my-kube-minion' } });
    for (const name of ['kube', 'my', 'my-kube', 'kube-minion']) {
      expect((await operator(box).down({}, as(name))).deleted).toEqual([]);
    }
    expect(box.writes()).toEqual([]);
  });
});

test("an original's cluster that kuberoll has upgraded still goes whole", async () => {
  const box = await startSandbox({ cluster: { madeBy: 'kube-up-2016', nodes: 1 }, bootSeconds: 0.01 });
  const me = operator(box);
  await upgrade({ version: 'v1.5.0' }, me.runtime());
  const { kept } = await me.down();
  expect(ofCluster(box)).toEqual([]);
  expect(kept.map(({ kind }) => kind)).toContain('snapshot');
  // The masters' record holds this cluster's keys.
  expect(objectsOf(box).filter((name) => !name.includes('/etcd/'))).toEqual([]);
});

test('a group that was adopted stays, with its template', async () => {
  const box = await startSandbox({
    cluster: { madeBy: 'kube-up-2026', groups: [{ name: 'kubernetes-batch', boot: 'kube-env' }] },
  });
  const { kept } = await operator(box, {
    nodePools: [{ name: 'minion' }, { name: 'batch', group: 'kubernetes-batch' }],
  }).down();
  expect(names(box, 'instanceGroupManagers')).toEqual(['kubernetes-batch']);
  expect(box.members('kubernetes-batch')).toHaveLength(2);
  expect(kept).toContainEqual(
    expect.objectContaining({ name: 'kubernetes-batch', detail: expect.stringContaining('adopted') }),
  );
});

describe("one zone at a time, as the original's kube-down went", () => {
  const zones = ['us-central1-b', 'us-central1-a'];
  const inZone = (zone) => ({ env: { KUBE_GCE_ZONE: zone } });

  test('a zone of nodes goes alone, and the last zone takes the rest', async () => {
    const box = await startSandbox({ cluster: { madeBy: 'kube-up-2026', zones, nodes: 4 } });
    const me = operator(box);
    await me.down({ zoneOnly: true }, inZone(zones[1]));
    expect(box.list('instanceGroupManagers').map(({ zone }) => zone.split('/').at(-1))).toEqual([zones[0]]);
    expect(box.get('instances', 'kubernetes-master')).toBeDefined();
    expect(me.kubeconfig().contexts).toHaveLength(1);
    await me.down({ zoneOnly: true }, inZone(zones[0]));
    expect(ofCluster(box)).toEqual([]);
  });

  test('one of several masters is not deleted behind the back of etcd', async () => {
    const box = await startSandbox({ cluster: { madeBy: 'kube-up-2026', zones, masters: 3 } });
    expect(await refusals(box, () => operator(box).down({ zoneOnly: true }, inZone(zones[1])))).toEqual([
      expect.stringMatching(/^other-masters/),
    ]);
  });
});
