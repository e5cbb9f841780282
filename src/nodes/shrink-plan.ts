import type { Cluster } from '../cluster/cluster.ts';
import type { Group } from '../cluster/groups.ts';
import { byName } from '../core/collections.ts';
import { listMembers, type Member, templateOf } from '../gce/groups.ts';
import { cordonAnnotation } from '../kube/annotations.ts';
import { isBare, isFinished, losesData, type PodSummary } from '../kube/pods.ts';
import { isReady, type Node } from '../kube/types.ts';
import { NO_SCALE_DOWN } from '../machine/cordon.ts';
import type { Journal } from '../state/journal.ts';
import { isTiedToDisk, type Workloads } from '../workloads/workloads.ts';
import type { Settings } from './types.ts';

/** A group that is to lose VMs. */
export interface Shrink {
  group: Group;
  /** Without the surge VMs of a stopped roll. */
  from: number;
  to: number;
  /** The group itself goes too. */
  isDeleted: boolean;
}

export interface Leaver {
  group: Group;
  member: Member;
  node?: Node;
  /** What its group is to be left with. */
  size: number;
  /** The cluster's `upgrade` settings, under its pool's own. */
  settings: Settings;
}

export interface ShrinkPlan {
  shrinks: Shrink[];
  /** In order. */
  leaving: Leaver[];
  /** Nodes whose VM a stopped run has already had deleted. */
  strays: Node[];
  /** The templates of groups that a stopped run has deleted. */
  spent: string[];
  journal: Journal;
}

/** Chooses the VMs that go. */
export async function planShrink(cluster: Cluster, shrinks: Shrink[]): Promise<ShrinkPlan> {
  const [groups, { nodes }, journal] = await Promise.all([
    cluster.existingGroups(),
    cluster.kubernetes(),
    cluster.journal(),
  ]);
  const workloads = shrinks.length > 0 ? await cluster.workloads() : undefined;
  const leaving = shrinks.flatMap(({ group, from, to, isDeleted }) => {
    const settings = { ...cluster.spec.upgrade, ...group.pool.upgrade };
    const all = group.members.map((member) => ({
      group,
      member,
      node: nodes.of(member.path),
      size: to,
      settings,
    }));
    return workloads ? leastDisruptiveFirst(all, workloads).slice(0, isDeleted ? undefined : from - to) : [];
  });
  const members = new Set(groups.flatMap((group) => group.members.map(({ path }) => path)));
  const unclaimed = nodes.all().filter((node) => {
    const { vm = '', template } = cordonAnnotation(node) ?? {};
    return template === '' && !members.has(vm);
  });
  const areGoing = await Promise.all(unclaimed.map((node) => isGoing(cluster, groups, node)));
  return {
    shrinks,
    leaving,
    strays: unclaimed.filter((_, index) => areGoing[index]),
    spent: spentTemplates(journal, groups),
    journal,
  };
}

/** A VM that somebody took out of its group is no longer ours, and its Node stays. */
async function isGoing({ compute }: Cluster, groups: Group[], node: Node): Promise<boolean> {
  const vm = cordonAnnotation(node)?.vm ?? '';
  if (!(await compute.find(vm))) return true;
  const listings = await Promise.all(groups.map(({ path }) => listMembers(compute, path)));
  return listings.flat().some(({ path, action }) => path === vm && action === 'DELETING');
}

/** The templates that are ours to delete, and that neither a group nor a rollback needs. */
export function spentTemplates({ content }: Journal, groups: Group[]): string[] {
  const needed = [
    ...Object.values(content.groups).flatMap(({ former, target }) => [former, target]),
    ...groups.flatMap(({ manager, members }) => [
      templateOf(manager),
      ...members.map(({ template }) => template),
    ]),
  ];
  return Object.keys(content.templates).filter((path) => !needed.includes(path));
}

/**
 * First what a stopped run began, then nodes that take no pods anyway. Last come those with a pod that would be
 * lost or that asks to stay. Among equals, the one with the fewest pods to evict goes first.
 */
export function leastDisruptiveFirst<T extends Pick<Leaver, 'member' | 'node'>>(
  candidates: T[],
  workloads: Workloads,
): T[] {
  const isLost = (pod: PodSummary) => isBare(pod) || losesData(pod) || isTiedToDisk(pod, workloads);
  const costs = ({ node }: T): number[] => {
    const all = (node && workloads.podsOn.get(node.metadata.name)) ?? [];
    const pods = all.filter((pod) => !pod.stays && !isFinished(pod));
    return [
      cordonAnnotation(node)?.template !== '',
      pods.some(isLost),
      pods.some((pod) => pod.doNotEvict) || node?.metadata.annotations?.[NO_SCALE_DOWN] === 'true',
      isReady(node),
      !node?.spec?.unschedulable,
      pods.length,
    ].map(Number);
  };
  const ranked = candidates.map((candidate) => ({ candidate, costs: costs(candidate) }));
  ranked.sort(
    (a, b) =>
      a.costs.map((cost, index) => cost - (b.costs[index] ?? 0)).find(Boolean) ??
      byName(a.candidate.member, b.candidate.member),
  );
  return ranked.map(({ candidate }) => candidate);
}
