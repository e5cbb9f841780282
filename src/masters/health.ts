import { bootOf } from '../boot/boot.ts';
import type { Located } from '../cluster/masters.ts';
import { SECOND } from '../core/duration.ts';
import { failure, hasCode, messageOf } from '../core/errors.ts';
import { Pending } from '../core/wait.ts';
import { asPending } from '../etcd/membership.ts';
import { hexId } from '../etcd/view.ts';
import { nameOf } from '../gce/paths.ts';
import type { Instance } from '../gce/types.ts';
import { cordonAnnotation } from '../kube/annotations.ts';
import { NODES, peek } from '../kube/nodes.ts';
import { kubeletVersion, type Node } from '../kube/types.ts';
import { awaitBoot, BootLog, nodePending } from '../machine/await-boot.ts';
import { runsVersion } from '../release/version.ts';
import type { Reader } from '../session/session.ts';
import type { MasterSlot } from '../state/masters.ts';
import { ApiServer } from './api-server.ts';
import { openEtcdsOf, type OpenMembership } from './etcd-access.ts';

export interface Arrival {
  slot: MasterSlot;
  /** All of them, this one included. */
  masters: Located[];
  version?: string;
  /** The boot that was replaced. Default: the one that our cordon names. */
  oldBoot?: string;
  mayBeOldBoot?: boolean;
}

/** The code of every error that says a new VM will not become a working master. */
export const UNHEALTHY = 'master-unhealthy';

/** Waits until the VM has booted, its API server answers at `version`, its member has caught up, and its Node is back. */
export async function awaitHealthy(reader: Reader, arrival: Arrival): Promise<void> {
  const { slot, masters, version } = arrival;
  const master = masters.find(({ path }) => path === slot.path) as Located;
  const log = new BootLog(reader, slot.path, bootOf(master.vm));
  const api = new ApiServer(reader, master, masters.length === 1);
  const members = await openEtcdsOf(reader, masters, slot.members);
  await awaitMaster(reader, slot.path, [
    () => log.pending(UNHEALTHY),
    () => answers(api, version),
    // The script is asked twice, since its first line may come after the first look.
    () => log.pending(UNHEALTHY),
    ...members.map((member) => () => isCaughtUp(member)),
    () => isNodeBack(reader, arrival),
  ]);
}

/** Waits until the VM runs, and no probe has anything left to wait for. */
export function awaitMaster(
  reader: Reader,
  path: string,
  probes: (() => Promise<Pending | undefined>)[],
): Promise<void> {
  const wait = {
    what: `${nameOf(path)} to come up`,
    intervalMs: 2 * SECOND,
    eager: true,
    code: UNHEALTHY,
    suspect: () => path,
  } as const;
  return awaitBoot(reader, wait, async () => {
    const status = (await reader.compute.find<Instance>(path))?.status ?? 'gone';
    let pending = status === 'RUNNING' ? undefined : new Pending(`its VM is ${status}`);
    for (const probe of probes) pending ??= await probe();
    return pending;
  });
}

export async function answers(api: ApiServer, wanted?: string): Promise<Pending | undefined> {
  const { version, trouble } = await api.state();
  if (trouble) return new Pending(`its API server ${trouble}`);
  return wanted && !runsVersion(version, wanted) ? new Pending(`its API server runs ${version}`) : undefined;
}

async function isCaughtUp({ etcd, clusterId, id }: OpenMembership) {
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

async function isNodeBack(
  { kube }: Reader,
  { slot, version, oldBoot, mayBeOldBoot }: Arrival,
): Promise<Pending | undefined> {
  const node = slot.node === undefined ? undefined : await peek<Node>(kube, `${NODES}/${slot.node}`);
  if (!node || node instanceof Pending) return node;
  if (version && !runsVersion(kubeletVersion(node), version))
    return new Pending('its kubelet has not reported');
  return nodePending(node, mayBeOldBoot ? undefined : (oldBoot ?? cordonAnnotation(node)?.bootId));
}
