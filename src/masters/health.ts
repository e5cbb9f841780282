import { SECOND } from '../core/duration.ts';
import { failure, hasCode, KuberollError, messageOf } from '../core/errors.ts';
import { Pending, type Wait, waitFor } from '../core/wait.ts';
import { asPending } from '../etcd/membership.ts';
import { hexId } from '../etcd/view.ts';
import { nameOf } from '../gce/paths.ts';
import { cordonMark } from '../kube/marks.ts';
import { NODES } from '../kube/nodes.ts';
import { bootId, isReady, kubeletVersion, type Node } from '../kube/types.ts';
import { ApiServer } from './api-server.ts';
import { openEtcdsOf } from './etcd-access.ts';
import { bootOf, type Located } from '../cluster/masters.ts';
import type { Seat } from '../state/masters.ts';
import type { Session } from '../session/session.ts';
import { runsVersion } from '../release/version.ts';
import { BootLog, UNHEALTHY } from '../machine/await-boot.ts';

type Probe = () => Promise<Pending | undefined>;

export interface Arrival {
  seat: Seat;
  /** All of them, this one included. */
  masters: Located[];
  version?: string;
  mayBeOldBoot?: boolean;
}

/** Waits until the VM has booted, its API server answers at `version`, its member has caught up, and its Node is back. */
export async function awaitHealthy(session: Session, arrival: Arrival): Promise<void> {
  const { seat, masters, version } = arrival;
  const master = masters.find(({ path }) => path === seat.path) as Located;
  const log = new BootLog(session, seat.path);
  const api = new ApiServer(session, master, masters.length === 1);
  const booted = async () => {
    const outcome = bootOf(master.vm) === 'kubeadm' ? await log.outcome() : undefined;
    return outcome instanceof Pending ? outcome : undefined;
  };
  const members = (await openEtcdsOf(session, masters, seat.members)).map(
    (member) => () => isCaughtUp(member),
  );
  // The script is asked twice, since its first line may come after the first look.
  const probes = [
    booted,
    () => answers(api, version),
    booted,
    ...members,
    () => isNodeBack(session, arrival),
  ];
  await awaitBoot(session, log, seat.path, probes);
}

export async function awaitBoot(
  session: Session,
  log: BootLog,
  path: string,
  probes: Probe[],
): Promise<void> {
  const timeoutMs = session.spec.upgrade.bootTimeout;
  const wait: Wait = {
    what: `${nameOf(path)} to come up`,
    timeoutMs,
    intervalMs: 2 * SECOND,
    eager: true,
    code: UNHEALTHY,
  };
  try {
    await waitFor(session, wait, async () => {
      for (const probe of [() => log.running(), ...probes]) {
        const pending = await probe();
        if (pending) return pending;
      }
      return undefined;
    });
  } catch (error) {
    throw error instanceof KuberollError && hasCode(error, UNHEALTHY) ? await log.explain(error) : error;
  }
}

export async function answers(api: ApiServer, wanted?: string): Promise<Pending | undefined> {
  const { version, trouble } = await api.state();
  if (trouble) return new Pending(`its API server ${trouble}`);
  return wanted && !runsVersion(version, wanted) ? new Pending(`its API server runs ${version}`) : undefined;
}

async function isCaughtUp({ etcd, clusterId, id }: Awaited<ReturnType<typeof openEtcdsOf>>[number]) {
  const view = await etcd.observe().catch((error: unknown) => {
    if (hasCode(error, 'etcd-split')) throw failure(UNHEALTHY, messageOf(error));
    return asPending(error);
  });
  if (view instanceof Pending) return view;
  if (view.clusterId !== clusterId)
    throw failure(UNHEALTHY, `The new VM runs another ${etcd.name} cluster than the old one did.`);
  const member = view.members.find((candidate) => candidate.id === id);
  if (!member) return new Pending(`${etcd.name} no longer lists its member ${hexId(id)}`);
  const trouble = member.isLearner ? 'is still a learner' : member.trouble;
  return trouble ? new Pending(`its member of ${etcd.name} ${trouble}`) : undefined;
}

/** One try: a balancer may still be sending requests to a master that is away. */
export function peek<T>({ kube }: Session, path: string): Promise<T | Pending> {
  return kube.once<T>('GET', path, undefined, 10 * SECOND).catch((error: unknown) => {
    if (!(error instanceof KuberollError)) throw error;
    return new Pending(error.message.replace(/\.$/, ''));
  });
}

/** The name comes back, so the old Node can still look Ready: only a new boot proves anything. */
async function isNodeBack(
  session: Session,
  { seat: { node: name }, version, mayBeOldBoot }: Arrival,
): Promise<Pending | undefined> {
  const node = name === undefined ? undefined : await peek<Node>(session, `${NODES}/${name}`);
  if (!node || node instanceof Pending) return node;
  const isNewBoot = mayBeOldBoot || !bootId(node) || bootId(node) !== cordonMark(node)?.bootId;
  if (!isNewBoot || (version && !runsVersion(kubeletVersion(node), version)))
    return new Pending('its kubelet has not reported');
  return isReady(node) ? undefined : new Pending('its Node is not Ready');
}
