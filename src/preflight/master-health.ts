import { bootOf } from '../boot/boot.ts';
import { hostOf, located, type Located, type Master } from '../cluster/masters.ts';
import { when } from '../core/collections.ts';
import type { KuberollError } from '../core/errors.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { membersOn, onlyMemberOn } from '../etcd/match.ts';
import { objectionToRemoving, objectionToStopping } from '../etcd/quorum.ts';
import { nameOf } from '../gce/paths.ts';
import { isReady } from '../kube/types.ts';
import type { MasterPlan } from '../masters/assess.ts';
import { forwardsPorts, isEtcdClosed } from '../masters/etcd-access.ts';
import type { SeenEtcd } from '../masters/observe.ts';
import type { RemovalPlan } from '../masters/removal-plan.ts';
import type { Reader } from '../session/session.ts';

const ADD_ONE = 'Bring back a third master with `kuberoll up`, or take one out with `kuberoll remove`.';

/** A run that repairs a failed one must not be refused over the damage. */
function unlessRecovering({ kind, plane }: MasterPlan, findings: Finding[]): Finding[] {
  return kind === 'upgrade' && !plane.open
    ? findings
    : findings.map((finding) => ({ ...finding, severity: 'warning' }));
}

export function checkMasterHealth(plan: MasterPlan): Finding[] {
  const { masters, kubernetes } = plan.plane;
  const findings = masters.flatMap(({ name, path, api }) => {
    const node = kubernetes?.nodes.of(path);
    const trouble = api.trouble
      ? `its API server ${api.trouble}`
      : node && !isReady(node) && 'its Node is not Ready';
    return trouble
      ? error(
          'health',
          `${name} is not healthy: ${trouble}.`,
          'A master that is not healthy is replaced first.',
        )
      : [];
  });
  return unlessRecovering(plan, findings);
}

export async function checkEtcd(plan: MasterPlan, reader: Reader): Promise<Finding[]> {
  const { masters } = plan.plane;
  const { seen, trouble } = await plan.plane.etcds();
  const isElsewhere = reader.spec.etcd.endpoints.length > 0;
  const ofMembers = seen.flatMap((etcd) => [
    ...checkMembers(masters, etcd, isElsewhere),
    ...checkQuorum(plan, etcd),
  ]);
  return unlessRecovering(
    plan,
    trouble ? checkUnseen(masters, trouble, isEtcdClosed(reader, masters)) : ofMembers,
  );
}

function checkUnseen(
  masters: Master[],
  { message, remedy = '' }: KuberollError,
  isClosed: boolean,
): Finding[] {
  const disksAlone = `The backup will be a snapshot of ${masters.length === 1 ? 'the data disk' : 'each data disk'} alone.`;
  const cause = isClosed
    ? 'etcd cannot be asked, since the kubelet of a kube-up master forwards no ports.'
    : message;
  if (masters.length === 1) return [warning('etcd-access', cause, disksAlone)];
  const standIn = "Without etcd's own word, the other masters' API servers must stand for its quorum.";
  const unseen = isClosed
    ? warning('etcd-access', cause, `${standIn} ${disksAlone}`)
    : error('etcd-access', cause, `${remedy} ${standIn}`);
  return masters.length === 2
    ? [unseen, error('quorum', 'Of two masters, neither has a quorum without the other.', ADD_ONE)]
    : [unseen];
}

function checkMembers(masters: Master[], { etcd, view }: SeenEtcd, isElsewhere: boolean): Finding[] {
  return masters.flatMap((master) => {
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
function checkQuorum({ due: [first] }: MasterPlan, { view }: SeenEtcd): Finding[] {
  const [member] = first?.master.instance ? membersOn(view, hostOf(first.master)) : [];
  const objection = member && objectionToStopping(view, member);
  if (!objection) return [];
  const remedy = view.members.length === 2 ? ADD_ONE : 'See `kuberoll etcd members`, and fix that first.';
  return [error('quorum', `${first?.master.name} cannot be replaced now: ${objection}.`, remedy)];
}

export function checkRemoval({ etcds, instance, masters, removal }: RemovalPlan): Finding[] {
  if (!etcds || !instance) return [];
  const hasEventsEtcd = removal.role === 'master' && bootOf(instance).controlPlane?.eventsPod;
  return [
    ...etcds.flatMap((seen) => checkRemaining(seen, located(instance))),
    ...when(
      hasEventsEtcd && !forwardsPorts(masters),
      warning(
        'etcd-access',
        `The second etcd, which holds Events, cannot be reached, so ${instance.name} stays among its members.`,
        'Afterwards, run `etcdctl --endpoints 127.0.0.1:4002 member remove` on another master.',
      ),
    ),
  ];
}

function checkRemaining({ etcd, view }: SeenEtcd, vm: Located): Finding[] {
  const member = onlyMemberOn(view, hostOf(vm));
  const objection = objectionToRemoving(view, member);
  if (objection) {
    const remedy =
      view.members.length === 1
        ? 'To delete the cluster, run `kuberoll down`.'
        : 'Fix or remove the members that are not healthy first.';
    return [
      error(
        'quorum',
        `${nameOf(vm.path)} cannot leave ${etcd.name}: ${objection}.`,
        `The VM was kept. ${remedy}`,
      ),
    ];
  }
  const message = `With the two members that remain, ${etcd.name} stops if either does.`;
  return view.members.length === 3
    ? [warning('quorum', message, 'Add a third again soon. For a master, `kuberoll up` does that.')]
    : [];
}
