import { SECOND } from '../core/duration.ts';
import { clauseOf, failure, hasCode } from '../core/errors.ts';
import { say } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { Pending, waitFor } from '../core/wait.ts';
import type { Etcd } from './etcd.ts';
import { type Host, membersOn } from './match.ts';
import { nextLeader, objectionToRemoving } from './quorum.ts';
import { type EtcdView, hexId, isHealthy, type Member } from './view.ts';

// Long enough for an election, and for the five seconds in which etcd distrusts a new connection.
const SETTLE = { timeoutMs: 30 * SECOND, intervalMs: SECOND, eager: true };

/** A failure to hear from etcd, as something to wait out. */
export function asPending(error: unknown): Pending {
  if (!hasCode(error, 'etcd-unreachable', 'unreachable', 'etcd-refused', 'no-member')) throw error;
  return new Pending(clauseOf(error).replace(/^No /, 'no '));
}

const find = ({ members }: EtcdView, id: string) => members.find((member) => member.id === id);

/** Has `member`, which leads, hand over. Whether it did is for the next look to tell. */
export async function handOver(
  runtime: Runtime,
  etcd: Etcd,
  view: EtcdView,
  member: Member,
  preferred?: string[],
): Promise<Pending> {
  const successor = nextLeader(view, member, preferred);
  if (!successor) return new Pending(`no member can lead in place of ${member.name}`);
  say(runtime, member.name, `handing ${etcd.name}'s leadership to ${successor.name}`);
  await etcd.gatewayOf(member).handLeadershipTo(successor.id);
  return new Pending(`${member.name} still leads`);
}

export interface Removal {
  id: string;
  clusterId: string;
  /** A master that reboots after its member was removed joins again, under another id. That one goes too. */
  host?: Host;
  /** Runs just before the request that cannot be undone. */
  lastCheck: () => Promise<void>;
}

/** Returns only once another member's list is seen to lack the id. An id that is already gone is done. */
export async function removeMember(runtime: Runtime, etcd: Etcd, removal: Removal): Promise<void> {
  const { id, clusterId, host, lastCheck } = removal;
  const what = `member ${hexId(id)} to leave ${etcd.name}`;
  const remedy = 'The VM was kept. See `kuberoll etcd members`, then run the same command again.';
  let accepted: string | undefined;

  async function advance(): Promise<Pending | undefined> {
    const view = await etcd.observe();
    if (view.clusterId !== clusterId) {
      throw failure(
        'etcd-changed',
        `This is not the ${etcd.name} that the removal began in.`,
        'The VM was kept. Run `kuberoll abort`, then the same command again.',
      );
    }
    const member = find(view, id) ?? (host && membersOn(view, host)[0]);
    if (!member) return view.members.some(isHealthy) ? undefined : new Pending('no member has a quorum');
    if (accepted === member.id) return new Pending('it is still listed, though etcd accepted its removal');
    const objection = objectionToRemoving(view, member);
    if (objection) return new Pending(objection);
    if (member.isLeader) return handOver(runtime, etcd, view, member);
    await lastCheck();
    await etcd.gatewayOf(nextLeader(view, member) ?? member).remove(member.id);
    accepted = member.id;
    return new Pending('it has not been seen to go');
  }

  await waitFor(runtime, { ...SETTLE, what, code: 'member-kept', remedy }, () => advance().catch(asPending));
}
