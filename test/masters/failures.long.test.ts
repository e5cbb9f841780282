import { computeOf, instanceOf, ZONE } from '../sandbox/client.ts';
import { codesOf, expectMastersHealthy } from '../support/expectations.ts';
import { kubeUpCluster, NEW, OLD, ownCluster } from '../support/harness.ts';
import { killAfter } from '../support/interruptions.ts';
import { CREATION, DELETION, MASTER } from '../support/views.ts';

const bootsAt = (version) => (machine) => JSON.stringify(machine.metadata).includes(version);
const deleted = (box) =>
  box.requests
    .filter(({ method, path }) => DELETION.test(`${method} ${path}`))
    .map(({ path }) => /instances\/([\w-]+)/.exec(path)[1]);

test('a replacement that fails to boot is put back, the others are not touched, and a rerun finishes', async () => {
  const box = await ownCluster(3);
  const before = box.masterIdentities();
  const fix = box.breakBoots('the disk is on fire', bootsAt(NEW));

  await expect(box.upgrade()).rejects.toMatchObject({
    code: 'master-unhealthy',
    message: expect.stringContaining('the disk is on fire'),
    remedy: expect.stringContaining(`was put back to ${OLD}, and is healthy`),
  });
  expect(new Set(deleted(box)).size).toBe(1);
  expectMastersHealthy(box, OLD);
  expect(box.masterIdentities()).toEqual(before);

  fix();
  await box.upgrade({ version: undefined });
  expectMastersHealthy(box, NEW);
  expect(box.masterIdentities()).toEqual(before);
});

test('passing faults of the API server and of etcd neither refuse the plan nor thin the backup', async () => {
  const box = await kubeUpCluster();
  box.fault({ match: 'GET /readyz', status: 503, times: 2 });
  box.fault({ match: 'maintenance/status', status: 503, times: 1 });
  expect(await box.plan()).toMatchObject({ ok: true, masters: { backup: ['disks', 'etcd'] } });
});

test('a replacement that stays silent is put back at the deadline', async () => {
  const box = await kubeUpCluster();
  box.breakBoots('the disk is on fire', bootsAt(NEW));
  await expect(box.upgrade({ bootTimeout: '2m' })).rejects.toThrow(
    /Waited 2m for kubernetes-master to come up[^]*the disk is on fire/,
  );
  expectMastersHealthy(box, OLD);
});

test('--on-failure rollback does not undo the upgrade before one whose backup fails', async () => {
  const box = await ownCluster();
  await box.upgrade();
  box.fault({ match: /^POST \S+(createSnapshot|snapshots)/, status: 400, reason: 'invalid', times: 1 });

  await expect(box.upgrade({ force: true, onFailure: 'rollback' })).rejects.toMatchObject({
    code: 'rejected',
  });

  expectMastersHealthy(box, NEW);
});

test.each([
  ['rejected', 'Invalid value.'],
  ['disk-key', 'Cloud KMS error when using key: Permission denied.'],
])('a VM that Compute Engine will not make is put back too: %s', async (code, message) => {
  const box = await kubeUpCluster();
  box.fault({ match: CREATION, status: 400, reason: 'invalid', message, times: 1 });
  await expect(box.upgrade()).rejects.toMatchObject({
    code,
    remedy: expect.stringContaining('was put back'),
  });
  expectMastersHealthy(box, OLD);
});

test('a master whose pod range has gone to a new node takes another', async () => {
  const box = await ownCluster();
  const rangeOf = ({ networkInterfaces: [nic] }) => nic.aliasIpRanges[0].ipCidrRange;
  const range = rangeOf(box.masters()[0]);
  const { network, subnetwork, aliasIpRanges } = structuredClone(box.masters()[0].networkInterfaces[0]);
  const taker = instanceOf('taker', { networkInterfaces: [{ network, subnetwork, aliasIpRanges }] });
  box.before(CREATION, () => computeOf(box).change('POST', `${ZONE}/instances`, taker));

  await box.upgrade();

  expect(rangeOf(box.masters()[0])).not.toBe(range);
  expectMastersHealthy(box, NEW);
});

