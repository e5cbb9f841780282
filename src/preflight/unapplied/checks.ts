import { bootOf } from '../../boot/boot.ts';
import type { Group } from '../../cluster/groups.ts';
import { when } from '../../core/collections.ts';
import { type Finding, warning } from '../../core/findings.ts';
import { counted, listed } from '../../core/words.ts';
import { locate } from '../../gce/paths.ts';
import { type Check, findEach } from '../impact.ts';
import { checkMasterDisks } from '../up/fixed.ts';
import { findLeft } from './left.ts';
import { idleComponents, idleNetwork, overridden, withNoEffect } from './no-effect.ts';
import { observeRoles, type Running } from './running.ts';

// No key of a cluster file is ignored in silence. `up` and `upgrade` name what they leave for `apply`, and all
// three name what has no effect on these machines at all.

const COMMANDS: Record<string, 'up' | 'upgrade' | 'apply'> = {
  up: 'up',
  'kube-up.sh': 'up',
  upgrade: 'upgrade',
  'upgrade.sh': 'upgrade',
  apply: 'apply',
};

export const checkUnapplied: Check = async (_, cluster) => {
  const command = COMMANDS[cluster.command];
  if (!command || (!cluster.spec.file && command !== 'up')) return [];
  const roles = await observeRoles(cluster);
  const isOwn = ({ subject, live }: Running) => bootOf(live).record !== undefined && !subject.pool?.group;
  const left = command === 'apply' ? [] : await findLeft(cluster, command, roles.filter(isOwn));
  const idle = await findEach(roles, (role) => withNoEffect(cluster, role, isOwn(role)));
  const message = `\`${command}\` leaves these as they are, though ${cluster.spec.file ?? 'the spec'} asks for something else: ${listed(left, 20)}.`;
  return [
    ...(await checkMasterDisks(cluster)),
    ...when(left.length > 0, warning('not-applied', message, 'Run `kuberoll apply`.')),
    ...idle,
    ...(command === 'apply' ? await overridden(cluster) : []),
    ...idleNetwork(cluster, roles),
    ...idleComponents(cluster, roles),
  ];
};

export const unlistedPool = ({ name, path, members }: Group): Finding =>
  warning(
    'unlisted-pool',
    `${name} in ${locate(path).zone}, with ${counted(members.length, 'node')}, is this cluster's, but belongs to none of its pools. It keeps running, and is not upgraded.`,
    'Put its pool back in the cluster file, or delete it with `kuberoll apply --prune`.',
  );

/** `apply` tells of these where it decides what to prune. */
export const checkUnlisted: Check = async (_, { command, existingGroups }) =>
  COMMANDS[command] && command !== 'apply'
    ? (await existingGroups()).filter(({ isUnlisted }) => isUnlisted).map(unlistedPool)
    : [];
