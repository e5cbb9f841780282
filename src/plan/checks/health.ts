import { counted, listed } from '../../core/words.ts';
import { cordonMark } from '../../kube/marks.ts';
import { isReady } from '../../kube/types.ts';
import { isMasterNode } from '../observe/cluster.ts';
import { type Check, error, warning } from './facts.ts';

export const checkNodeHealth: Check = ({ kind, groups, cluster: { nodes }, limits }) => {
  const down = groups.flatMap(({ group, record, resumed }) => {
    const isOurDoing = (template: string, path: string) =>
      cordonMark(nodes.of(path)) !== undefined ||
      ((resumed || kind === 'rollback') && template !== record.former);
    return group.members.filter(
      ({ template, path }) => !isReady(nodes.of(path)) && !isOurDoing(template, path),
    );
  });
  if (down.length === 0 || groups.every(({ outdated }) => outdated.length === 0)) return [];
  const window = limits.maxSurge + limits.maxUnavailable;
  const message = `${counted(down.length, 'node is', 'nodes are')} not Ready: ${listed(down.map(({ name }) => name))}.`;
  if (down.length < window)
    return [
      warning(
        'health',
        message,
        'Nodes that are down count against the limits until they are back or replaced.',
      ),
    ];
  return [
    error(
      'health',
      `${message} That uses up the ${window} that --max-surge and --max-unavailable allow.`,
      'Mend them, or raise a limit. If this check is waived, they are replaced first.',
    ),
  ];
};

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
