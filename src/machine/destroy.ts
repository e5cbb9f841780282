import { MINUTE } from '../core/duration.ts';
import { unless } from '../core/errors.ts';
import { Pending, type Wait, waitFor } from '../core/wait.ts';
import { listed } from '../core/words.ts';
import { FailedOperation } from '../gce/errors.ts';
import { nameOf } from '../gce/paths.ts';
import { type Instance, isDown } from '../gce/types.ts';
import { cordonAnnotation } from '../kube/annotations.ts';
import { hasApi, NODES } from '../kube/nodes.ts';
import type { Node } from '../kube/types.ts';
import type { LockedRun, Session } from '../session/session.ts';
import type { Drain } from './drain.ts';

/** Why it goes with no drain at all. */
type Undrained = 'down' | 'restore' | 'etcd-host' | 'empty-group' | 'data-disk';

/** When a drain may be left out. Each is looked for afresh: a master's API is down, a VM is, or it has no Node. */
type Excuse = 'lone-master' | 'dead-vm' | 'no-node';

export type Destruction = {
  /** The path of a VM, of a whole group, or of a master's data disk. */
  path: string;
  /** The path of the managed group that deletes the VM, or recreates it. */
  group?: string;
  recreate?: boolean;
  /** Returns once etcd can do without the VM. */
  quorum?: (run: LockedRun) => Promise<void>;
  /** Throws if the caller no longer wants it gone. */
  precondition?: () => Promise<unknown>;
} & ({ exception: Undrained } | { drain: Drain; exceptions: Excuse[] });

const MOST_DRAINS = 5;

class NotDrained extends Error {}

/** The one gate through which a VM is destroyed. Before every attempt, retries too, it asks again whether that is safe. */
export async function destroy(run: LockedRun, destruction: Destruction): Promise<void> {
  const { path, group, recreate } = destruction;
  const drain = 'drain' in destruction ? destruction.drain : undefined;
  const beforeAttempt = async () => {
    await destruction.precondition?.();
    await assertDispensable(run, destruction);
    // Nothing fences Compute Engine's calls, so this comes last.
    await run.lock.assertHeld();
    if (drain) drain.isCommitted = true;
  };
  for (let drains = 0; ; drains++) {
    try {
      if (!group) return await unless(['not-found'], run.compute.act(path, 'delete', { beforeAttempt }));
      const request = {
        body: { instances: [path] },
        requestId: cordonAnnotation(drain?.node)?.requestId,
        beforeAttempt,
      };
      return await run.compute.act(group, recreate ? 'recreateInstances' : 'deleteInstances', request);
    } catch (error) {
      // A failed operation has left the VM as it was.
      if (drain && error instanceof FailedOperation) drain.isCommitted = false;
      if (!drain || !(error instanceof NotDrained)) throw error;
      if (drains === MOST_DRAINS) throw drain.blocked(error.message);
      await drain.start(run);
    }
  }
}

async function assertDispensable(run: LockedRun, destruction: Destruction): Promise<void> {
  const { compute, kube } = run;
  if ('exception' in destruction) return destruction.quorum?.(run);
  const { path, drain, exceptions } = destruction;
  if (exceptions.includes('dead-vm') && isDown(await compute.find<Instance>(path))) return;
  await destruction.quorum?.(run);
  if (exceptions.includes('lone-master') && !(await hasApi(kube))) return;
  const objection =
    (await drain.objection(run)) ??
    (drain.node || exceptions.includes('no-node') ? undefined : 'it has no Node');
  if (objection) throw new NotDrained(objection);
}

/** A group's operation only says that the deletion is scheduled. A Node that is deleted sooner could register again. */
export function awaitVmGone(session: Session, vm: string): Promise<void> {
  return waitFor(session, { what: `${nameOf(vm)} to be deleted`, timeoutMs: 15 * MINUTE }, async () =>
    (await session.compute.find(vm)) ? new Pending('it is still there') : undefined,
  );
}

/** For a VM that is gone, or going. Returns once its Node is seen to be gone too, which a finalizer can prevent. */
export async function deleteNode(session: Session, { metadata: { name, uid } }: Node): Promise<void> {
  const path = `${NODES}/${name}`;
  await session.kube.delete(path, uid);
  const wait: Wait = {
    what: `Node ${name} to be deleted`,
    timeoutMs: Math.min(session.spec.upgrade.bootTimeout, 5 * MINUTE),
    eager: true,
    code: 'not-deleted',
    remedy: 'Find out which controller owns that finalizer, or remove it. Then run the same command again.',
  };
  await waitFor(session, wait, async () => {
    const { metadata } = (await session.kube.find<Node>(path)) ?? {};
    return metadata && metadata.uid === uid
      ? new Pending(`it is held by ${listed(metadata.finalizers ?? ['a finalizer'])}`)
      : undefined;
  });
}
