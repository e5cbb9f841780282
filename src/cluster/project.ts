import { unique } from '../core/collections.ts';
import { unless } from '../core/errors.ts';
import { zonesOf } from '../gce/groups.ts';
import { inProject, inRegion, inZone, nameOf, regionOf } from '../gce/paths.ts';
import type { InstanceProperties, MachineType, Quota } from '../gce/types.ts';
import type { Group } from './groups.ts';
import type { Session } from '../session/session.ts';

export interface ProjectView {
  /** The region's and the project's, by metric. */
  quotas: Map<string, Quota>;
  /** By `machineKey`. Absent where a zone does not offer the type. */
  machineTypes: Map<string, MachineType | undefined>;
}

export const machineKey = (zone: string, { machineType }: InstanceProperties) =>
  `${zone}/machineTypes/${nameOf(machineType)}`;

export function machineOf({ machineTypes }: ProjectView, group: Group, properties: InstanceProperties) {
  return machineTypes.get(machineKey(zonesOf(group.manager)[0] ?? '', properties));
}

/** Quotas that cannot be read are taken to be enough. `machines` are keys of the types to look up. */
export async function observeProject({ compute, spec }: Session, machines: string[]): Promise<ProjectView> {
  // A zone that does not exist is refused as a bad value, not as a missing thing.
  const machineType = (key: string) =>
    unless(['rejected'], compute.find<MachineType>(inZone(spec.project, key)));
  const quotasOf = async (path: string) =>
    (await unless(['forbidden', 'rejected'], compute.find<{ quotas?: Quota[] }>(path)))?.quotas ?? [];
  const [machineTypes, ...quotas] = await Promise.all([
    Promise.all(unique(machines).map(async (key) => [key, await machineType(key)] as const)),
    quotasOf(inProject(spec.project)),
    quotasOf(inRegion(spec.project, regionOf(spec.zone))),
  ]);
  return {
    machineTypes: new Map(machineTypes),
    quotas: new Map(quotas.flat().map((quota) => [quota.metric, quota])),
  };
}
