import type { KuberollError } from '../core/errors.ts';
import type { Compute, ComputeReader } from './compute.ts';
import { operationError } from './errors.ts';
import { locate, nameOf, pathOf } from './paths.ts';
import type { InstanceGroupManager, ManagedInstance } from './types.ts';

/** A VM of a managed group, as the group sees it. */
export interface Member {
  name: string;
  /** The VM's path. Empty while a regional group has not yet chosen its zone. */
  path: string;
  /** The template that the group intends for it, which is no proof of what it runs. */
  template: string;
  /** `NONE`, or what the group is doing to it. */
  action: string;
  /** Its VM is stopped or suspended, and the group means to leave it so. */
  isIdle?: boolean;
  /** Why the last attempt to create it failed. The group keeps trying, and no operation reports it. */
  failure?: KuberollError;
}

export const isLeaving = ({ action }: Member) => action === 'DELETING' || action === 'ABANDONING';

export async function listMembers(compute: ComputeReader, group: string): Promise<Member[]> {
  const listing = { method: 'listManagedInstances', field: 'managedInstances' };
  return (await compute.list<ManagedInstance>(group, listing)).map((managed) => {
    const name = managed.name ?? nameOf(managed.instance ?? '');
    const errors = managed.lastAttempt?.errors?.errors ?? [];
    return {
      name,
      path: pathOf(managed.instance ?? ''),
      template: pathOf(managed.version?.instanceTemplate ?? ''),
      action: managed.currentAction ?? 'NONE',
      isIdle:
        managed.currentAction === 'NONE' &&
        /^(TERMINATED|STOPPED|SUSPENDED)$/.test(managed.instanceStatus ?? ''),
      failure: errors.length > 0 ? operationError({ what: `create ${name}` }, errors) : undefined,
    };
  });
}

/** Without those that are on their way out. */
export const listStaying = async (compute: ComputeReader, group: string) =>
  (await listMembers(compute, group)).filter((member) => !isLeaving(member));

/** The VMs that the group keeps stopped or suspended. They are listed as members, but not counted in `targetSize`. */
export const standbySize = ({ targetStoppedSize = 0, targetSuspendedSize = 0 }: InstanceGroupManager) =>
  targetStoppedSize + targetSuspendedSize;

/** `versions` overrides `instanceTemplate`. */
export function templateOf(group: InstanceGroupManager): string {
  return pathOf(group.versions?.[0]?.instanceTemplate ?? group.instanceTemplate ?? '');
}

export function setTemplate(compute: Compute, group: InstanceGroupManager, template: string): Promise<void> {
  const versions = [{ ...group.versions?.[0], instanceTemplate: template, targetSize: undefined }];
  return compute.patch(group.selfLink, { instanceTemplate: template, versions });
}

export function zonesOf(group: InstanceGroupManager): string[] {
  return group.zone
    ? [nameOf(group.zone)]
    : (group.distributionPolicy?.zones ?? []).map(({ zone }) => nameOf(zone));
}

export function setAutoscalerMode(compute: Compute, autoscaler: string, mode: string): Promise<void> {
  const body = { name: locate(autoscaler).name, autoscalingPolicy: { mode } };
  return compute.patch(autoscaler, body);
}
