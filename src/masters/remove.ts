import { hostOf, located } from '../cluster/masters.ts';
import { say } from '../core/report.ts';
import { removeMember } from '../etcd/membership.ts';
import { hexId } from '../etcd/view.ts';
import { listStaying } from '../gce/groups.ts';
import { inRegion, nameOf, pathOf, regionOf } from '../gce/paths.ts';
import type { Resource } from '../gce/types.ts';
import { NODES } from '../kube/nodes.ts';
import type { Node } from '../kube/types.ts';
import { awaitVmGone, deleteNode, destroy } from '../machine/destroy.ts';
import { Drain } from '../machine/drain.ts';
import { withNodeEvents } from '../machine/events.ts';
import { restoreResizing, suspendResizing } from '../machine/group-settings.ts';
import { leaveGroups, settledVm } from '../machine/vm.ts';
import type { LockedRun } from '../session/session.ts';
import { isInKubernetes } from '../state/masters.ts';
import { pruneBackups, takeBackup } from './backup.ts';
import { openEtcdsOf, type OpenMembership } from './etcd-access.ts';
import type { RemovalPlan } from './removal-plan.ts';
import { backInService } from './replace.ts';
import { reserveAddresses } from './surroundings.ts';

/** Takes a node, a master or an etcd host out of the cluster, from wherever an earlier run left it. */
export async function removeMachine(run: LockedRun, plan: RemovalPlan): Promise<void> {
  const { record, removal, masters } = plan;

  const memberships = await openEtcdsOf(run, masters, removal.members);
  if (memberships[0] && !removal.backup) {
    const wish = {
      reason: 'remove',
      masters,
      withDisks: removal.role === 'master',
      etcd: memberships[0].etcd,
    };
    removal.backup = (await takeBackup(run, { ...wish, kubernetesVersion: plan.version })).name;
  }
  // The master that takes its place will need them.
  await reserveAddresses(
    run,
    masters.filter(({ path }) => path === removal.path),
  );
  record.content.removal = removal;
  await record.save(run.store);

  await withNodeEvents(run, { node: removal.node, action: 'remove' }, () =>
    withdrawAndDelete(run, plan, memberships),
  );
  const node = removal.node && (await run.kube.find<Node>(`${NODES}/${removal.node}`));
  if (node) await deleteNode(run, node);
  if (removal.manager && removal.restore) await restoreResizing(run, removal.manager, removal.restore);
  if (removal.role === 'master') await leaveTargetPools(run, removal.path);
  if (removal.dataDisk) await destroy(run, { path: removal.dataDisk, exception: 'data-disk' });
  if (removal.backup) await pruneBackups(run, masters, record);
  removal.state = 'done';
  delete removal.addresses;
  await record.save(run.store);
}

async function withdrawAndDelete(
  run: LockedRun,
  { removal, instance }: RemovalPlan,
  memberships: OpenMembership[],
): Promise<void> {
  const { compute } = run;
  const { path, node, role, manager, addresses } = removal;
  const host = instance ? hostOf(located(instance)) : addresses && { name: nameOf(path), addresses };
  const drain = new Drain(run, path, {
    template: '',
    node,
    group: role === 'node' ? nameOf(manager ?? '') : undefined,
    startsOver: true,
  });
  // Until etcd is asked to forget the member, a failure leaves the VM at work as before.
  let isCommitted = false;
  const quorum = async () => {
    const lastCheck = () => run.lock.assertHeld().then(() => void (isCommitted = true));
    for (const { etcd, clusterId, id } of memberships)
      await removeMember(run, etcd, { id, clusterId, host, lastCheck });
  };
  const isLeft = async () =>
    manager
      ? (await listStaying(compute, manager)).some((member) => member.path === path)
      : settledVm(run, path);
  try {
    if (isInKubernetes(removal) && (await settledVm(run, path))) await drain.start();
    await leaveGroups(run, removal);
    // Someone may have deleted the VM since the last run, and its member would stay a voter.
    await quorum();
  } catch (error) {
    if (!isCommitted) await backInService(run, removal, drain);
    throw error;
  }
  for (const { etcd, id } of memberships) say(run, path, `member ${hexId(id)} has left ${etcd.name}`);
  if (await isLeft()) {
    if (manager && removal.restore) await suspendResizing(compute, manager, removal.restore);
    say(run, path, manager ? `leaving ${nameOf(manager)}` : 'deleting the VM');
    const safety = isInKubernetes(removal)
      ? { drain, exceptions: ['no-node' as const] }
      : { exception: 'etcd-host' as const };
    await destroy(run, { path, group: manager, quorum, ...safety });
  }
  await awaitVmGone(run, path);
  await quorum();
}

/** The balancer of kube-up's replicas keeps the names of VMs that are gone. */
async function leaveTargetPools({ compute, spec }: LockedRun, vm: string): Promise<void> {
  const pools = await compute.list<Resource & { instances?: string[] }>(
    inRegion(spec.project, regionOf(spec.zone), 'targetPools'),
  );
  for (const { selfLink } of pools.filter(({ instances }) => instances?.map(pathOf).includes(vm))) {
    await compute.act(selfLink, 'removeInstance', { body: { instances: [{ instance: vm }] } });
  }
}