test('an etcd upgrade that has replaced nothing can still be rolled back, and a rollback checks the mirror', async () => {
  const box = await ownCluster();
  await killAfter(box, /^PATCH \S+\/nodes/, 1, (runtime) => box.upgrade({ allowEtcdUpgrade: true }, runtime));
  expect(await box.rollback()).toMatchObject({ masters: { replaced: [] } });

  await box.upgrade();
  box.withhold(`kube-apiserver:${OLD}`);
  await expect(box.rollback()).rejects.toThrow(/kube-apiserver/);
  expectMastersHealthy(box, NEW);
});

test("a rollback of nodes checks the mirror for the former template's own files, whatever the config says now", async () => {
  const box = await ownCluster(1, { pins: { runc: '1.4.3' } });
  box.configure({ pins: {} });
  await box.upgrade({ only: undefined });
  box.withhold(`${OLD}/bin/linux/amd64/kubelet$|v1.4.3/runc.amd64$|sha256`);

  const { findings } = await box.rollback({ only: 'nodes' }).catch((error) => error);
  expect(findings.map(({ message }) => /\S+\/(\S+) is missing/.exec(message)[1])).toEqual([
    'runc.amd64',
    'kubelet',
  ]);
});

test('a master whose former images have left the mirror is not promised a way back, nor deleted for one', async () => {
  const box = await ownCluster();
  expect((await box.plan()).masters.onFailure).toBe('put-back');
  box.withhold(`kube-scheduler:${OLD}`);
  expect(await box.plan()).toMatchObject({ ok: true, masters: { onFailure: 'stop' } });

  box.breakBoots('the disk is on fire', bootsAt(NEW));
  const { remedy } = await box.upgrade().catch((error) => error);
  expect(remedy).toMatch(/was not put back, since it booted from \S+\/kube-scheduler:v1.33.4/);
  expect(deleted(box)).toEqual([MASTER]);
});

test('`up` restarts a master that it was adding back and that could not pull an image', async () => {
  const box = await ownCluster(3);
  await box.remove({ vm: `${MASTER}-002` });
  let fix;
  box.before(CREATION, () => void (fix = box.withhold('^kube-scheduler:')));
  await expect(box.up()).rejects.toMatchObject({ code: 'boot-failed' });

  fix();
  expect((await box.up()).changes).toMatchObject([
    { name: `${MASTER}-002`, detail: expect.stringContaining('restart') },
  ]);
  expectMastersHealthy(box, OLD);
});

test('in a stockout the master stays gone, the error says so, and a rerun makes it', async () => {
  const box = await kubeUpCluster();
  const end = box.stockout();
  await expect(box.upgrade()).rejects.toMatchObject({
    code: 'stockout',
    remedy: expect.stringContaining('back failed too'),
  });
  end();
  await box.upgrade();
  expectMastersHealthy(box, NEW);
});

test('after an etcd upgrade a failed master is not put back, and the restore that is named works', async () => {
  const box = await ownCluster();
  box.breakBoots('etcd will not start', bootsAt(NEW));

  const { remedy } = await box.upgrade({ allowEtcdUpgrade: true }).catch((error) => error);
  expect(remedy).toContain('was not put back, since etcd 3.6 rewrites its data');
  expect(box.bootCounts()).toEqual({ [MASTER]: 1 });

  const [, backup] = /kuberoll etcd restore (\S+) --rollback/.exec(remedy);
  await box.etcdRestore({ backup, rollback: true });
  expectMastersHealthy(box, OLD);
  expect((await box.status()).stopped).toBeUndefined();
});

test('a master that boots on an empty disk starts no second cluster', async () => {
  const box = await ownCluster();
  const disk = box.get('disks', `${MASTER}-pd`);
  box.before(CREATION, () => void (disk.id = '424242'));
  await expect(box.upgrade()).rejects.toThrow(/empty-disk/);
  expect(box.cluster.etcd.leader).toBeUndefined();
});

