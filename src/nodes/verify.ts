import { when } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { listed } from '../core/words.ts';
import { hasRollAnnotation } from '../kube/annotations.ts';
import { isReady } from '../kube/types.ts';
import type { GroupRoll } from './group.ts';
import { remainingWork } from './progress.ts';
import type { Roll } from './roll.ts';
import type { NodePlan } from './types.ts';

/** Reads the groups and the Nodes afresh. */
export async function lookAgain({ watch }: Roll, groups: GroupRoll[]): Promise<void> {
  await Promise.all([
    watch.catchUp(),
    ...groups.flatMap((group) => [group.memberList.refresh(), group.noticeChanges({ now: true })]),
  ]);
}

/** The last thing that a roll does before it says "done". Nodes that are only down make its result partial. */
export async function verify(roll: Roll, groups: GroupRoll[], kind: NodePlan['kind']): Promise<void> {
  const { outcome, watch } = roll;
  await lookAgain(roll, groups);
  const problems = groups.flatMap((group) => {
    const { name, memberList, record, target } = group;
    outcome.down.push(...memberList.names().filter((vm) => !isReady(group.nodeOf(vm))));
    const isClosed = !memberList.names().some((vm) => group.isDeferred(vm));
    const outdated =
      kind === 'abort'
        ? []
        : remainingWork(memberList.members(), watch.nodes, target, { ...record, failed: [] }).outdated;
    const lists = {
      'not from the new template, or not at its version': outdated
        .map((member) => member.name)
        .filter((vm) => !group.isDeferred(vm)),
      'still annotated by this run': memberList
        .names()
        .filter((vm) => isClosed && hasRollAnnotation(group.nodeOf(vm))),
      'being deleted as a Node': memberList
        .names()
        .filter((vm) => group.nodeOf(vm)?.metadata.deletionTimestamp),
    };
    return [
      ...when(isClosed && record.surge, `${name} still has a surge VM`),
      ...Object.entries(lists).flatMap(([state, vms]) =>
        when(vms.length > 0, `${listed(vms)} of ${name} ${vms.length > 1 ? 'are' : 'is'} ${state}`),
      ),
    ];
  });
  if (problems.length === 0) return;
  const remedy =
    'Something else may have changed the group. See `kuberoll status`, and run the same command again.';
  throw failure('not-verified', `The ${kind} did not end as it should: ${problems.join('; ')}.`, remedy);
}
