import { unique } from '../../../core/collections.ts';
import { ApiError, badRequest, invalid, required } from '../../google/errors.ts';
import { nameOf, pathOf, scopeOf } from '../links.ts';
import { checkFingerprint, checkName, notReady } from '../rules.ts';
import type { Collection, Compute, Group, Member, Request } from '../state.ts';
import { alreadyExists } from '../store.ts';
import type { Given, GroupManager } from '../types.ts';
import {
  abandonMember,
  addMember,
  deleteMember,
  intendedTemplate,
  isLeaving,
  recreateMember,
  staying,
} from './members.ts';
import { checkGroup, newManager, patched } from './settings.ts';
import {
  emptiestZone,
  fillStandbyPool,
  groupOf,
  isAutoscaled,
  rebalance,
  resize,
  setTargetSize,
} from './sizing.ts';
import { applyUpdates, type Limits, rollOut } from './updates.ts';
import { listConfigs, listErrors, listMembers, viewManager } from './views.ts';

// Each of these operations is DONE once its change is scheduled, before any VM is touched.

interface Selection {
  instances?: string[];
  skipInstancesOnValidationError?: boolean;
}

function checkSize(size: number, { region }: Pick<GroupManager, 'region'>, field: string): void {
  const most = region ? 2000 : 1000;
  if (size < 0 || size > most) throw invalid(field, size, `Must be between 0 and ${most}.`);
}

function insert({ compute, scope, body }: Request<Given<GroupManager>>): void {
  const { store } = compute;
  if (body.targetSize === undefined) throw required('resource.targetSize');
  const settings = newManager(compute, scope, body);
  checkSize(body.targetSize, { region: settings.distributionPolicy && scope }, 'resource.targetSize');
  const selfLink = `${scope}/instanceGroupManagers/${body.name}`;
  const draft = { ...settings, selfLink, kind: '', id: '', creationTimestamp: '' };
  const group: Group = {
    manager: draft,
    members: new Map(),
    errors: [],
    rollingOut: false,
    peak: { size: 0, vms: 0 },
  };
  checkGroup(compute, group);
  const { network, subnetwork } =
    store.need('instanceTemplates', draft.instanceTemplate).properties.networkInterfaces?.[0] ?? {};
  store.add('instanceGroups', scope, { name: body.name, network, subnetwork });
  group.manager = store.add('instanceGroupManagers', scope, settings);
  compute.groups.set(selfLink, group);
  resize(compute, group, body.targetSize);
  fillStandbyPool(compute, group);
}

async function remove(compute: Compute, manager: GroupManager): Promise<void> {
  const group = groupOf(compute, manager);
  manager.updatePolicy.type = 'OPPORTUNISTIC';
  resize(compute, group, 0);
  manager.targetStoppedSize = manager.targetSuspendedSize = 0;
  fillStandbyPool(compute, group);
  await Promise.all([...group.members.values()].map(({ work }) => work));
  compute.store.remove('instanceGroups', manager.instanceGroup);
  compute.store.remove('instanceGroupManagers', manager.selfLink);
  compute.groups.delete(manager.selfLink);
}

function patch({ compute, body }: Request<Partial<GroupManager>>, manager: GroupManager): void {
  const group = groupOf(compute, manager);
  if (body.fingerprint) checkFingerprint(body.fingerprint, manager.fingerprint);
  const next = patched(compute, manager, body);
  const { targetSize = manager.targetSize } = body;
  checkGroup(compute, { ...group, manager: next });
  if (targetSize !== manager.targetSize) checkResize(compute, group, targetSize);
  for (const key of Object.keys(manager)) Reflect.deleteProperty(manager, key);
  Object.assign(manager, next);
  if (targetSize !== manager.targetSize) resize(compute, group, targetSize);
  fillStandbyPool(compute, group);
  rebalance(compute, group);
  rollOut(compute, group).catch(compute.onCrash);
}

function setTemplate(request: Request<{ instanceTemplate?: string }>, manager: GroupManager): void {
  const { instanceTemplate } = request.body;
  if (!instanceTemplate) throw required('resource.instanceTemplate');
  patch({ ...request, body: { versions: [{ instanceTemplate }] } }, manager);
}

function checkResize(compute: Compute, group: Group, size: number): void {
  checkSize(size, group.manager, 'size');
  if (!isAutoscaled(compute, group)) return;
  throw new ApiError(
    412,
    'conditionNotMet',
    'Resizing of autoscaled managed instance groups is not allowed.',
  );
}

