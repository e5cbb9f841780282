import { byName } from '../core/collections.ts';
import type { Member } from '../gce/groups.ts';
import { cordonAnnotation, isCordonedByOperator } from '../kube/annotations.ts';
import type { NodeIndex } from '../kube/node-index.ts';
import { isReady, kubeletVersion, type Node } from '../kube/types.ts';
import type { Target } from '../machine/draft.ts';
import { runsVersion } from '../release/version.ts';
import type { GroupRecord } from '../state/journal.ts';
import type { GroupPlan, RemainingWork } from './types.ts';

export function hasVersion(node: Node | undefined, { version }: Target): boolean {
  return version === undefined || runsVersion(kubeletVersion(node), version);
}

/** Progress is read from the cluster, so a first run and a resumed one are the same. */
export function remainingWork(
  members: Member[],
  nodes: NodeIndex,
  target: Target,
  { failed, forced, former }: Pick<GroupRecord, 'failed' | 'forced' | 'former'>,
  last: string[] = [],
): RemainingWork {
  const remaining: RemainingWork = { outdated: [], arriving: [] };
  for (const member of members) {
    const need = forced?.includes(member.name)
      ? 'outdated'
      : needOf(member, nodes.of(member.path), target, failed.includes(member.name));
    if (need) remaining[need].push(member);
  }
  // Nodes that are out already cost nothing, so they go first. Then those of an attempt that was given up,
  // and an operator's cordoned ones, to keep their names.
  const turn = ({ name, path, template }: Member) => {
    const node = nodes.of(path);
    if (!isReady(node) || cordonAnnotation(node)?.excludedAt) return 0;
    if (last.includes(name)) return 5;
    if (cordonAnnotation(node)) return 1;
    return template !== former && template !== target.path ? 2 : isCordonedByOperator(node) ? 3 : 4;
  };
  remaining.outdated.sort((a, b) => turn(a) - turn(b) || byName(a, b));
  return remaining;
}

function needOf(
  member: Member,
  node: Node | undefined,
  target: Target,
  failed: boolean,
): keyof RemainingWork | undefined {
  if (member.template !== target.path) return 'outdated';
  // The group names the new template as soon as it is asked to. While our cordon is there, nothing is proven.
  if (cordonAnnotation(node)?.template === target.path) return 'outdated';
  if (failed && !isReady(node)) return 'outdated';
  if (!node || member.action !== 'NONE') return 'arriving';
  return hasVersion(node, target) ? undefined : 'outdated';
}

/** Whether an earlier run of this upgrade got past its canary's replacement. */
export const hasReplacedSome = ({ outdated, record }: GroupPlan) => outdated.length < (record.total ?? 0);
