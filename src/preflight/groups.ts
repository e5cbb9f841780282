import { bootOf } from '../boot/boot.ts';
import { unique, when } from '../core/collections.ts';
import { error, warning } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import { standbySize } from '../gce/groups.ts';
import { metadataValue } from '../gce/metadata.ts';
import { cordonAnnotation } from '../kube/annotations.ts';
import { isReady } from '../kube/types.ts';
import type { NodePlan } from '../nodes/types.ts';
import type { Check } from './impact.ts';

export const checkAutoscalers = ({ groups, limits }: NodePlan) =>
  groups.flatMap(({ group: { name, autoscaler }, noSurge }) => {
    if (!autoscaler || autoscaler.autoscalingPolicy?.mode === 'OFF') return [];
    const fate =
      limits.maxSurge > 0 && !noSurge
        ? 'It is turned off while the group surges, and then restored. With --max-surge 0 it stays on.'
        : 'It stays on, and may add or delete VMs during the roll. It drains none.';
    return warning('autoscaler', `Autoscaler ${autoscaler.name} is attached to ${name}.`, fate);
  });

/** A group's own settings can override its template, and make the roll change nothing. */
export const checkOverrides = ({ groups }: NodePlan) =>
  groups.flatMap(({ group: { name, manager, template }, target }) => {
    const [before, after] = [template.properties, target.body.properties];
    const { metadata = {}, labels = {} } = manager.allInstancesConfig?.properties ?? {};
    const masked = [
      ...Object.keys(metadata).filter((key) => metadataValue(before, key) !== metadataValue(after, key)),
      ...Object.keys(labels).filter((key) => before.labels?.[key] !== after.labels?.[key]),
    ];
    const selections = Object.values(manager.instanceFlexibilityPolicy?.instanceSelections ?? {});
    const machineTypes = unique(selections.flatMap((selection) => selection.machineTypes ?? []));
    const refusal = (isDue: boolean, problem: string, remedy: string) =>
      when(isDue, error('group-settings', `${name} ${problem}.`, remedy));
    return [
      ...refusal(
        (manager.versions?.length ?? 0) > 1,
        'is split between two templates',
        'Finish or cancel that canary update first.',
      ),
      ...refusal(
        masked.length > 0,
        `overrides ${listed(masked)} for all its VMs, whatever the template says`,
        'Take that out of its all-instances configuration.',
      ),
      ...refusal(
        before.machineType !== after.machineType && machineTypes.some((type) => type !== after.machineType),
        `picks its machine types from ${listed(machineTypes)}, whatever the template says`,
        'Change or remove its instance flexibility policy, or leave `machineType` as it was.',
      ),
      // Its stopped VMs are no Nodes that could be seen to join, and a surge may start one from the old template.
      ...refusal(
        standbySize(manager) > 0,
        `keeps a standby pool of ${counted(standbySize(manager), 'VM')}, which a roll cannot replace`,
        `Empty it for the roll: \`gcloud compute instance-groups managed update ${name} --stopped-size 0 --suspended-size 0\`.`,
      ),
    ];
  });

/** With no Node here, a group may well be another cluster's, whose pods would get no drain. */
export const checkOwnGroups = ({ groups, kubernetes: { nodes, access } }: NodePlan) =>
  groups.flatMap(({ group: { name, members }, outdated, resumed }) => {
    if (resumed || outdated.length === 0 || members.some(({ path }) => nodes.of(path))) return [];
    const message = `No VM of ${name} is a Node in context "${access.context}", so none could be drained.`;
    return error('foreign-group', message, "If it is not this cluster's, leave it out with --pool.");
  });

/** Only the user's script can give a custom group its version. If that has not changed, no roll will. */
export const checkVersionCarried = ({ groups, kubernetes }: NodePlan) =>
  groups.flatMap(({ group, target, outdated }) => {
    const unmoved = outdated.filter(({ template, path }) => {
      const node = kubernetes.nodes.of(path);
      return template === target.path && isReady(node) && !cordonAnnotation(node);
    });
    if (!bootOf(target.body.properties).isCustom || unmoved.length === 0) return [];
    return error(
      'version-unused',
      `Nothing makes ${group.name} run ${target.version}: ${listed(unmoved.map(({ name }) => name))} booted another version from the same template.`,
      `Give pool ${group.pool.name} a *.liquid script that uses {{ version }}, or leave the pool out with --pool.`,
    );
  });

/** Only a warning, since the finalizer's controller usually lets go by itself. */
export const checkNodeFinalizers: Check = ({ drains, rights }) => {
  const held = drains.filter(
    ({ node, isPermanent }) =>
      node.metadata.finalizers?.length && (isPermanent || rights.includes('delete nodes')),
  );
  const finalizers = unique(held.flatMap(({ node }) => node.metadata.finalizers ?? []));
  const message = `${listed(held.map(({ node }) => node.metadata.name))} may have to be deleted as a Node, which ${listed(finalizers)} can hold up.`;
  return when(
    held.length > 0,
    warning('node-finalizers', message, 'The run waits up to five minutes for each, and then stops.'),
  );
};
