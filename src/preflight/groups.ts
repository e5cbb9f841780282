import { error, warning } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { zonesOf } from '../gce/groups.ts';
import { nameOf } from '../gce/paths.ts';
import type { TemplateBody } from '../gce/types.ts';
import { machineKey, machineOf } from '../cluster/project.ts';
import { checkQuotas, quotaUse, times } from '../machine/quota.ts';
import { liveMetadata } from '../machine/properties.ts';
import type { Check } from './impact.ts';

export const checkAutoscaler: Check = ({ groups, limits }) =>
  groups.flatMap(({ group: { name, autoscaler }, noSurge }) => {
    if (!autoscaler || autoscaler.autoscalingPolicy?.mode === 'OFF') return [];
    const message = `Autoscaler ${autoscaler.name} is attached to ${name}.`;
    if (limits.maxSurge > 0 && !noSurge) {
      return warning(
        'autoscaler',
        message,
        'It is turned off while the group surges, and then restored. With --max-surge 0 it stays on.',
      );
    }
    return warning(
      'autoscaler',
      message,
      'It stays on, and may add or delete VMs during the roll. It drains none.',
    );
  });

/** A group's own settings can override its template, and make the roll change nothing. */
export const checkOverrides: Check = ({ groups }) =>
  groups.flatMap(({ group: { name, manager, template }, target }) => {
    if ((manager.versions?.length ?? 0) > 1) {
      return error(
        'group-settings',
        `${name} is split between two templates.`,
        'Finish or cancel that canary update first.',
      );
    }
    const [before, after] = [liveMetadata(template.properties), liveMetadata(target.body.properties)];
    const masked = Object.keys(manager.allInstancesConfig?.properties?.metadata ?? {}).filter(
      (key) => before.get(key) !== after.get(key),
    );
    if (masked.length === 0) return [];
    return error(
      'group-settings',
      `${name} overrides ${listed(masked)} for all its VMs, whatever the template says.`,
      'Take that out of its all-instances configuration.',
    );
  });

export const checkMachineTypes: Check = ({ groups, project }) =>
  groups.flatMap(({ group, target: { body } }) => {
    const lacking = zonesOf(group.manager).filter(
      (zone) => !project.machineTypes.get(machineKey(zone, body.properties)),
    );
    const type = nameOf(body.properties.machineType);
    if (lacking.length === 0 || type === nameOf(group.template.properties.machineType)) return [];
    return error(
      'machine-type',
      `There is no machine type ${type} in ${listed(lacking)}.`,
      `See \`gcloud compute machine-types list --zones ${lacking[0]}\`.`,
    );
  });

/** Larger machines or disks need quota to the end of the roll, not only for the surge. */
export const checkGrowth: Check = ({ groups, project }) => {
  const growth = groups.flatMap(({ group, target, outdated }) => {
    const useOf = ({ properties }: TemplateBody) =>
      quotaUse(properties, machineOf(project, group, properties), project);
    return [...times(outdated.length, useOf(target.body)), ...times(-outdated.length, useOf(group.template))];
  });
  return checkQuotas(project, 'The new VMs need', growth);
};
