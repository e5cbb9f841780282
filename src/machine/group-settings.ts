import type { Group } from '../cluster/groups.ts';
import { warn } from '../core/report.ts';
import type { Compute } from '../gce/compute.ts';
import { listStaying, setAutoscalerMode, setTemplate, templateOf, zonesOf } from '../gce/groups.ts';
import { locate, nameOf } from '../gce/paths.ts';
import type { Autoscaler, InstanceGroupManager } from '../gce/types.ts';
import type { Session } from '../session/session.ts';
import type { GroupRecord } from '../state/journal.ts';

// A group's own automation knows nothing of draining, so a roll suspends it. Each function here
// looks before it acts, and the journal has the old values before any is changed.

type Restore = GroupRecord['restore'];

/** The settings that a roll may change, as they are now. What an earlier run recorded is older, and wins. */
export function settingsToRestore(
  { manager, autoscaler }: Pick<Group, 'manager' | 'autoscaler'>,
  target: string,
  surges: boolean,
  earlier: Restore,
): Restore {
  const mode = autoscaler && (autoscaler.autoscalingPolicy?.mode ?? 'ON');
  return {
    ...(templateOf(manager) !== target && { template: templateOf(manager) }),
    ...(manager.updatePolicy?.type === 'PROACTIVE' && { updateType: 'PROACTIVE' }),
    ...(surges &&
      manager.region &&
      manager.updatePolicy?.instanceRedistributionType !== 'NONE' && { redistribution: 'PROACTIVE' }),
    ...(surges && mode && mode !== 'OFF' && { autoscalerMode: mode }),
    ...earlier,
  };
}

export async function pointAt(compute: Compute, group: string, template: string): Promise<void> {
  const manager = await compute.get<InstanceGroupManager>(group);
  // First, and on its own: a PROACTIVE group would answer the new template by replacing every VM undrained.
  if (manager.updatePolicy?.type !== 'OPPORTUNISTIC' && manager.updatePolicy?.type)
    await setUpdateType(compute, group, 'OPPORTUNISTIC');
  if (templateOf(manager) !== template) await setTemplate(compute, manager, template);
}

/** For a template from which no VM has joined: repairs and autoscaling must not use it. */
export async function pointBack(compute: Compute, group: string, { template }: Restore): Promise<void> {
  if (template && template !== templateOf(await compute.get(group))) await pointAt(compute, group, template);
}

/** Redistribution would delete a VM to even out the zones, and an autoscaler forbids a resize. */
export function suspendResizing(
  compute: Compute,
  group: string,
  { redistribution, autoscalerMode }: Restore,
): Promise<void> {
  return setResizing(compute, group, redistribution && 'NONE', autoscalerMode && 'OFF');
}

/** False if redistribution has to stay off, because with it the group would at once delete a VM undrained. */
export async function resumeResizing(
  compute: Compute,
  group: string,
  { redistribution, autoscalerMode }: Restore,
): Promise<boolean> {
  const isSafe = !redistribution || (await hasEvenZones(compute, group));
  await setResizing(compute, group, isSafe ? redistribution : undefined, autoscalerMode);
  return isSafe;
}

async function hasEvenZones(compute: Compute, group: string): Promise<boolean> {
  const [manager, staying] = await Promise.all([
    compute.get<InstanceGroupManager>(group),
    listStaying(compute, group),
  ]);
  const sizes = zonesOf(manager).map(
    (zone) => staying.filter(({ path }) => locate(path).zone === zone).length,
  );
  return Math.max(...sizes) - Math.min(...sizes) <= 1;
}

async function setResizing(
  compute: Compute,
  group: string,
  redistribution?: string,
  mode?: string,
): Promise<void> {
  if (!redistribution && !mode) return;
  const { updatePolicy, status } = await compute.get<InstanceGroupManager>(group);
  const autoscaler =
    mode && status?.autoscaler ? await compute.find<Autoscaler>(status.autoscaler) : undefined;
  const setMode = async () => {
    if (!mode || !autoscaler || mode === (autoscaler.autoscalingPolicy?.mode ?? 'ON')) return;
    await setAutoscalerMode(compute, autoscaler.selfLink, mode);
  };
  // Redistribution may be off only in a group that is not autoscaled.
  if (mode === 'OFF') await setMode();
  if (redistribution && redistribution !== (updatePolicy?.instanceRedistributionType ?? 'PROACTIVE')) {
    await compute.patch(group, { updatePolicy: { instanceRedistributionType: redistribution } });
  }
  if (mode !== 'OFF') await setMode();
}

export function setUpdateType(compute: Compute, group: string, type: string): Promise<void> {
  return compute.patch(group, { updatePolicy: { type } });
}

/** The same, with a warning where redistribution has to stay off. The answer is what is still to be restored. */
export async function restoreResizing(
  session: Session,
  group: string,
  restore: Restore,
): Promise<string | undefined> {
  if (await resumeResizing(session.compute, group, restore)) return undefined;
  const name = nameOf(group);
  const command = `gcloud compute instance-groups managed update ${name} --instance-redistribution-type=proactive`;
  const message = `${name} has uneven zones, so its redistribution stays off: it would delete a VM undrained.`;
  warn(session, 'group-settings', message, `When that is acceptable, run \`${command}\`.`);
  return restore.redistribution;
}
