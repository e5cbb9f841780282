import { unless } from '../core/errors.ts';
import { type Instance, isDown } from '../gce/types.ts';
import { cordonMark } from '../kube/marks.ts';
import { hasApi } from '../kube/nodes.ts';
import type { LockedRun } from '../session/session.ts';
import type { Drain } from './drain.ts';

/** Why a VM goes with no drain at all. */
type Undrained = 'down' | 'restore' | 'etcd-host';

/** When a drain may be left out. Each is looked for afresh: a master's API is down, a VM is, or it has no Node. */
type Excuse = 'lone-master' | 'dead-vm' | 'no-node';

export type Victim = {
  /** The path of a VM, or of a whole group. */
  path: string;
  /** The path of the managed group that deletes the VM, or recreates it. */
  group?: string;
  recreate?: boolean;
  /** Returns once etcd can do without the VM. */
  quorum?: () => Promise<void>;
  /** Throws if the caller no longer wants it gone. */
  precondition?: () => Promise<void>;
} & ({ exception: Undrained } | { drain: Drain; exceptions: Excuse[] });

const MOST_DRAINS = 5;

class NotDrained extends Error {}

/** The one gate through which a VM is destroyed. Before every attempt, retries too, it asks again whether that is safe. */
export async function destroy(run: LockedRun, victim: Victim): Promise<void> {
  const { path, group, recreate } = victim;
  const drain = 'drain' in victim ? victim.drain : undefined;
  const beforeAttempt = async () => {
    await victim.precondition?.();
    await assertDispensable(run, victim);
    // Nothing fences Compute Engine's calls, so this comes last.
    await run.lock.assertHeld();
  };
  for (let drains = 0; ; drains++) {
    try {
      if (!group) return await unless(['not-found'], run.compute.act(path, 'delete', { beforeAttempt }));
      const request = {
        body: { instances: [path] },
        requestId: cordonMark(drain?.node)?.requestId,
        beforeAttempt,
      };
      return await run.compute.act(group, recreate ? 'recreateInstances' : 'deleteInstances', request);
    } catch (error) {
      if (!drain || !(error instanceof NotDrained)) throw error;
      if (drains === MOST_DRAINS) throw drain.blocked(error.message);
      await drain.start();
    }
  }
}

async function assertDispensable({ compute, kube }: LockedRun, victim: Victim): Promise<void> {
  if ('exception' in victim) return victim.quorum?.();
  const { path, drain, exceptions } = victim;
  if (exceptions.includes('dead-vm') && isDown(await compute.find<Instance>(path))) return;
  await victim.quorum?.();
  if (exceptions.includes('lone-master') && !(await hasApi(kube))) return;
  const objection =
    (await drain.objection()) ??
    (drain.node || exceptions.includes('no-node') ? undefined : 'it has no Node');
  if (objection) throw new NotDrained(objection);
}
