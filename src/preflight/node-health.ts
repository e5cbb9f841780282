import { isMasterNode } from '../cluster/kubernetes.ts';
import { error, warning } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import type { Member } from '../gce/groups.ts';
import { cordonAnnotation } from '../kube/annotations.ts';
import { isReady } from '../kube/types.ts';
import type { NodePlan } from '../nodes/types.ts';
import type { Reader } from '../session/session.ts';

export const checkNodeHealth = ({ kind, groups, downElsewhere, kubernetes: { nodes }, limits }: NodePlan) => {
  const own = groups.flatMap(({ group, record, target, resumed }) => {
    const isOurDoing = ({ template, path }: Member) =>
      cordonAnnotation(nodes.of(path)) !== undefined ||
      ((resumed || kind === 'rollback') && template !== record.former) ||
      (resumed && template === target.path);
    return group.members.filter((member) => !isReady(nodes.of(member.path)) && !isOurDoing(member));
  });
  const down = [...own, ...downElsewhere];
  if (down.length === 0 || groups.every(({ outdated }) => outdated.length === 0)) return [];
  const message = `${counted(down.length, 'node is', 'nodes are')} not Ready: ${listed(down.map(({ name }) => name))}.`;
  // A surge VM makes up only for nodes of its own group.
  if (
    down.length < limits.maxSurge + limits.maxUnavailable &&
    downElsewhere.length <= limits.maxUnavailable
  ) {
    return [
      warning(
        'health',
        message,
        'Nodes that are down count against the limits until they are back or replaced.',
      ),
    ];
  }
  const remedy =
    'Fix them, or raise a limit. If this check is waived, those that are outdated are replaced first.';
  return [
    error('health', `${message} That uses up the surge and the unavailability that are allowed.`, remedy),
  ];
};

export const checkMasterNodes = ({ kubernetes }: NodePlan, { spec }: Reader) => {
  const down = kubernetes.nodes.all().filter((node) => isMasterNode(node, spec.name) && !isReady(node));
  if (down.length === 0) return [];
  const names = listed(down.map((node) => node.metadata.name));
  return [
    error(
      'health',
      `The control plane is not healthy: ${names} is not Ready.`,
      'Fix it before any node is drained.',
    ),
  ];
};
