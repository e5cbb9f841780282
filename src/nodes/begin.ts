import pMap from 'p-map';
import { bootOf } from '../boot/boot.ts';
import { stemOf } from '../cluster/groups.ts';
import { unique, when } from '../core/collections.ts';
import { MINUTE } from '../core/duration.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { templateOf } from '../gce/groups.ts';
import { nameOf } from '../gce/paths.ts';
import type { InstanceGroupManager } from '../gce/types.ts';
import { CORDON, cordonAnnotation, hasRollAnnotation, OUTDATED } from '../kube/annotations.ts';
import { removeAnnotations, taintOutdated } from '../machine/cordon.ts';
import { settingsToRestore } from '../machine/group-settings.ts';
import { ensureTemplate } from '../machine/template.ts';
import type { Session } from '../session/session.ts';
import type { GroupRoll } from './group.ts';
import { remainingWork } from './progress.ts';
import type { GroupPlan, NodePlan } from './types.ts';
import { orderQueue } from './retirement.ts';

export const PATCHES_AT_ONCE = 16;
const CLOCK_SKEW = MINUTE;

/** The journal first, then the templates: nothing is made that no record names. */
export async function recordAndMakeTemplates(session: Session, plan: NodePlan): Promise<void> {
  const { groups, journal } = plan;
  for (const groupPlan of groups) {
    const { group, target, record } = groupPlan;
    const surges = record.surge !== undefined || maySurge(plan, groupPlan);
    record.restore = settingsToRestore(group, target.path, surges, record.restore);
    journal.content.groups[group.path] = record;
    if (plan.managesTemplates)
      for (const path of ownedTemplates(session, groupPlan))
        journal.content.templates[path] = group.pool.name;
  }
  await journal.save(session.store);
  if (plan.kind === 'abort') return;
  for (const target of unique(groups.map((group) => group.target))) {
    if (plan.managesTemplates) await bootOf(target.body.properties).updateMirror?.(session);
    const { name, properties } = await ensureTemplate(session, target);
    await bootOf(properties).allowJoining?.(session, name);
  }
}

function maySurge({ stages }: NodePlan, plan: GroupPlan): boolean {
  const { maxSurge = 0 } = stages.find(({ groups }) => groups.includes(plan))?.limits ?? {};
  return plan.record.strategy === 'blue-green' || (maxSurge > 0 && !plan.noSurge);
}

/** The templates of this roll that are ours to delete one day. An adopted group's first is its owner's. */
function ownedTemplates({ spec }: Session, { group, target, record }: GroupPlan): string[] {
  const isOurs = !group.pool.group && nameOf(record.former).startsWith(stemOf(spec, group));
  return [...when(isOurs, record.former), ...when(templateOf(group.manager) !== target.path, target.path)];
}

/** A resize or a deletion of an earlier run may still be under way. Until it is listed, it cannot be counted. */
export async function awaitSteadySize(group: GroupRoll): Promise<void> {
  const { session } = group.roll;
  if (!group.plan.resumed) return group.memberList.refresh();
  const wait = { what: `${group.name} to reach its size`, timeoutMs: session.spec.upgrade.bootTimeout };
  await waitFor(session, wait, async () => {
    const [{ targetSize = 0 }] = await Promise.all([
      session.compute.get<InstanceGroupManager>(group.path),
      group.memberList.refresh(),
    ]);
    return group.memberList.listed === targetSize
      ? undefined
      : new Pending(`it lists ${group.memberList.listed} VMs, not ${targetSize}`);
  });
}

/** Fills the group's queue from what the cluster shows now, and says whether there is anything in it. */
export async function fillQueue(group: GroupRoll): Promise<boolean> {
  const { memberList, roll, record, target } = group;
  const members = memberList.members().filter(({ name }) => !group.isDeferred(name));
  const { outdated, arriving } = remainingWork(members, roll.watch.nodes, target, record, group.plan.last);
  group.postponed.length = 0;
  group.queue.splice(0, Infinity, ...outdated.map(({ name }) => name));
  group.arriving.push(...arriving.map(({ name }) => name).filter((vm) => !group.arriving.includes(vm)));
  orderQueue(group);
  const waiting = new Set(group.waiting());
  for (const { name } of members) group.counted.add(name);
  if (group.isProven()) roll.proven.add(group.template);

  const annotation = async (vm: string) => {
    const node = group.nodeOf(vm);
    if (!node || (waiting.has(vm) && cordonAnnotation(node))) return;
    if (waiting.has(vm)) await taintOutdated(roll.session.kube, node.metadata.name, record);
    // Left by a run that was going somewhere else.
    else if (hasRollAnnotation(node))
      await removeAnnotations(roll.session.kube, node.metadata.name, [CORDON, OUTDATED]);
  };
  await pMap(members, ({ name }) => annotation(name), { concurrency: PATCHES_AT_ONCE });
  return group.queue.length + group.arriving.length > 0;
}

/** A run may have died between a new Node's joining and its hook, which leaves no annotation. Only the newest can be such. */
export function requeueForHook(group: GroupRoll): void {
  const { session, limits } = group.roll;
  if (!session.spec.upgrade.hooks.postReady) return;
  const born = (vm: string) => Date.parse(group.nodeOf(vm)?.metadata.creationTimestamp ?? '');
  const joined = group.memberList
    .names()
    .filter((vm) => group.hasJoined(vm) && !hasRollAnnotation(group.nodeOf(vm)));
  const newest = joined
    .filter((vm) => born(vm) >= Date.parse(group.record.startedAt) - CLOCK_SKEW)
    .sort((a, b) => born(b) - born(a));
  group.arriving.push(...newest.slice(0, limits.maxSurge + limits.maxUnavailable));
}
