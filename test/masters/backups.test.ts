import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { computeOf, ZONE } from '../sandbox/client.ts';
import { codesOf, expectMastersHealthy } from '../support/expectations.ts';
import { IN_PLACE, kubeUpCluster, OLD, operator, ownCluster } from '../support/harness.ts';
import { killAfter } from '../support/interruptions.ts';
import { GROUP, MASTER } from '../support/views.ts';

const write = (box, name) =>
  box.cluster.apply([{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'default' } }]);
const written = (box) => box.cluster.list('configmaps', 'default').map(({ metadata }) => metadata.name);
const withoutMember = ({ member, ...rest }) => rest;

test.each([1, 3])(
  'a restore of %i masters needs no API server and no kubeconfig, and keeps what it replaces',
  async (count) => {
    const box = await ownCluster(count);
    const before = box.masterIdentities().map(withoutMember);
    write(box, 'precious');
    const { backup } = await box.etcdSnapshot();
    await box.clock.sleep(60_000);
    box.cluster.remove('configmaps', 'precious', 'default');
    for (const { name } of box.masters()) await box.preempt(name);

    const { kept } = await box.etcdRestore(
      { backup: 'latest' },
      { env: { KUBECONFIG: join(box.cwd, 'none') } },
    );

    expect(written(box)).toEqual(['precious']);
    expect(box.masterIdentities().map(withoutMember)).toEqual(before);
    expect((await box.etcdBackups()).map(({ name, disks }) => [name, Object.keys(disks).length])).toEqual([
      [backup.name, 0],
      [kept, count],
    ]);
    expect(box.masters().filter((master) => 'kuberoll-restore' in box.metadata(master))).toEqual([]);
    expect(await box.upgrade({ version: undefined })).toMatchObject({ changed: false });
  },
);

test('a restore can itself be undone, and brings back the nodes and the join token of a newer template', async () => {
  const box = await ownCluster();
  const tokens = () => box.cluster.list('secrets', 'kube-system').length;
  const { backup } = await box.etcdSnapshot();
  const [{ name: replaced }] = box.members(GROUP);
  await box.upgrade({ only: undefined });
  write(box, 'since');
  const [{ name: joined }] = box.members(GROUP);
  const { kept, nodes } = await box.etcdRestore({ backup: backup.name });
  expect(nodes).toEqual({ restarted: [joined], deleted: [replaced], notReady: [] });
  expect(await box.validate()).toMatchObject({ status: 'healthy', strangers: [] });
  expect(written(box)).toEqual([]);
  expect(tokens()).toBe(2);
  expect(codesOf({ findings: box.events.flatMap(({ finding }) => finding ?? []) }, 'warning')).toContain(
    'version-skew',
  );

  await box.etcdRestore({ backup: kept });
  expect(written(box)).toEqual(['since']);
});

test('a backup from the middle of a roll brings back none of its cordons and taints', async () => {
  const box = await ownCluster();
  const force = { only: 'nodes', version: undefined, force: true, ...IN_PLACE };
  await killAfter(box, /^POST \S+\/recreateInstances/, 1, (runtime) => box.upgrade(force, runtime));
  await box.settled();
  expect(box.cordoned()).toHaveLength(1);
  const { backup } = await box.etcdSnapshot();
  await box.upgrade(force);

  await box.etcdRestore({ backup: backup.name });

  expect(box.cordoned()).toEqual([]);
  expect((await box.status()).stopped).toBeUndefined();
});

test("a restore does not take the backup's word for a dead kubelet, and leaves a Node of another cloud alone", async () => {
  const box = await ownCluster();
  box.cluster.apply([
    { kind: 'Node', metadata: { name: 'edge' }, spec: { providerID: 'metal://edge' }, status: {} },
  ]);
  await box.etcdSnapshot();
  const [{ name }] = box.members(GROUP);
  box.cluster.stop(name, { accident: true });
  await box.clock.sleep(5000);

  const { nodes } = await box.etcdRestore({ backup: 'latest', bootTimeout: '30s' });
  expect(nodes).toEqual({ restarted: [], deleted: [], notReady: [name] });
  expect((await box.status()).stopped).toBeUndefined();
});

test("a colleague with no file keeps as many backups as the cluster's file says", async () => {
  const box = await ownCluster(1, { etcd: { keep: 6 } });
  const colleague = operator(box);
  for (let taken = 0; taken < 7; taken++) await colleague.etcdSnapshot();
  expect(await box.etcdBackups()).toHaveLength(6);
});

test('a snapshot is copied to a private file, and a file is restored only if it is whole', async () => {
  const box = await ownCluster();
  box.configure({ etcd: { keep: 1 } });
  write(box, 'precious');
  await box.etcdSnapshot({ out: 'etcd.db' });
  const file = join(box.cwd, 'etcd.db');
  expect(statSync(file).mode & 0o077).toBe(0);
  await expect(box.etcdSnapshot({ out: 'etcd.db' })).rejects.toMatchObject({ code: 'unwritable-file' });
  box.cluster.remove('configmaps', 'precious', 'default');
  await box.etcdSnapshot();

  writeFileSync(join(box.cwd, 'cut.db'), readFileSync(file).subarray(0, -1));
  await expect(box.etcdRestore({ backup: 'cut.db' })).rejects.toMatchObject({ code: 'bad-snapshot' });
  await expect(box.etcdRestore({ backup: 'nothing' })).rejects.toMatchObject({ code: 'no-backup' });
  expect(box.boots).toEqual([]);
  await box.etcdRestore({ backup: 'etcd.db' });
  expect(written(box)).toEqual(['precious']);
});

