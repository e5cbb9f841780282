import { error, warning } from '../core/findings.ts';
import { counted, listed } from '../core/words.ts';
import type { Member } from '../gce/groups.ts';
import { cordonMark } from '../kube/marks.ts';
import { isReady } from '../kube/types.ts';
import { isMasterNode } from '../cluster/kubernetes.ts';
import type { Check } from './impact.ts';

export const checkNodeHealth: Check = ({ kind, groups, downElsewhere, cluster: { nodes }, limits }) => {
  const own = groups.flatMap(({ group, record, target, resumed }) => {
    const isOurDoing = ({ template, path }: Member) =>
      cordonMark(nodes.of(path)) !== undefined ||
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
    'Mend them, or raise a limit. If this check is waived, those that are outdated are replaced first.';
  return [
    error('health', `${message} That leaves no room within --max-surge and --max-unavailable.`, remedy),
  ];
};

/** With no Node here, a group may well be another cluster's, whose pods would get no drain. */
export const checkOwnGroups: Check = ({ groups, cluster: { nodes, access } }) =>
  groups.flatMap(({ group: { name, members }, outdated, resumed }) => {
    if (resumed || outdated.length === 0 || members.some(({ path }) => nodes.of(path))) return [];
    const message = `No VM of ${name} is a Node in context "${access.context}", so none could be drained.`;
    return error('foreign-group', message, "If it is not this cluster's, leave it out with --pool.");
  });

export const checkMasterHealth: Check = ({ cluster, spec }) => {
  const down = cluster.nodes.all().filter((node) => isMasterNode(node, spec.name) && !isReady(node));
  if (down.length === 0) return [];
  const names = listed(down.map((node) => node.metadata.name));
  return [
    error(
      'health',
      `The control plane is not well: ${names} is not Ready.`,
      'Mend it before any node is drained.',
    ),
  ];
};
