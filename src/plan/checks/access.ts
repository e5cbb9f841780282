import { sum } from '../../core/collections.ts';
import { DAY, formatDuration, MINUTE } from '../../core/duration.ts';
import type { KuberollError } from '../../core/errors.ts';
import type { Finding } from '../../core/findings.ts';
import { listed } from '../../core/words.ts';
import type { GroupPlan, Limits } from '../nodes/types.ts';
import { type Check, error, warning } from './facts.ts';

// A drain, a deletion and a boot on Compute Engine, with some margin.
const TIME_PER_NODE = 5 * MINUTE;
const EXPIRY_NOTICE = 30 * DAY;

/** What a roll of these groups will ask of the project. */
export function permissionsFor(groups: GroupPlan[], { maxSurge }: Limits): string[] {
  const when = (condition: boolean, ...permissions: string[]) => (condition ? permissions : []);
  return [
    'compute.instanceGroupManagers.update',
    'compute.instanceTemplates.useReadOnly',
    'compute.instances.getSerialPortOutput',
    'compute.instances.get',
    'compute.projects.get',
    'compute.regions.get',
    ...when(
      groups.some(({ group }) => group.manager.zone),
      'compute.zoneOperations.get',
    ),
    ...when(
      groups.some(({ group }) => group.manager.region),
      'compute.regionOperations.get',
    ),
    ...when(
      groups.some(({ target }) => !target.exists),
      'compute.instanceTemplates.create',
      'compute.globalOperations.get',
    ),
    ...when(
      groups.some(({ group, target }) => group.template.name !== target.body.name),
      'compute.instances.create',
      'compute.disks.create',
    ),
    ...when(maxSurge > 0 && groups.some(({ group }) => group.autoscaler), 'compute.autoscalers.update'),
  ];
}

export function permissionFindings(lacking: string[] | KuberollError, project: string): Finding[] {
  if (!Array.isArray(lacking)) {
    return [
      warning(
        'permissions',
        `Permissions were not checked. ${lacking.message}`,
        lacking.remedy ?? 'A missing one will stop the run when it is needed.',
      ),
    ];
  }
  if (lacking.length === 0) return [];
  const grant = `gcloud projects add-iam-policy-binding ${project} --member=user:YOU --role=roles/compute.instanceAdmin.v1`;
  return [
    error(
      'permissions',
      `On project ${project} you lack ${listed(lacking, 20)}.`,
      `An owner can run \`${grant}\`.`,
    ),
  ];
}

export const checkPermissions: Check = ({ lackedPermissions, spec }) =>
  permissionFindings(lackedPermissions, spec.project);

export const checkExpiry: Check = ({ expiries, groups, limits, now }) => {
  const rounds =
    1 + Math.ceil(sum(groups, ({ outdated }) => outdated.length) / (limits.maxSurge + limits.maxUnavailable));
  const needed = rounds * TIME_PER_NODE;
  return expiries.flatMap(({ what, at, remedy }) => {
    const when = new Date(at).toISOString().replace('.000', '');
    if (at <= now)
      return error(
        'expiry',
        at === 0 ? `${what} has expired or was deleted.` : `${what} expired at ${when}.`,
        remedy,
      );
    if (at < now + needed)
      return error(
        'expiry',
        `${what} expires at ${when}, and the roll may take ${formatDuration(needed)}.`,
        remedy,
      );
    return at < now + EXPIRY_NOTICE
      ? warning('expiry', `${what} expires at ${when}.`, 'It should outlast the roll. Renew it soon.')
      : [];
  });
};