test('a cluster that kube-up made goes back by its data disk, even if killed while that is gone', async () => {
  const box = await kubeUpCluster();
  write(box, 'precious');
  const { backup } = await box.etcdSnapshot();
  box.cluster.remove('configmaps', 'precious', 'default');
  const { type, sizeGb } = box.get('disks', `${MASTER}-pd`);

  await killAfter(box, /^DELETE \S+\/disks\//, 1, (runtime) =>
    box.etcdRestore({ backup: backup.name }, runtime),
  );
  await box.settled();
  expect((await box.status()).stopped).toContain(`kuberoll etcd restore ${backup.name}`);
  await expect(box.abort()).rejects.toMatchObject({ code: 'unfinished' });
  await box.etcdRestore({ backup: 'latest' });

  expect(written(box)).toEqual(['precious']);
  expect(box.get('disks', `${MASTER}-pd`)).toMatchObject({ type, sizeGb });
  expectMastersHealthy(box, OLD);
});

test('a lone master that has lost its disk comes back through `up` and a restore', async () => {
  const box = await ownCluster();
  write(box, 'precious');
  await box.etcdSnapshot();
  await box.deleteVm(MASTER);
  await computeOf(box).change('DELETE', `${ZONE}/disks/${MASTER}-pd`);

  await expect(box.up({ version: OLD })).rejects.toThrow(/empty-disk|holds no etcd/);
  await box.etcdRestore({ backup: 'latest' });
  expect(written(box)).toEqual(['precious']);
});

test('a restore that fails names what was kept, and can be tried again', async () => {
  const box = await ownCluster();
  await box.etcdSnapshot();
  const fix = box.breakBoots('no room on the disk');
  await expect(box.etcdRestore({ backup: 'latest' })).rejects.toMatchObject({
    remedy: expect.stringContaining('holds what was there'),
  });
  fix();
  await box.etcdRestore({ backup: 'latest' });
  expectMastersHealthy(box, OLD);
  expect((await box.etcdBackups()).map(({ reason }) => reason)).toEqual(['snapshot', 'restore', 'restore']);
});

test('a backup of a newer etcd is refused before any master is deleted', async () => {
  const box = await ownCluster();
  await box.upgrade({ allowEtcdUpgrade: true });
  const { backup } = await box.etcdSnapshot();
  box.clearHistory();
  await expect(box.etcdRestore({ backup: backup.name, rollback: true })).rejects.toThrow(
    /is from etcd 3.6.5, which 3.5.21-0 cannot read/,
  );
  expect(box.writes()).toEqual([]);
});

test('a restore from disks is refused if they count on a master that has left, or if etcd runs elsewhere', async () => {
  const box = await kubeUpCluster({ masters: 3 });
  const { name: vm } = box.masters().at(-1);
  const { backup } = await box.etcdSnapshot();
  await box.remove({ vm });
  box.clearHistory();

  await expect(box.etcdRestore({ backup: backup.name })).rejects.toThrow(
    `count on ${vm}, which is no master now`,
  );
  box.configure({ etcd: { endpoints: ['https://10.9.9.9:2379'] } });
  await expect(box.etcdRestore({ backup: backup.name })).rejects.toThrow(/etcd runs at https:..10.9.9.9/);
  expect(box.writes()).toEqual([]);
});

test('a restore whose image is gone takes the one that the file names', async () => {
  const box = await ownCluster();
  await box.etcdSnapshot();
  const { sourceImage: image } = box.get('disks', MASTER);
  box.get('disks', MASTER).sourceImage += '-gone';
  await expect(box.etcdRestore({ backup: 'latest' })).rejects.toThrow(/No VM can be made/);

  box.configure({ masters: { image } });
  await box.etcdRestore({ backup: 'latest' });
  expectMastersHealthy(box, OLD);
});

test("retention keeps the newest of each kind, the last upgrade's, and nothing of a backup that was cut short", async () => {
  const box = await kubeUpCluster();
  box.configure({ etcd: { keep: 2 } });
  const { masters } = await box.upgrade();
  await killAfter(box, /createSnapshot/, 1, (runtime) => box.etcdSnapshot({}, runtime));
  await box.settled();
  const taken = [];
  for (let count = 0; count < 3; count++) taken.push((await box.etcdSnapshot()).backup.name);

  const kept = [masters.backup, ...taken.slice(1)];
  expect((await box.etcdBackups()).map(({ name }) => name)).toEqual(kept);
  expect(
    box
      .list('snapshots')
      .map(({ name }) => name)
      .sort(),
  ).toEqual(kept.map((name) => `${MASTER}-${name}`).sort());
});

test('`etcd members` names the member that is down', async () => {
  const box = await ownCluster(3);
  await box.preempt(`${MASTER}-002`);
  expect(await box.etcdMembers()).toMatchObject({
    ok: false,
    hasQuorum: true,
    members: [
      { healthy: true },
      { vm: `${MASTER}-002`, healthy: false, problem: expect.stringContaining('cannot be reached') },
      { healthy: true },
    ],
  });
});
