import { MINUTE } from '../core/duration.ts';
import { unless } from '../core/errors.ts';
import { Pending, waitFor } from '../core/wait.ts';
import type { Member } from '../gce/groups.ts';
import { cordonAnnotation } from '../kube/annotations.ts';
import { isReady } from '../kube/types.ts';
import { nodePending } from '../machine/await-boot.ts';
import type { GroupRoll } from './group.ts';
import type { Roll } from './roll.ts';
import type { NodePlan } from './types.ts';

/** Gives the VMs that `isBusy` picks up to five minutes. What is still so afterwards is for the caller to report. */
async function awaitSettled(
  { session }: Roll,
  groups: GroupRoll[],
  isBusy: (group: GroupRoll, member: Member) => boolean,
): Promise<void> {
  const timeoutMs = Math.min(session.spec.upgrade.bootTimeout, 5 * MINUTE);
  const waiting = waitFor(session, { what: 'VMs to come back', timeoutMs }, () => {
    const busy = groups.filter((group) => group.memberList.members().some((member) => isBusy(group, member)));
    for (const { memberList } of busy) memberList.follow();
    return busy.length > 0 ? new Pending('some did not') : undefined;
  });
  await unless(['timeout'], waiting);
}

/** A node that went down during the roll, as a preempted one does, may come back by itself. */
export const awaitRepairs = (roll: Roll, groups: GroupRoll[], { kubernetes }: NodePlan) =>
  awaitSettled(roll, groups, (group, { name, path }) => {
    const before = kubernetes.nodes.of(path);
    const wasUp = !before || isReady(before) || roll.outcome.replaced.includes(name);
    return wasUp && group.counted.has(name) && !isReady(group.nodeOf(name));
  });

/** For an abort. A VM that the stopped run asked to have recreated can take no pods, however Ready its Node still looks. */
export const awaitRecreations = (roll: Roll, groups: GroupRoll[]) =>
  awaitSettled(roll, groups, (group, { name, action, template, failure }) => {
    if (failure || group.record.failed.includes(name)) return false;
    const node = group.nodeOf(name);
    const cordon = cordonAnnotation(node);
    const isAskedFor = cordon ? cordon.template === template : !node && template === group.record.target;
    return action === 'RECREATING' || (isAskedFor && nodePending(node, cordon?.bootId) !== undefined);
  });
