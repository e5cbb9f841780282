import type { Compute } from '../gce/compute.ts';
import type { InstanceGroupManager } from '../gce/types.ts';
import type { LockedRun } from '../session/session.ts';

class Overtaken extends Error {}

export async function targetSizeOf(compute: Compute, group: string): Promise<number> {
  return (await compute.get<InstanceGroupManager>(group)).targetSize ?? 0;
}

/**
 * The one way to resize a group. A size is absolute: sent after an autoscaler has gone past it, it would delete VMs
 * undrained. So the answer is false, and nothing is sent, if the group no longer has the size `from`.
 */
export async function growGroup(run: LockedRun, group: string, from: number, to: number): Promise<boolean> {
  let isSent = false;
  const beforeAttempt = async () => {
    const size = await targetSizeOf(run.compute, group);
    if (size !== from && !(isSent && size === to)) throw new Overtaken();
    await run.lock.assertHeld();
    isSent = true;
  };
  try {
    await run.compute.act(group, 'resize', { params: { size: to }, beforeAttempt });
    return true;
  } catch (error) {
    // An attempt whose reply was lost may have been carried out. The size then tells what is left of it.
    if (error instanceof Overtaken) return isSent;
    throw error;
  }
}
