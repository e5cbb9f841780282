import pMap from 'p-map';
import { templateOf } from '../../gce/groups.ts';
import { nameOf } from '../../gce/paths.ts';
import type { InstanceGroupManager } from '../../gce/types.ts';
import { CORDON, cordonMark, isMarked, OUTDATED, SPARE } from '../../kube/marks.ts';
import { deleteNode } from '../../kube/nodes.ts';
import type { GroupRecord } from '../../state/journal.ts';
import { PATCHES_AT_ONCE } from './begin.ts';
import type { GroupRoll } from './group.ts';
import type { Roll } from './roll.ts';
import { passCordonOn, unmark } from './scheduling.ts';
import { pointAt, resumeResizing, setUpdateType } from './settings.ts';

export async function removeMarks(group: GroupRoll, keys = [CORDON, OUTDATED, SPARE]): Promise<void> {
  const { session } = group.roll;
  const tidy = async (vm: string) => {
    const node = group.nodeOf(vm);
    if (node && isMarked(node)) await unmark(session.kube, node.metadata.name, keys);
    const formerUid = group.record.cordoned[vm];
    if (node && formerUid !== undefined) await passCordonOn(session.kube, node.metadata.name, formerUid);
  };
  await pMap(group.roster.members(), ({ name }) => tidy(name), { concurrency: PATCHES_AT_ONCE });
}

/** Nodes with our marks whose VM has left its group: deleted if the VM is gone, and otherwise freed. */
export async function removeStrays({ session, watch, journal }: Roll, groups: GroupRoll[]): Promise<void> {
  const members = new Set(
    groups.flatMap((group) => group.roster.members().map(({ name }) => group.nodeOf(name))),
  );
  const isOurs = (template?: string) =>
    template === '' ||
    groups.some(
      (group) => journal.content.groups[group.path]?.target === template || group.template === template,
    );
  for (const node of watch.nodes.all().filter((candidate) => !members.has(candidate))) {
    const mark = cordonMark(node);
    const leftUs = groups.some((group) =>
      group.counted.has(nameOf(mark?.vm ?? node.metadata.name.replace(/\..*/, ''))),
    );
    if (mark && isOurs(mark.template) && !(await session.compute.find(mark.vm)))
      await deleteNode(session.kube, node);
    else if (leftUs && isMarked(node))
      await unmark(session.kube, node.metadata.name, [CORDON, OUTDATED, SPARE]);
  }
}

/** Gives the group its own settings back, and closes its record. */
export async function close(group: GroupRoll, state: GroupRecord['state']): Promise<void> {
  const { compute, emit } = group.roll.session;
  const { record, path, roster } = group;
  await removeMarks(group);
  await resumeResizing(compute, path, record.restore);
  const runs = (template: string) => roster.members().filter((member) => member.template === template).length;
  // A template that no VM has booted from is unproven, and repairs and autoscaling must not use it.
  if (state === 'aborted' && record.restore.template && runs(group.template) === 0)
    await pointAt(compute, path, record.restore.template);

  let { updateType } = record.restore;
  const manager = updateType && (await compute.get<InstanceGroupManager>(path));
  if (updateType && manager && runs(templateOf(manager)) === roster.members().length) {
    if (manager.updatePolicy?.type !== updateType) await setUpdateType(compute, path, updateType);
    updateType = undefined;
  } else if (updateType) {
    const message = `${group.name} stays OPPORTUNISTIC: its VMs run two templates, so as ${updateType} it would replace them undrained.`;
    emit({
      kind: 'finding',
      finding: {
        severity: 'warning',
        code: 'group-settings',
        message,
        remedy: 'Finishing the upgrade, or a rollback, restores it.',
      },
    });
  }
  Object.assign(record, {
    state,
    restore: { updateType },
    cordoned: {},
    failed: state === 'aborted' ? record.failed : [],
  });
}