test('the next master is untouched until the new member votes, though its Node is Ready', async () => {
  const box = await kubeUpCluster({ masters: 3 });
  let [newcomer, looks, deletedMeanwhile] = [undefined, 0, undefined];
  box.after(CREATION, () => void (newcomer = box.etcdMember(deleted(box)[0])));
  box.before(
    /readyz|maintenance\/status/,
    () => {
      if (!newcomer?.isRunning || deletedMeanwhile) return;
      newcomer.isLearner = ++looks < 20;
      if (!newcomer.isLearner) deletedMeanwhile = deleted(box);
    },
    Infinity,
  );

  await box.upgrade();

  expect(deletedMeanwhile).toHaveLength(1);
  expectMastersHealthy(box, NEW);
});

test('a member that fails during the drain is noticed before the deletion, and the master goes back to work', async () => {
  const box = await ownCluster(3);
  const before = box.masterIdentities();
  const { etcd } = box.cluster;
  const [first, second] = (await box.plan()).masters.replace.map(({ name }) => name);
  box.after(/removeInstances/, () => etcd.setRunning(box.etcdMember(second), false));

  await expect(box.upgrade({ bootTimeout: '1m' })).rejects.toMatchObject({
    code: 'quorum',
    message: expect.stringContaining(`without ${first} etcd would have 1 healthy member`),
  });

  expect(deleted(box)).toEqual([]);
  expect(box.masterIdentities()).toEqual(before);
  expect(box.nodeOf(first).spec.unschedulable).toBeFalsy();
});

describe.each([
  ['kuberoll', ownCluster],
  ['kube-up', kubeUpCluster],
])('while the only master of a %s cluster is gone', (_, make) => {
  async function withoutMaster() {
    const box = await make();
    await killAfter(box, DELETION, 1, (runtime) => box.upgrade({ only: undefined }, runtime));
    await box.settled();
    expect(box.masters()).toEqual([]);
    return box;
  }

  test('status and plan answer, and a bare rerun finishes masters and nodes from the saved body', async () => {
    const box = await withoutMaster();
    expect(await box.status()).toMatchObject({
      masters: [{ name: MASTER, version: null, ready: false }],
      nodes: [{ ready: false }],
    });
    const plan = await box.plan({ only: undefined });
    expect(plan).toMatchObject({ ok: true, masters: { replace: [{ name: MASTER, from: OLD, to: NEW }] } });
    expect(codesOf(plan, 'notice')).toContain('nodes-later');
    await expect(box.remove({ vm: MASTER })).rejects.toMatchObject({ code: 'unfinished' });

    await box.upgrade({ only: undefined });
    expect((await box.status()).nodes).toMatchObject([{ version: NEW, ready: true }]);
    expectMastersHealthy(box, NEW);
  });

  test('a rerun needs neither the version nor the release', async () => {
    const box = await withoutMaster();
    await box.upgrade({ version: undefined });
    expectMastersHealthy(box, NEW);
  });

  test.each(['rollback', 'abort'])('%s brings the former one back', async (action) => {
    const box = await withoutMaster();
    expect(await box[action]()).toMatchObject({ status: 'done', masters: { replaced: [MASTER] } });
    expectMastersHealthy(box, OLD);
    expect(await box[action]()).toMatchObject({ changed: false });
  });
});

test('abort leaves three masters where they stand, each in its balancer and uncordoned', async () => {
  const box = await ownCluster(3);
  const before = box.masterIdentities();
  await killAfter(box, /removeInstances/, 2, (runtime) => box.upgrade({}, runtime));

  await box.abort();

  expect(box.masterVersions().sort()).toEqual([OLD, OLD, NEW]);
  expect(box.masterIdentities()).toEqual(before);
  expect(box.masters().filter(({ name }) => box.nodeOf(name).spec.unschedulable)).toEqual([]);
  await box.rollback();
  expectMastersHealthy(box, OLD);
});
