import { inZone, launch } from '../launch.ts';
import { pathOf, scopeOf } from '../links.ts';
import { asApiError } from '../operations.ts';
import { deleteVm, describeMachine, stopVm } from '../power.ts';
import { storedMetadata } from '../rules.ts';
import { checkNetworkUser } from '../shared-vpc.ts';
import type { Compute, Group, Member } from '../state.ts';
import type { Given, GroupManager, Instance } from '../types.ts';

// What a managed group does to one member. Each action is only scheduled when its function returns.

const RETRY_MS = 200;

export const isLeaving = ({ action }: Member) => action === 'DELETING' || action === 'ABANDONING';

/** Those that `targetSize` counts. */
export const staying = ({ members }: Group) =>
  [...members.values()].filter((member) => !isLeaving(member) && !member.standby);

export function canarySize({ versions, targetSize }: GroupManager): number {
  const { fixed, percent = 0 } = versions.find((version) => version.targetSize)?.targetSize ?? {};
  return fixed ?? Math.ceil((targetSize * percent) / 100);
}

/** The template for a new member: a canary version until that has its share, then the main one. */
export function intendedTemplate(group: Group, except?: Member): string {
  const { versions, instanceTemplate } = group.manager;
  const canary = versions.find((version) => version.targetSize);
  if (!canary) return instanceTemplate;
  const have = staying(group).filter(
    (member) => member !== except && member.template === canary.instanceTemplate,
  );
  return have.length < canarySize(group.manager) ? canary.instanceTemplate : instanceTemplate;
}

/** `work` is given a test of whether it is still the latest thing asked of this member. */
export function schedule(
  compute: Compute,
  member: Member,
  action: string,
  work: (isLatest: () => boolean) => Promise<void>,
): void {
  const turn = ++member.turn;
  const isLatest = () => member.turn === turn;
  member.action = action;
  // A recreate stays unseen for a moment: just after DONE, the old VM still shows as NONE and RUNNING.
  if (action !== 'RECREATING') member.shownAction = action;
  const lag = compute.seeding ? undefined : compute.timers.sleep(compute.settings.lagMs);
  member.work = Promise.all([member.work, lag])
    .then(async () => {
      if (!isLatest()) return;
      member.shownAction = action;
      await work(isLatest);
      if (isLatest()) member.action = member.shownAction = 'NONE';
    })
    .catch(compute.onCrash);
}

export function addMember(compute: Compute, group: Group, zone: string, config?: Member['config']): Member {
  const name = config?.name ?? newName(compute, group);
  const member: Member = {
    name,
    zone,
    config,
    link: `${zone}/instances/${name}`,
    template: intendedTemplate(group),
    action: 'CREATING',
    shownAction: 'CREATING',
    turn: 0,
    work: Promise.resolve(),
  };
  group.members.set(name, member);
  const requestedAt = compute.timers.now();
  schedule(compute, member, 'CREATING', (isLatest) => build(compute, group, member, requestedAt, isLatest));
  return member;
}

function newName({ random }: Compute, { manager, members }: Group): string {
  const letters = '0123456789bcdfghjklmnpqrstvwxz';
  for (;;) {
    const suffix = Array.from({ length: 4 }, () => letters[Math.floor(random() * letters.length)]).join('');
    const name = `${manager.baseInstanceName}-${suffix}`;
    if (!members.has(name)) return name;
  }
}

export function recreateMember(compute: Compute, group: Group, member: Member, template: string): void {
  const requestedAt = compute.timers.now();
  member.template = template;
  schedule(compute, member, 'RECREATING', async (isLatest) => {
    const former = await destroy(compute, member, Object.keys(statefulDisks(group)));
    await build(compute, group, member, requestedAt, isLatest);
    // Nothing documents whether a recreated VM keeps its id and creation time, so both happen.
    const { instanceIds } = compute.settings;
    const keeps = instanceIds === 'mixed' ? compute.random() < 0.5 : instanceIds === 'kept';
    const current = compute.store.get('instances', member.link);
    if (keeps && former && current)
      Object.assign(current, { id: former.id, creationTimestamp: former.creationTimestamp });
  });
}

export function deleteMember(compute: Compute, group: Group, member: Member): void {
  const kept = Object.entries(statefulDisks(group)).filter(
    ([, { autoDelete = 'NEVER' }]) => autoDelete === 'NEVER',
  );
  schedule(compute, member, 'DELETING', async () => {
    await destroy(
      compute,
      member,
      kept.map(([device]) => device),
    );
    group.members.delete(member.name);
  });
}

export function abandonMember(compute: Compute, group: Group, member: Member): void {
  schedule(compute, member, 'ABANDONING', async () => {
    const vm = compute.vms.get(member.link);
    if (vm) vm.onLost = vm.machine.group = undefined;
    group.members.delete(member.name);
  });
}

