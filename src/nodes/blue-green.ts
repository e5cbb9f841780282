import pMap from 'p-map';
import { sum } from '../core/collections.ts';
import { CORDON } from '../kube/annotations.ts';
import { annotateSurge, cordon, removeAnnotations } from '../machine/cordon.ts';
import { isOverdue } from '../machine/max-duration.ts';
import { cleanUp } from '../session/session.ts';
import { PATCHES_AT_ONCE } from './begin.ts';

import { dispatch } from './dispatch.ts';
import type { GroupRoll } from './group.ts';
import type { Roll } from './roll.ts';
import { soak } from './soak.ts';
import { type Move, nextJoin, waitsForFirstBoot } from './window.ts';

/**
 * Boots a whole new set, then cordons and drains the old one. What is left is an ordinary roll with
 * a surge VM for each old node, which deletes them. False if the run is to pause before that.
 */
export async function shiftToNewSet(roll: Roll, groups: GroupRoll[]): Promise<boolean> {
  const { session, limits, proven } = roll;
  const pauses = groups.some(({ allowance }) => allowance !== Infinity);
  await dispatch(roll, groups, () => (isOverdue(session) ? nextJoin(groups) : nextBoot(groups, proven)));
  if (isOverdue(session)) return false;

  const window = limits.maxSurge + limits.maxUnavailable;
  const nextDrain = (): Move<GroupRoll> | undefined => {
    const group = groups.find(({ queue, awaitsCanary }) => queue.length > 0 && !awaitsCanary);
    const isFull = sum(groups, ({ busy }) => busy) >= window;
    return group && !isFull && !isOverdue(session)
      ? { kind: 'drain', group, vm: group.queue[0] ?? '' }
      : undefined;
  };
  const old = groups.flatMap((group) => group.waiting().map((vm) => ({ group, vm })));
  const forEachOld = (act: (group: GroupRoll, vm: string, node: string) => Promise<unknown>) =>
    pMap(
      old,
      async ({ group, vm }) => {
        const node = group.nodeOf(vm)?.metadata.name;
        if (node) await act(group, vm, node);
      },
      { concurrency: PATCHES_AT_ONCE },
    );
  try {
    await forEachOld(async ({ memberList, record }, vm, node) => {
      // The cluster autoscaler would take an empty node away, and the way back with it.
      await annotateSurge(session.kube, node, record);
      await cordon(session.kube, node, { vm: memberList.get(vm)?.path ?? vm, template: '' });
    });
    await dispatch(roll, groups, nextDrain);
    if (groups.some((group) => group.waiting().length > 0)) return false;
    await roll.health?.awaitNoDamage(session);
    await soak(groups, 'all');
  } catch (error) {
    await cleanUp(session, ({ kube }) =>
      forEachOld((_group, _vm, node) => removeAnnotations(kube, node, [CORDON])).then(() => undefined),
    );
    throw error;
  }
  return !pauses && !isOverdue(session);
}

function nextBoot(groups: GroupRoll[], proven: Set<string>): Move<GroupRoll> | undefined {
  // A node that an operator has cordoned is replaced in place, which keeps its cordon.
  const lacking = (group: GroupRoll) =>
    group.waiting().filter((vm) => !group.isKept(vm)).length - group.surgeVms;
  const group = groups.find(
    (one) => !one.growing && !waitsForFirstBoot(one, groups, proven) && lacking(one) > 0,
  );
  const count = group && proven.has(group.template) ? lacking(group) : 1;
  return nextJoin(groups) ?? (group && { kind: 'surge', group, count });
}
