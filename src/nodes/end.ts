import pMap from 'p-map';
import { warn } from '../core/report.ts';
import { templateOf } from '../gce/groups.ts';
import { nameOf } from '../gce/paths.ts';
import type { InstanceGroupManager } from '../gce/types.ts';
import { cordonAnnotation, hasRollAnnotation, ROLL_ANNOTATIONS } from '../kube/annotations.ts';
import { vmNameOf } from '../kube/node-index.ts';
import { passCordonOn, removeAnnotations } from '../machine/cordon.ts';
import { deleteNode } from '../machine/destroy.ts';
import { pointBack, restoreResizing, setUpdateType } from '../machine/group-settings.ts';
import { deleteTemplates } from '../machine/template.ts';
import type { Session } from '../session/session.ts';
import type { GroupRecord } from '../state/journal.ts';
import { PATCHES_AT_ONCE } from './begin.ts';
import type { GroupRoll } from './group.ts';
import type { Roll } from './roll.ts';
import type { NodePlan } from './types.ts';

export async function cleanNodes(group: GroupRoll, keys = ROLL_ANNOTATIONS): Promise<void> {
  const { session } = group.roll;
  const clean = async (vm: string) => {
    const node = group.nodeOf(vm);
    if (node && hasRollAnnotation(node)) await removeAnnotations(session.kube, node.metadata.name, keys);
    const formerUid = group.record.cordoned[vm];
    if (node && formerUid !== undefined) await passCordonOn(session.kube, node.metadata.name, formerUid);
  };
  await pMap(group.memberList.members(), ({ name }) => clean(name), { concurrency: PATCHES_AT_ONCE });
}

/** Nodes with our annotations whose VM has left its group: deleted if the VM is gone, and otherwise freed. */
export async function removeStrays({ session, watch, journal }: Roll, groups: GroupRoll[]): Promise<void> {
  const members = new Set(
    groups.flatMap((group) => group.memberList.members().map(({ name }) => group.nodeOf(name))),
  );
  const isOurs = (template?: string) =>
    template === '' ||
    groups.some(
      (group) => journal.content.groups[group.path]?.target === template || group.template === template,
    );
  for (const node of watch.nodes.all().filter((candidate) => !members.has(candidate))) {
    const annotation = cordonAnnotation(node);
    const leftUs = groups.some((group) =>
      group.counted.has(annotation ? nameOf(annotation.vm) : vmNameOf(node)),
    );
    if (annotation && isOurs(annotation.template) && !(await session.compute.find(annotation.vm)))
      await deleteNode(session, node);
    else if (leftUs && hasRollAnnotation(node))
      await removeAnnotations(session.kube, node.metadata.name, ROLL_ANNOTATIONS);
  }
}

/** Gives the group its own settings back, and closes its record. One that would do harm is left for a later run to restore. */
export async function close(group: GroupRoll, state: GroupRecord['state']): Promise<void> {
  const { compute } = group.roll.session;
  const { record, path } = group;
  await cleanNodes(group);
  if (state === 'aborted' && !group.isProven()) await pointBack(compute, path, record.restore);
  record.restore = {
    updateType: await restoreUpdateType(group),
    redistribution: await restoreResizing(group.roll.session, path, record.restore),
  };
  Object.assign(record, {
    state,
    forced: undefined,
    cordoned: {},
    failed: state === 'aborted' ? record.failed : [],
  });
}

function membersOn({ memberList }: GroupRoll, template: string): number {
  return memberList.members().filter((member) => member.template === template).length;
}

async function restoreUpdateType(group: GroupRoll): Promise<string | undefined> {
  const { compute } = group.roll.session;
  const { updateType } = group.record.restore;
  if (!updateType) return undefined;
  const manager = await compute.get<InstanceGroupManager>(group.path);
  if (membersOn(group, templateOf(manager)) < group.memberList.members().length) {
    const harm = `its VMs run two templates, so as ${updateType} it would replace them undrained`;
    warn(
      group.roll.session,
      'group-settings',
      `${group.name} stays OPPORTUNISTIC: ${harm}.`,
      'Finishing the upgrade, or a rollback, restores it.',
    );
    return updateType;
  }
  if (manager.updatePolicy?.type !== updateType) await setUpdateType(compute, group.path, updateType);
  return undefined;
}

/** Deletes what earlier upgrades left for a rollback that can no longer be asked for. */
export function deleteSpentTemplates(
  session: Session,
  { journal: { content }, groups }: NodePlan,
): Promise<void> {
  const kept = Object.values(content.groups).flatMap(({ former, target }) => [former, target]);
  const spent = Object.keys(content.templates).filter(
    (path) => !kept.includes(path) && groups.some(({ group }) => group.pool.name === content.templates[path]),
  );
  return deleteTemplates(
    session,
    async () => spent,
    (path) => delete content.templates[path],
  );
}
