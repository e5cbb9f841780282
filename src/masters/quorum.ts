import { MINUTE } from '../core/duration.ts';
import { Pending, type Wait, waitFor } from '../core/wait.ts';
import { asPending, handOver } from '../etcd/membership.ts';
import { objectionToStopping } from '../etcd/quorum.ts';
import { nameOf } from '../gce/paths.ts';
import { ApiServer } from './api-server.ts';
import { openEtcdsOf } from './etcd-access.ts';
import type { Located } from '../cluster/masters.ts';
import type { MasterSlot } from '../state/masters.ts';
import type { Session } from '../session/session.ts';

export interface Departure {
  slot: MasterSlot;
  masters: Located[];
  /** Masters that will not be replaced again, and so are best placed to lead. */
  finished: MasterSlot[];
}

/** Waits until the cluster can do without this master, and it leads no etcd. Every answer is read afresh. */
export async function awaitDispensable(
  session: Session,
  { slot, masters, finished }: Departure,
): Promise<void> {
  if (masters.length === 1 && session.spec.etcd.endpoints.length === 0) return;
  const memberships = await openEtcdsOf(session, masters, slot.members);
  const others = masters
    .filter(({ path }) => path !== slot.path)
    .map((master) => ({ master, api: new ApiServer(session, master, false) }));
  const successors = finished.flatMap(({ members }) => members.map(({ id }) => id));

  async function askApiServers(): Promise<Pending | undefined> {
    const states = await Promise.all(
      others.map(async ({ master, api }) => ({ name: nameOf(master.path), ...(await api.state()) })),
    );
    const unwell = states.filter(({ trouble }) => trouble);
    // Each uses its own member, so where etcd cannot be asked, they stand for it.
    const isEnough = unwell.length === 0 || (memberships.length > 0 && unwell.length < others.length);
    return isEnough ? undefined : new Pending(`the API server of ${unwell[0]?.name} ${unwell[0]?.trouble}`);
  }

  async function askEtcd(): Promise<Pending | undefined> {
    for (const { etcd, id } of memberships) {
      const view = await etcd.observe();
      const member = view.members.find((candidate) => candidate.id === id);
      if (!member) return new Pending(`${etcd.name} no longer lists its member`);
      const objection = objectionToStopping(view, member);
      if (objection) return new Pending(objection);
      if (member.isLeader && view.members.length > 1)
        return handOver(session, etcd, view, member, successors);
    }
    return undefined;
  }

  const wait: Wait = {
    what: `the cluster to be able to do without ${nameOf(slot.path)}`,
    timeoutMs: Math.min(session.spec.upgrade.bootTimeout, 5 * MINUTE),
    eager: true,
    code: 'quorum',
    remedy: 'Its VM was kept. See `kuberoll etcd members`, fix that, and run the same command again.',
  };
  await waitFor(session, wait, async () => (await askApiServers()) ?? askEtcd().catch(asPending));
}
