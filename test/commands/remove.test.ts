import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { powerOn } from '../../src/sandbox/compute/power.ts';
import { deployment } from '../sandbox/kubernetes/support/objects.ts';
import { expectMastersHealthy } from '../support/expectations.ts';
import { kubeUpCluster, NEW, OLD, ownCluster, web } from '../support/harness.ts';
import { killAfter } from '../support/interruptions.ts';
import { DELETION, GROUP, MASTER } from '../support/views.ts';

const REMOVAL = /member\/remove/;
const vmNames = (box) => box.list('instances').map(({ name }) => name);

test('a node is drained, and its group shrinks by exactly that VM', async () => {
  const box = await kubeUpCluster({ nodes: 3 }, { manifests: web(3) });
  const [vm, ...others] = box.members(GROUP).map(({ name }) => name);

  expect(await box.remove({ vm })).toMatchObject({ changed: true, role: 'node' });

  expect(box.members(GROUP).map(({ name }) => name)).toEqual(others);
  expect(box.get('instanceGroupManagers', GROUP).targetSize).toBe(2);
  expect(box.nodeOf(vm)).toBeUndefined();
  expect(box.ledger()).toMatchObject({ killedPods: [], brokenBudgets: [] });
  expect(await box.remove({ vm })).toMatchObject({ changed: false });
});

test('pods that a removal leaves with no node are warned of', async () => {
  const box = await kubeUpCluster({ nodes: 1 }, { manifests: [deployment('web', 1)] });
  await box.remove({ vm: box.vmNames()[0], waive: ['capacity'] });
  expect(box.findings()).toContainEqual(
    expect.objectContaining({
      severity: 'warning',
      message: expect.stringContaining('have no node to go to'),
    }),
  );
});

test('a node whose drain cannot finish is kept, and takes pods again', async () => {
  const box = await kubeUpCluster({ nodes: 1 }, { manifests: web(2) });
  const [{ name: vm }] = box.members(GROUP);
  await expect(box.remove({ vm, drainTimeout: '30s', waive: ['capacity'] })).rejects.toMatchObject({
    code: 'blocked',
  });
  expect(box.nodeOf(vm).spec.unschedulable).toBeFalsy();
  await box.abort();
  expect((await box.status()).stopped).toBeUndefined();
});

