import { scopeOf } from '../links.ts';
import type { Compute, Group, Member } from '../state.ts';
import { notFound } from '../store.ts';
import type { Autoscaler, GroupManager } from '../types.ts';
import { addMember, deleteMember, isLeaving, staying } from './members.ts';

export function groupOf({ groups }: Compute, { selfLink }: Pick<GroupManager, 'selfLink'>): Group {
  const group = groups.get(selfLink);
  if (!group) throw notFound(selfLink);
  return group;
}

export function autoscalerOf({ store }: Compute, { manager }: Group): Autoscaler | undefined {
  return store.all('autoscalers').find(({ target }) => target === manager.selfLink);
}

export function isAutoscaled(compute: Compute, group: Group): boolean {
  return (autoscalerOf(compute, group)?.autoscalingPolicy.mode ?? 'OFF') !== 'OFF';
}

/** A policy that preserves nothing, which Terraform's provider always sends, makes no group stateful. */
export function isStateful({ manager, members }: Group): boolean {
  const preserved = Object.values(manager.statefulPolicy?.preservedState ?? {});
  return (
    preserved.some((entries) => Object.keys(entries).length > 0) ||
    [...members.values()].some(({ config }) => config)
  );
}

export const redistributes = ({ manager }: Group) =>
  manager.updatePolicy.instanceRedistributionType === 'PROACTIVE';

/** The group's zones with their members, emptiest first. */
function byZone(group: Group): { zone: string; members: Member[] }[] {
  const { distributionPolicy, selfLink } = group.manager;
  const members = staying(group);
  return (distributionPolicy?.zones ?? [{ zone: scopeOf(selfLink) }])
    .map(({ zone }) => ({ zone, members: members.filter((member) => member.zone === zone) }))
    .sort((a, b) => a.members.length - b.members.length);
}

export function emptiestZone(group: Group): string {
  return group.manager.zone ?? byZone(group)[0]?.zone ?? '';
}

export function setTargetSize(group: Group, size: number): void {
  group.manager.targetSize = size;
  group.peak.size = Math.max(group.peak.size, size);
}

export function resize(compute: Compute, group: Group, size: number): void {
  setTargetSize(group, size);
  const now = staying(group).length;
  for (let count = now; count < size; count++) addMember(compute, group, emptiestZone(group));
  for (let count = now; count > size; count--) shed(compute, group);
}

/** The standby pool is listed with the members, and is no part of `targetSize`. */
export function fillStandbyPool(compute: Compute, group: Group): void {
  const { targetStoppedSize, targetSuspendedSize } = group.manager;
  for (const [status, size] of [
    ['TERMINATED', targetStoppedSize],
    ['SUSPENDED', targetSuspendedSize],
  ] as const) {
    const pool = [...group.members.values()].filter(
      (member) => member.standby === status && !isLeaving(member),
    );
    for (let count = pool.length; count < size; count++)
      addMember(compute, group, emptiestZone(group)).standby = status;
    for (const member of pool.slice(size)) deleteMember(compute, group, member);
  }
}

/** The group picks, and knows nothing of drains: one that has no VM yet, else any in the fullest zone. */
function shed(compute: Compute, group: Group): void {
  const { members = [] } = byZone(group).at(-1) ?? {};
  const unbuilt = staying(group).find(({ link }) => !compute.vms.has(link));
  const victim = unbuilt ?? members[Math.floor(compute.random() * members.length)];
  if (victim) deleteMember(compute, group, victim);
}

/** What Google does by itself after a change: evens out a regional group, and keeps an autoscaler's bounds. */
export function rebalance(compute: Compute, group: Group): void {
  const {
    mode = 'OFF',
    minNumReplicas = 1,
    maxNumReplicas = Infinity,
  } = autoscalerOf(compute, group)?.autoscalingPolicy ?? {};
  const { targetSize } = group.manager;
  if (mode !== 'OFF' && targetSize < minNumReplicas) resize(compute, group, minNumReplicas);
  if (mode === 'ON' && targetSize > maxNumReplicas) resize(compute, group, maxNumReplicas);
  while (redistributes(group) && isUneven(group)) {
    shed(compute, group);
    addMember(compute, group, emptiestZone(group));
  }
}

function isUneven(group: Group): boolean {
  const sizes = byZone(group).map(({ members }) => members.length);
  return Math.max(...sizes) - Math.min(...sizes) > 1;
}
