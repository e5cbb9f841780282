import type { KuberollError } from '../core/errors.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { membersOn } from '../etcd/match.ts';
import { objectionToStopping } from '../etcd/quorum.ts';
import { isReady } from '../kube/types.ts';
import { hostOf } from '../cluster/masters.ts';
import type { SeenEtcd } from '../masters/observe.ts';
import { type Check, type Facts, unlessMending } from '../masters/checks/facts.ts';

export const checkHealth: Check = (facts) => {
  const { masters, cluster } = facts.survey;
  const findings = masters.flatMap(({ name, path, api }) => {
    const node = cluster?.nodes.of(path);
    const trouble = api.trouble
      ? `its API server ${api.trouble}`
      : node && !isReady(node) && 'its Node is not Ready';
    return trouble
      ? error('health', `${name} is not well: ${trouble}.`, 'A master that is not well is replaced first.')
      : [];
  });
  return unlessMending(facts, findings);
};

export const checkEtcd: Check = (facts) => {
  const { etcds } = facts;
  if (!Array.isArray(etcds)) return unlessMending(facts, checkUnseen(facts, etcds));
  return unlessMending(
    facts,
    etcds.flatMap((seen) => [...checkMembers(facts, seen), ...checkQuorum(facts, seen)]),
  );
};

function checkUnseen({ survey: { masters } }: Facts, { message, remedy = '' }: KuberollError): Finding[] {
  if (masters.length === 1)
    return [warning('etcd-access', message, 'The backup will be a snapshot of the data disk alone.')];
  const unseen = error(
    'etcd-access',
    message,
    `${remedy} Without etcd's own word, the other masters' API servers must stand for its quorum.`,
  );
  return masters.length === 2
    ? [unseen, error('quorum', 'Of two masters, neither has a quorum without the other.', ADD_ONE)]
    : [unseen];
}

const ADD_ONE = 'Bring back a third master with `kuberoll up`, or take one out with `kuberoll remove`.';

function checkMembers({ survey, session }: Facts, { etcd, view }: SeenEtcd): Finding[] {
  const isElsewhere = session.spec.etcd.endpoints.length > 0;
  return survey.masters.flatMap((master) => {
    const { length } = membersOn(view, hostOf(master));
    if (length === 1 || (length === 0 && isElsewhere)) return [];
    const message = `${master.name} holds ${length} members of ${etcd.name}, and should hold one.`;
    return error(
      'etcd-member',
      message,
      'See `kuberoll etcd members`. A master that has none joins again when its VM is reset.',
    );
  });
}

/** Of the first to go. Each of the others is asked when its turn comes. */
function checkQuorum({ due: [first] }: Facts, { view }: SeenEtcd): Finding[] {
  const [member] = first?.master.instance ? membersOn(view, hostOf(first.master)) : [];
  const objection = member && objectionToStopping(view, member);
  if (!objection) return [];
  const remedy = view.members.length === 2 ? ADD_ONE : 'See `kuberoll etcd members`, and mend that first.';
  return [error('quorum', `${first?.master.name} cannot be replaced now: ${objection}.`, remedy)];
}
