import { unique } from '../../core/collections.ts';
import { KuberollError, unless } from '../../core/errors.ts';
import { zonesOf } from '../../gce/groups.ts';
import { inProject, inRegion, inZone, nameOf, regionOf } from '../../gce/paths.ts';
import type { InstanceProperties, MachineType, Quota } from '../../gce/types.ts';
import type { Aim } from '../nodes/types.ts';
import type { Group } from './groups.ts';
import type { Session } from '../session.ts';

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

export async function observeProject({ compute, spec }: Session, aims: Aim[]): Promise<ProjectView> {
  const keys = aims.flatMap(({ group, target }) =>
    zonesOf(group.manager).flatMap((zone) =>
      [group.template, target.body].map(({ properties }) => machineKey(zone, properties)),
    ),
  );
  const machineType = (key: string) => compute.find<MachineType>(inZone(spec.project, key));
  // Quotas that cannot be read are taken to be enough. The permissions check says that they could not.
  const quotasOf = async (path: string) =>
    (await unless(['forbidden'], compute.get<{ quotas?: Quota[] }>(path)))?.quotas ?? [];
  const [machineTypes, ...quotas] = await Promise.all([
    Promise.all(unique(keys).map(async (key) => [key, await machineType(key)] as const)),
    quotasOf(inProject(spec.project)),
    quotasOf(inRegion(spec.project, regionOf(spec.zone))),
  ]);
  return {
    machineTypes: new Map(machineTypes),
    quotas: new Map(quotas.flat().map((quota) => [quota.metric, quota])),
  };
}

/** Those of `permissions` that the caller lacks, or why that could not be learnt. */
export async function observePermissions(
  { projects, spec }: Session,
  permissions: string[],
): Promise<string[] | KuberollError> {
  try {
    return await projects.lacking(spec.project, permissions);
  } catch (error) {
    if (error instanceof KuberollError) return error;
    throw error;
  }
}