test('the leading master hands over and leaves, and `up` brings it back at the version of its peers', async () => {
  const box = await ownCluster(3);
  await box.upgrade();
  const { name: vm, id } = box.cluster.etcd.leader;
  let idsAtDeletion;
  box.before(DELETION, () => void (idsAtDeletion = box.etcdMemberIds()));

  const { backup } = await box.remove({ vm });

  expect(idsAtDeletion).toHaveLength(2);
  expect(idsAtDeletion).not.toContain(id);
  expect([box.get('instances', vm), box.get('disks', `${vm}-pd`), box.nodeOf(vm)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
  expect(box.get('snapshots', `${vm}-${backup}`).status).toBe('READY');
  await box.up();
  expect(box.etcdMemberIds()).toHaveLength(3);
  expectMastersHealthy(box, NEW);

  // The VM that came back may have another pod range than the one whose body was saved.
  const added = box.masterIdentities();
  await box.rollback();
  expect(box.masterIdentities()).toEqual(added);
  expectMastersHealthy(box, OLD);
});

test('a lost master is replaced by `remove` and `up`, and its disk goes only under the lock', async () => {
  const box = await ownCluster(3);
  const vm = `${MASTER}-002`;
  await box.preempt(vm);
  box.after(
    /^DELETE \/api\/v1\/nodes/,
    () => void box.buckets.get('demo-kuberoll').objects.delete('kubernetes/lock.json'),
  );
  await expect(box.remove({ vm })).rejects.toMatchObject({ code: 'lock-lost' });
  expect(box.get('disks', `${vm}-pd`)).toBeDefined();

  await box.remove({ vm });
  await box.up();
  expect((await box.etcdMembers()).members.map(({ healthy }) => healthy)).toEqual([true, true, true]);
});

test("a replica that kube-up made is matched by its host's name, and leaves the target pool", async () => {
  const box = await kubeUpCluster({ masters: 3 });
  const { name: vm, selfLink } = box.masters()[1];
  await box.remove({ vm });
  expect(box.etcdMember(vm)).toBeUndefined();
  expect(box.list('targetPools')[0].instances).toHaveLength(2);
  expect(box.list('targetPools')[0].instances).not.toContain(selfLink);
});

function configureEndpoints(box) {
  const pem = (name) => readFileSync(join(box.dir, 'etcd', name), 'utf8');
  const endpoints = [1, 2, 3].map(
    (number) =>
      `https://${box.get('instances', `kubernetes-etcd-${number}`).networkInterfaces[0].networkIP}:2379`,
  );
  box.configure({ etcd: { endpoints, ca: pem('ca.crt'), cert: pem('client.crt'), key: pem('client.key') } });
}

test('an etcd host that Kubernetes does not list is removed through the endpoints of cluster.yaml', async () => {
  const box = await kubeUpCluster({ etcdHosts: 3 });
  const vm = 'kubernetes-etcd-2';
  await expect(box.remove({ vm })).rejects.toMatchObject({ code: 'not-ours' });

  configureEndpoints(box);
  expect(await box.remove({ vm })).toMatchObject({ role: 'etcd' });
  expect(box.etcdMember(vm)).toBeUndefined();
  expect(vmNames(box)).not.toContain(vm);
});

test('the redistribution of a regional group of etcd hosts is to be suspended, as for nodes', async () => {
  const box = await kubeUpCluster({ etcdHosts: 3, regional: true });
  const vm = 'kubernetes-etcd-2';
  // The sandbox's etcd hosts belong to no group, so this one is only labelled as a member.
  box.get('instances', vm).metadata = {
    items: [{ key: 'created-by', value: box.get('instanceGroupManagers', GROUP).selfLink }],
  };
  configureEndpoints(box);

  await killAfter(box, /masters\.json&/, 1, (runtime) => box.remove({ vm }, runtime));

  expect(JSON.parse(box.objectText('kubernetes/masters.json')).removal.restore).toEqual({
    redistribution: 'PROACTIVE',
  });
});

test.each([
  ['a VM that does not exist', 'kubernetes-mister', /There is no VM kubernetes-mister/],
  ['a pattern', 'kubernetes-.*', /is not the name of a VM/],
  ['the only master', MASTER, /is the only voting member/],
])('%s is refused', async (_, vm, message) => {
  const box = await kubeUpCluster();
  await expect(box.remove({ vm })).rejects.toThrow(message);
  expect(box.writes()).toEqual([]);
});

test('a removal that etcd accepts and does not carry out keeps the VM', async () => {
  const box = await kubeUpCluster({ masters: 3 });
  const { name: vm } = box.masters()[1];
  box.cluster.etcd.faults.add('ignores-removal');
  await expect(box.remove({ vm })).rejects.toThrow(/still listed, though etcd accepted its removal/);
  expect(vmNames(box)).toContain(vm);
  await box.abort();
  expect(box.nodeOf(vm).metadata.annotations ?? {}).not.toHaveProperty(['kuberoll.dev/cordon']);
});

test('a VM that was deleted in mid-removal still loses its member', async () => {
  const box = await kubeUpCluster({ masters: 3 });
  const { name: vm } = box.masters()[1];
  await killAfter(box, /masters\.json.*uploadType|uploadType.*masters\.json/, 1, (runtime) =>
    box.remove({ vm }, runtime),
  );
  await box.deleteVm(vm);
  expect(box.etcdMember(vm)).toBeDefined();
  await box.remove({ vm });
  expect(box.etcdMember(vm)).toBeUndefined();
});

test('a master that rejoined etcd in mid-removal loses its new member, though its VM is gone', async () => {
  const box = await ownCluster(3);
  const { name: vm, selfLink } = box.masters()[1];
  const { compute, accidents } = box.world;
  await killAfter(box, REMOVAL, 1, (runtime) => box.remove({ vm }, runtime));
  expect(box.etcdMember(vm)).toBeUndefined();
  await box.preempt(vm);
  accidents.delete(compute.vms.get(selfLink).machine.id);
  await powerOn(compute, compute.vms.get(selfLink), box.clock.now());
  await box.clock.sleep(30_000);
  await box.deleteVm(vm);
  expect(box.etcdMember(vm)).toBeDefined();

  await box.remove({ vm });

  expect(box.etcdMember(vm)).toBeUndefined();
});

test('killed just after the member has left, it cannot be aborted, and a rerun sees the id gone and goes on', async () => {
  const box = await kubeUpCluster({ masters: 3 });
  const { name: vm } = box.masters()[1];
  await killAfter(box, REMOVAL, 1, (runtime) => box.remove({ vm }, runtime));
  expect(vmNames(box)).toContain(vm);

  await expect(box.abort()).rejects.toMatchObject({ code: 'too-late' });
  await expect(box.upgrade()).rejects.toMatchObject({ code: 'unfinished' });
  await box.remove({ vm });

  expect(vmNames(box)).not.toContain(vm);
  expect(box.requests.filter(({ path }) => REMOVAL.test(path))).toHaveLength(1);
});