/** Gives the running VM its template's metadata and labels, and restarts nothing. */
export function refreshMember(compute: Compute, group: Group, member: Member): void {
  const vm = compute.vms.get(member.link);
  if (!vm) return;
  const { metadata, labels } = instanceOf(compute, group, member);
  Object.assign(vm.instance, { metadata: storedMetadata(metadata), labels });
  vm.machine.metadata = describeMachine(compute, vm.instance).metadata;
  member.builtFrom = member.template;
}

const statefulDisks = ({ manager }: Group) => manager.statefulPolicy?.preservedState?.disks ?? {};

async function destroy(compute: Compute, member: Member, kept: string[]): Promise<Instance | undefined> {
  const vm = compute.vms.get(member.link);
  if (!vm) return undefined;
  vm.onLost = undefined;
  await deleteVm(compute, vm, kept);
  member.builtFrom = undefined;
  return vm.instance;
}

/** Tries without end. A failure shows on the member and in `listErrors`, never in an operation. */
async function build(compute: Compute, group: Group, member: Member, since: number, isLatest: () => boolean) {
  for (let requestedAt = since; isLatest(); requestedAt = compute.timers.now()) {
    try {
      const { template } = member;
      const origin = { group: group.manager.name, requestedAt };
      const instance = instanceOf(compute, group, member);
      checkNetworkUser(compute, instance);
      const vm = await launch(compute, member.zone, instance, origin);
      if (member.standby) await stopVm(compute, vm, member.standby);
      else vm.onLost = () => repair(compute, group, member);
      Object.assign(member, { builtFrom: template, lastError: undefined });
      if (group.members.size > group.peak.vms)
        group.peak.vms = Math.max(group.peak.vms, countVms(compute, group));
      return await verify(compute, group, member);
    } catch (error) {
      if (compute.seeding) throw error;
      noteFailure(compute, group, member, error);
      await compute.timers.sleep(RETRY_MS);
    }
  }
}

/** With autohealing, a VM that is up stays VERIFYING until it has passed its health check. */
async function verify({ timers, settings }: Compute, { manager }: Group, member: Member): Promise<void> {
  if (!manager.autoHealingPolicies?.length || isLeaving(member)) return;
  member.shownAction = 'VERIFYING';
  await timers.sleep(4 * settings.lagMs);
}

function countVms({ vms, seeding }: Compute, { members }: Group): number {
  return seeding ? members.size : [...members.values()].filter(({ link }) => vms.has(link)).length;
}

function noteFailure(compute: Compute, group: Group, member: Member, failure: unknown): void {
  const { code, message } = asApiError(compute, failure);
  const error = { code, message: `Instance '${member.name}' creation failed: ${message}` };
  const instanceActionDetails = {
    action: member.action,
    instance: member.link,
    version: { instanceTemplate: member.template },
  };
  member.lastError = error;
  group.errors = [
    { error, instanceActionDetails, timestamp: compute.store.timestamp() },
    ...group.errors.slice(0, 99),
  ];
}

/** A member lost outside the group's API comes back as it was, not as the group now is, unless its template is gone. */
function repair(compute: Compute, group: Group, member: Member): void {
  const { forceUpdateOnRepair, defaultActionOnFailure } = group.manager.instanceLifecyclePolicy;
  if (member.action !== 'NONE' || defaultActionOnFailure === 'DO_NOTHING') return;
  const updates = forceUpdateOnRepair === 'YES' || !compute.store.get('instanceTemplates', member.template);
  const template = updates ? intendedTemplate(group, member) : member.template;
  recreateMember(compute, group, member, template);
}

function instanceOf({ store, project }: Compute, group: Group, member: Member): Given<Instance> {
  const { manager } = group;
  const { properties: template } = store.need('instanceTemplates', member.template);
  const selections = Object.values(manager.instanceFlexibilityPolicy?.instanceSelections ?? {});
  const [preferred] = selections.sort((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
  const properties = inZone(
    { ...template, machineType: preferred?.machineTypes?.[0] ?? template.machineType },
    member.zone,
  );
  const overrides = manager.allInstancesConfig?.properties;
  const byNumber = (link: string) => pathOf(link).replace(/^projects\/[^/]+/, `projects/${project.number}`);
  const metadata = {
    ...Object.fromEntries(properties.metadata?.items?.map(({ key = '', value = '' }) => [key, value]) ?? []),
    ...overrides?.metadata,
    ...member.config?.preservedState?.metadata,
    'instance-template': byNumber(member.template),
    'created-by': byNumber(manager.selfLink),
  };
  const disks = properties.disks?.map((disk, index) => {
    const source = `${scopeOf(member.link)}/disks/${member.name}${index === 0 ? '' : `-${index}`}`;
    const isKept = (disk.deviceName ?? '') in statefulDisks(group) && store.get('disks', source);
    return isKept ? { ...disk, source, initializeParams: undefined } : disk;
  });
  return {
    ...properties,
    name: member.name,
    disks,
    labels: overrides?.labels ? { ...properties.labels, ...overrides.labels } : properties.labels,
    metadata: { items: Object.entries(metadata).map(([key, value]) => ({ key, value })) },
  };
}
