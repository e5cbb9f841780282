import { byName } from '../core/collections.ts';
import type { Member } from '../gce/groups.ts';
import { cordonAnnotation, isCordonedByOperator } from '../kube/annotations.ts';
import type { NodeIndex } from '../kube/node-index.ts';
import { isReady, kubeletVersion, type Node } from '../kube/types.ts';
import type { Target } from '../machine/draft.ts';
import { runsVersion } from '../release/version.ts';
import type { RemainingWork } from './types.ts';

export function hasVersion(node: Node | undefined, { version }: Target): boolean {
  return version === undefined || runsVersion(kubeletVersion(node), version);
}

/** Progress is read from the cluster, so a first run and a resumed one are the same. */
export function remainingWork(
  members: Member[],
  nodes: NodeIndex,
  target: Target,
  failed: string[],
): RemainingWork {
  const remaining: RemainingWork = { outdated: [], arriving: [] };
  for (const member of members) {
    const need = needOf(member, nodes.of(member.path), target, failed.includes(member.name));
    if (need) remaining[need].push(member);
  }
  // Nodes that are out already cost nothing, so they go first. Then an operator's cordoned ones, to keep their names.
  const turn = ({ path }: Member) => {
    const node = nodes.of(path);
    return cordonAnnotation(node) || !isReady(node) ? 0 : isCordonedByOperator(node) ? 1 : 2;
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
