import type { SpecOptions } from '../config/spec.ts';
import { MINUTE } from '../core/duration.ts';
import { report, say } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { removeMember } from '../etcd/membership.ts';
import { hexId } from '../etcd/view.ts';
import { isLeaving, listMembers } from '../gce/groups.ts';
import { inRegion, nameOf, pathOf, regionOf } from '../gce/paths.ts';
import type { Resource } from '../gce/types.ts';
import { NODES } from '../kube/nodes.ts';
import { openEtcdsOf } from './etcd-access.ts';
import type { RemovalRecord } from '../state/masters.ts';
import { planRemoval, type RemovalPlan } from './removal-plan.ts';
import { openCluster } from '../run/open.ts';
import { applyWaivers, assertWaivable } from '../preflight/waivers.ts';
import { expectUnlocked } from '../state/lock.ts';
import { confirmOrStop, type Locked, tidily, withLock } from '../run/lock.ts';
import { pruneBackups, takeBackup } from './backup.ts';
import { empty, restoreScheduling } from './node.ts';
import { deleteVm, joinGroups, leaveGroups, reserveAddresses, settledVm } from '../machine/vm.ts';

export interface RemoveOptions extends Pick<
  SpecOptions,
  'config' | 'state' | 'context' | 'drainTimeout' | 'waive'
> {
  vm: string;
}

export interface RemoveResult {
  /** False if an earlier run had already finished. */
  changed: boolean;
  vm: string;
  role: 'node' | 'master' | 'etcd';
  /** The ids of the etcd members that were seen to go, as etcdctl shows them. */
  members: string[];
  backup?: string;
}

/** Takes a node, a master or an etcd host out of the cluster, and deletes its VM. Run again, it resumes. */
export async function remove(options: RemoveOptions, runtime: Runtime): Promise<RemoveResult> {
  const session = await openCluster(options, runtime);
  assertWaivable(session.spec.upgrade.waive);
  const plan = await planRemoval(session, options.vm);
  const { removal } = plan;
  const changed = removal.state === 'removing';
  if (changed) {
    await expectUnlocked(session.store, session.clock.now());
    report(session, applyWaivers(plan.findings, session.spec.upgrade.waive));
    await confirmOrStop(session, question(removal));
    await withLock(session, `remove ${options.vm}`, (locked) => carryOut(locked, plan));
  }
  const members = removal.members.map(({ id }) => hexId(id));
  return { changed, vm: options.vm, role: removal.role, members, backup: removal.backup };
}

function question({ path, manager, members, dataDisk }: RemovalRecord): string {
  const steps = [
    members[0] && `remove etcd member ${hexId(members[0].id)}`,
    manager && `shrink ${nameOf(manager)}`,
    dataDisk && `delete ${nameOf(dataDisk)} once it is backed up`,
  ];
  return `Delete ${nameOf(path)}, and ${steps.filter(Boolean).join(' and ')}?`;
}

async function carryOut(locked: Locked, plan: RemovalPlan): Promise<void> {
  const { record, removal, masters } = plan;
  await record.assertCurrent(locked.store);
  const memberships = await openEtcdsOf(locked, masters, removal.members);
  if (memberships[0] && !removal.backup) {
    const wish = {
      reason: 'remove',
      masters,
      withDisks: removal.role === 'master',
      etcd: memberships[0].etcd,
    };
    removal.backup = (await takeBackup(locked, { ...wish, kubernetesVersion: plan.version })).name;
  }
  // The master that takes its place will need them.
  await reserveAddresses(
    locked,
    masters.filter(({ path }) => path === removal.path),
  );
  record.content.removal = removal;
  await record.save(locked.store);

  const exists = await settledVm(locked, removal.path);
  // Someone may have deleted the VM since the last run, and its member would stay a voter.
  if (exists || memberships.length > 0) await withdraw(locked, removal, memberships);
  if (exists) {
    await locked.lock.assertHeld();
    await (removal.manager ? shrink(locked, removal.path, removal.manager) : deleteVm(locked, removal.path));
  }
  if (removal.node !== undefined) await locked.kube.delete(`${NODES}/${removal.node}`);
  if (removal.role === 'master') await leaveTargetPools(locked, removal.path);
  if (removal.dataDisk) await locked.compute.delete(removal.dataDisk);
  if (removal.backup) await pruneBackups(locked, masters, record);
  removal.state = 'done';
  await record.save(locked.store);
}

/** Until etcd is asked to forget the member, a failure leaves the VM at work as before. */
async function withdraw(
  locked: Locked,
  removal: RemovalRecord,
  memberships: Awaited<ReturnType<typeof openEtcdsOf>>,
) {
  let isCommitted = false;
  const lastCheck = async () => {
    await locked.lock.assertHeld();
    isCommitted = true;
  };
  try {
    await empty(locked, removal, '');
    await leaveGroups(locked, removal);
    for (const { etcd, clusterId, id } of memberships) {
      await removeMember(locked, etcd, { id, clusterId, lastCheck });
      say(locked, removal.path, `member ${hexId(id)} has left ${etcd.name}`);
    }
  } catch (error) {
    const putBack = (tidy: Locked) => joinGroups(tidy, removal).then(() => restoreScheduling(tidy, removal));
    if (!isCommitted) await tidily(locked, putBack);
    throw error;
  }
}

/** The operation only says that the deletion is scheduled. */
async function shrink(locked: Locked, vm: string, manager: string): Promise<void> {
  const { compute } = locked;
  if ((await listMembers(compute, manager)).some((member) => member.path === vm && !isLeaving(member))) {
    say(locked, vm, `leaving ${nameOf(manager)}`);
    await compute.act(manager, 'deleteInstances', {
      body: { instances: [vm], skipInstancesOnValidationError: true },
    });
  }
  await waitFor(locked, { what: `${nameOf(vm)} to be deleted`, timeoutMs: 15 * MINUTE }, async () =>
    (await compute.find(vm)) ? new Pending('it is still there') : undefined,
  );
}

/** The balancer of kube-up's replicas keeps the names of VMs that are gone. */
async function leaveTargetPools({ compute, spec }: Locked, vm: string): Promise<void> {
  const pools = await compute.list<Resource & { instances?: string[] }>(
    inRegion(spec.project, regionOf(spec.zone), 'targetPools'),
  );
  for (const { selfLink } of pools.filter(({ instances }) => instances?.map(pathOf).includes(vm))) {
    await compute.act(selfLink, 'removeInstance', { body: { instances: [{ instance: vm }] } });
  }
}
