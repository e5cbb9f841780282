import { isDeepStrictEqual } from 'node:util';
import { badRequest } from '../../google/errors.ts';
import { resetVm } from '../power.ts';
import type { Compute, Group, Member } from '../state.ts';
import {
  addMember,
  deleteMember,
  intendedTemplate,
  isLeaving,
  recreateMember,
  refreshMember,
  schedule,
  staying,
} from './members.ts';

const ACTIONS = ['NONE', 'REFRESH', 'RESTART', 'REPLACE'];

export interface Limits {
  minimalAction?: string;
  mostDisruptiveAllowedAction?: string;
}

/** The least that brings a member to `template`. New metadata alone reboots nothing. */
function actionNeeded({ store }: Compute, member: Member, template: string): string {
  if (member.builtFrom === template) return 'NONE';
  const [before, after] = [member.builtFrom, template].map((link) => {
    const { metadata, labels, tags, ...rest } = store.get('instanceTemplates', link)?.properties ?? {};
    return rest;
  });
  return isDeepStrictEqual(before, after) ? 'REFRESH' : 'REPLACE';
}

export function applyUpdates(compute: Compute, group: Group, members: Member[], limits: Limits): void {
  const { minimalAction = 'NONE', mostDisruptiveAllowedAction: most = 'REPLACE' } = limits;
  const steps = members.map((member) => {
    const needed = actionNeeded(compute, member, intendedTemplate(group, member));
    const level = Math.max(ACTIONS.indexOf(needed), ACTIONS.indexOf(minimalAction));
    if (level > ACTIONS.indexOf(most)) {
      throw badRequest(
        `Effective update action for '${member.name}' is ${ACTIONS[level]}, which is more disruptive than ${most}.`,
      );
    }
    return { member, action: ACTIONS[level] };
  });
  for (const { member, action } of steps) {
    if (action === 'NONE') continue;
    member.template = intendedTemplate(group, member);
    if (action === 'REPLACE') recreateMember(compute, group, member, member.template);
    else updateInPlace(compute, group, member, action === 'RESTART');
  }
}

function updateInPlace(compute: Compute, group: Group, member: Member, restart: boolean): void {
  schedule(compute, member, restart ? 'RESTARTING' : 'REFRESHING', async () => {
    refreshMember(compute, group, member);
    const vm = compute.vms.get(member.link);
    if (restart && vm) await resetVm(compute, vm);
  });
}

export const isOutdated = (group: Group, member: Member) =>
  member.template !== intendedTemplate(group, member);

/** Google's own rollout, which a PROACTIVE policy starts. It drains nothing. */
export async function rollOut(compute: Compute, group: Group): Promise<void> {
  if (group.rollingOut) return;
  group.rollingOut = true;
  while (group.manager.updatePolicy.type === 'PROACTIVE') {
    const member = staying(group).find((candidate) => isOutdated(group, candidate));
    if (!member) break;
    if (group.manager.updatePolicy.replacementMethod === 'RECREATE') {
      recreateMember(compute, group, member, intendedTemplate(group, member));
    } else {
      await addMember(compute, group, member.zone).work;
      if (!isLeaving(member)) deleteMember(compute, group, member);
    }
    await member.work;
  }
  group.rollingOut = false;
}
