import { counted } from '../core/words.ts';
import { type EtcdView, isHealthy, type Member } from './view.ts';

// Each question is asked of the cluster that would result. An objection completes "…, but …".

const quorumOf = (voters: number) => Math.floor(voters / 2) + 1;
const votersOf = ({ members }: EtcdView) => members.filter((member) => !member.isLearner);
const without = (members: Member[], { id }: Member) => members.filter((member) => member.id !== id);

/** Against taking a member's VM away for a while. It keeps its vote, so it counts as a voter that is down. */
export function objectionToStopping(view: EtcdView, member: Member): string | undefined {
  const others = without(view.members, member);
  const learner = others.find(({ isLearner }) => isLearner);
  if (learner) return `${learner.name} is a learner, and has no vote yet`;
  // A lone member cannot be replaced without a gap.
  if (others.length === 0) return undefined;
  return shortfall(others, votersOf(view).length, member);
}

export function objectionToRemoving(view: EtcdView, member: Member): string | undefined {
  const remaining = without(votersOf(view), member);
  if (remaining.length === 0) return `${member.name} is the only voting member`;
  return shortfall(remaining, remaining.length, member);
}

function shortfall(others: Member[], voters: number, leaving: Member): string | undefined {
  const healthy = others.filter(isHealthy).length;
  if (healthy >= quorumOf(voters)) return undefined;
  const causes = others
    .filter((member) => !isHealthy(member))
    .map(({ name, trouble }) => `${name} ${trouble}`);
  const count = `${counted(healthy, 'healthy member')} where a quorum takes ${quorumOf(voters)}`;
  return [`without ${leaving.name} etcd would have ${count}`, ...causes].join('; ');
}

/** Who should lead in a member's place. `preferred` are ids of those that will not have to hand it on again. */
export function nextLeader(view: EtcdView, member: Member, preferred: string[] = []): Member | undefined {
  const candidates = without(votersOf(view), member).filter(isHealthy);
  return candidates.find(({ id }) => preferred.includes(id)) ?? candidates[0];
}
