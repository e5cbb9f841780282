import { unlessEmpty } from '../../google/api.ts';
import { pageOf } from '../paging.ts';
import type { Compute, Group, Member, Request } from '../state.ts';
import type { GroupManager } from '../types.ts';
import { canarySize } from './members.ts';
import { autoscalerOf, groupOf, isStateful } from './sizing.ts';
import { isOutdated } from './updates.ts';

const COUNTED = [
  'none',
  'creating',
  'creatingWithoutRetries',
  'recreating',
  'deleting',
  'abandoning',
  'restarting',
  'refreshing',
  'verifying',
  'starting',
  'stopping',
  'suspending',
  'resuming',
];

/** The main version gets whatever a canary leaves of the group's size. */
function withCalculatedSizes(manager: GroupManager): object[] {
  const canary = canarySize(manager);
  return manager.versions.map(({ targetSize, ...version }) => ({
    ...version,
    targetSize: { ...targetSize, calculated: targetSize ? canary : Math.max(0, manager.targetSize - canary) },
  }));
}

export function viewManager(compute: Compute, manager: GroupManager): object {
  const group = groupOf(compute, manager);
  const members = [...group.members.values()];
  const count = (action: string) =>
    members.filter(({ shownAction }) => shownAction === action.toUpperCase()).length;
  return {
    ...manager,
    // Terraform's provider always sends this, and would see drift in every group that gave an empty one back.
    resourcePolicies: manager.resourcePolicies?.workloadPolicy ? manager.resourcePolicies : undefined,
    versions: withCalculatedSizes(manager),
    currentActions: Object.fromEntries(COUNTED.map((action) => [action, count(action)])),
    status: {
      isStable: count('none') === members.length && !group.rollingOut,
      allInstancesConfig: { effective: true },
      versionTarget: { isReached: !members.some((member) => isOutdated(group, member)) },
      stateful: { hasStatefulConfig: isStateful(group), perInstanceConfigs: { allEffective: true } },
      autoscaler: autoscalerOf(compute, group)?.selfLink,
    },
  };
}

function viewMember({ store }: Compute, { manager }: Group, member: Member) {
  const instance = store.get('instances', member.link);
  const { name } =
    manager.versions.find(({ instanceTemplate }) => instanceTemplate === member.template) ?? {};
  return {
    name: member.name,
    instance: member.link,
    id: instance?.id,
    instanceStatus: instance?.status,
    currentAction: member.shownAction,
    version: { name, instanceTemplate: member.template },
    lastAttempt: member.lastError && { errors: { errors: [member.lastError] } },
    preservedStateFromConfig: member.config?.preservedState,
  };
}

export function listMembers({ compute, query }: Request, manager: GroupManager): object {
  const group = groupOf(compute, manager);
  const all = [...group.members.values()].map((member) => viewMember(compute, group, member));
  if (manager.listManagedInstancesResults === 'PAGELESS') return { managedInstances: unlessEmpty(all) };
  const { items, nextPageToken } = pageOf(all, query, ({ name }) => name);
  return { managedInstances: unlessEmpty(items), nextPageToken };
}

export function listConfigs({ compute, query }: Request, manager: GroupManager): object {
  const members = [...groupOf(compute, manager).members.values()];
  const configs = members.flatMap(({ config }) => (config ? { ...config, status: 'EFFECTIVE' } : []));
  const { items, nextPageToken } = pageOf(configs, query, ({ name }) => name);
  return { items: unlessEmpty(items), nextPageToken };
}

export function listErrors({ compute }: Request, manager: GroupManager): object {
  return { items: unlessEmpty(groupOf(compute, manager).errors) };
}