function select({ compute, body, warnings }: Request<Selection>, group: Group): Member[] {
  const { instances = [], skipInstancesOnValidationError: skips } = body;
  if (instances.length === 0) throw required('resource.instances');
  if (instances.length > 1000)
    throw invalid('resource.instances', '', 'At most 1000 instances can be named.');
  return unique(instances).flatMap((reference, index) => {
    const field = `resource.instances[${index}]`;
    const link = compute.store.link('instances', reference, field);
    const named = group.members.get(nameOf(link));
    const member = named?.link === link ? named : undefined;
    if (member && !isLeaving(member)) return member;
    const message = member
      ? `Instance '${pathOf(link)}' is already being deleted or abandoned.`
      : `Instance '${pathOf(link)}' is not a member of '${pathOf(group.manager.selfLink)}'.`;
    if (!skips) throw invalid(field, reference, message);
    warnings.push({ code: 'NOT_CRITICAL_ERROR', message, data: [{ key: 'instance', value: link }] });
    return [];
  });
}

function recreate(request: Request<Selection>, manager: GroupManager): void {
  const group = groupOf(request.compute, manager);
  for (const member of select(request, group)) {
    recreateMember(request.compute, group, member, intendedTemplate(group, member));
  }
}

function shrinkBy(leave: typeof deleteMember) {
  return (request: Request<Selection>, manager: GroupManager): void => {
    const { compute } = request;
    const group = groupOf(compute, manager);
    const members = select(request, group);
    for (const member of members) leave(compute, group, member);
    const count = (standby?: string) => members.filter((member) => member.standby === standby).length;
    setTargetSize(group, manager.targetSize - count(undefined));
    manager.targetStoppedSize -= count('TERMINATED');
    manager.targetSuspendedSize -= count('SUSPENDED');
    rebalance(compute, group);
  };
}

function createNamed(
  { compute, body }: Request<{ instances?: NonNullable<Member['config']>[] }>,
  manager: GroupManager,
) {
  const group = groupOf(compute, manager);
  const { instances: configs = [] } = body;
  if (configs.length === 0) throw required('resource.instances');
  checkGroup(compute, group, true);
  checkSize(manager.targetSize + configs.length, manager, 'resource.instances');
  for (const [index, { name }] of configs.entries()) {
    checkName(name, `resource.instances[${index}].name`);
    const link = group.members.get(name)?.link ?? `${scopeOf(manager.selfLink)}/instances/${name}`;
    if (group.members.has(name) || compute.vms.has(link)) throw alreadyExists(link);
  }
  setTargetSize(group, manager.targetSize + configs.length);
  for (const config of configs) addMember(compute, group, emptiestZone(group), config);
}

function update(
  request: Request<Selection & Limits & { allInstances?: boolean }>,
  manager: GroupManager,
): void {
  const { compute, body } = request;
  const group = groupOf(compute, manager);
  if (body.allInstances && body.instances)
    throw badRequest("Only one of 'instances' and 'allInstances' can be set.");
  applyUpdates(compute, group, body.allInstances ? staying(group) : select(request, group), body);
}

function deleteConfigs({ compute, body }: Request<{ names?: string[] }>, manager: GroupManager): void {
  for (const name of body.names ?? []) delete groupOf(compute, manager).members.get(name)?.config;
}

export const instanceGroupManagers = {
  view: viewManager,
  insert,
  remove(compute, manager) {
    const { members } = groupOf(compute, manager);
    if (manager.targetSize === 0 && [...members.values()].some(isLeaving)) throw notReady(manager.selfLink);
    return remove(compute, manager);
  },
  uses: (manager, compute) => [
    ...manager.versions.map(({ instanceTemplate }) => instanceTemplate),
    // A VM that is already built does not hold its template: Terraform's `create_before_destroy` relies on that.
    ...[...groupOf(compute, manager).members.values()]
      .filter(({ action }) => action !== 'NONE')
      .map(({ template }) => template),
    ...(manager.autoHealingPolicies?.map(({ healthCheck }) => healthCheck) ?? []),
    ...(manager.targetPools ?? []),
    manager.instanceGroup,
  ],
  reads: { ListManagedInstances: listMembers, ListErrors: listErrors, ListPerInstanceConfigs: listConfigs },
  changes: {
    AbandonInstances: shrinkBy(abandonMember),
    ApplyUpdatesToInstances: update,
    CreateInstances: createNamed,
    DeleteInstances: shrinkBy(deleteMember),
    DeletePerInstanceConfigs: deleteConfigs,
    Patch: patch,
    RecreateInstances: recreate,
    Resize({ compute, query }, manager) {
      checkResize(compute, groupOf(compute, manager), Number(query.get('size')));
      resize(compute, groupOf(compute, manager), Number(query.get('size')));
    },
    SetInstanceTemplate: setTemplate,
  },
} satisfies Collection<GroupManager>;
