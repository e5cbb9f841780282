import pMap from 'p-map';
import { KuberollError } from '../../core/errors.ts';
import { say } from '../../core/report.ts';
import { onceFree } from '../../gce/busy.ts';
import { holdsVms, pathOf } from '../../gce/paths.ts';
import type { InstanceGroupManager, Resource } from '../../gce/types.ts';
import { destroy } from '../../machine/destroy.ts';
import type { LockedRun } from '../../session/session.ts';
import { kindInWords } from '../change.ts';
import { type Kind, kindOf } from '../inventory.ts';

/** Each goes after all that can use it. Firewall rules go late: they are the last proof of an unmarked cluster. */
const WAVES: Kind[][] = [
  ['forwardingRules', 'routes'],
  ['backendServices', 'targetPools'],
  ['instanceGroupManagers', 'instances', 'healthChecks', 'httpHealthChecks'],
  ['instanceGroups', 'disks', 'addresses', 'instanceTemplates', 'routers'],
  ['subnetworks'],
  ['firewalls'],
  ['networks'],
];

const AT_ONCE = 32;

/** Stops after a wave in which something failed: what follows may be in use by it, or be needed to find it again. */
export async function deleteResources(session: LockedRun, toDelete: Resource[]): Promise<KuberollError[]> {
  for (const kinds of WAVES) {
    const wave = toDelete.filter((resource) => kinds.includes(kindOf(resource)));
    if (wave.length === 0) continue;
    await session.lock.assertHeld();
    const failures = (
      await pMap(wave, (resource) => deleteOne(session, resource), { concurrency: AT_ONCE })
    ).flat();
    if (failures.length > 0) return failures;
  }
  return [];
}

async function deleteOne(session: LockedRun, resource: Resource): Promise<KuberollError[]> {
  const { compute } = session;
  const path = pathOf(resource.selfLink);
  const autoscaler = (resource as InstanceGroupManager).status?.autoscaler;
  try {
    if (autoscaler) await compute.delete(autoscaler);
    await onceFree(session, () =>
      holdsVms(path) ? destroy(session, { path, exception: 'down' }) : compute.delete(path),
    );
  } catch (error) {
    if (error instanceof KuberollError) return [error];
    throw error;
  }
  say(session, resource.name, `${kindInWords(path)} deleted`);
  return [];
}
