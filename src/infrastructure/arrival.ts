import { bootOf } from '../boot/boot.ts';
import { APPLIED_CONFIG_MAP } from '../boot/layout.ts';
import type { BootRecord } from '../boot/new-cluster.ts';
import { observe } from '../cluster/cluster.ts';
import { awaitComponents, installComponents } from '../components/install.ts';
import { uniqueBy } from '../core/collections.ts';
import { MINUTE, SECOND } from '../core/duration.ts';
import { clauseOf, failure, hasCode, KuberollError } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { Pending } from '../core/wait.ts';
import { counted, listed } from '../core/words.ts';
import { nameOf } from '../gce/paths.ts';
import type { TemplateBody } from '../gce/types.ts';
import { isUninitialised, listNodes } from '../kube/nodes.ts';
import { isReady } from '../kube/types.ts';
import { awaitBoot, type BootWait } from '../machine/await-boot.ts';
import { connectionTo, revise, type Session } from '../session/session.ts';
import { type Built, machinesOf } from './build.ts';
import { Fleet, type Machines } from './fleet.ts';
import { ensureKubeconfig, type KubeconfigResult } from './kubeconfig.ts';

/** What was seen of a cluster that works. */
export interface Arrival {
  kubeconfig: KubeconfigResult;
  masters: string[];
  nodes: string[];
  notReady: string[];
}

export interface Timeouts {
  /** How many nodes may stay not Ready. The result is then `partial`. */
  allowedNotReady?: number;
  /** Default: the boot timeout. */
  apiTimeoutMs?: number;
}

// A new balancer takes a minute or two. After that, the way to the API is closed, not slow.
const API_GRACE = 5 * MINUTE;
const STRAGGLER_GRACE = 30 * SECOND;

const REACH_REMEDY =
  'Check `network.apiSourceRanges`, and that this machine can reach that address: a private cluster needs a VPN or `network.proxyUrl`. Then run the same command again.';

/** Returns once the API answers through the user's own kubeconfig, and every machine has booted and is Ready. */
export async function awaitCluster(base: Session, built: Built, timeouts: Timeouts): Promise<Arrival> {
  const kubeconfig = await ensureKubeconfig(base, bootOf(built.master.properties).record as BootRecord);

  const session = revise(base, { connection: connectionTo(base, kubeconfig.context) });
  return { kubeconfig, ...(await awaitFleet(session, machinesOf(built), timeouts)) };
}

/** The same through the session's own connection. The VMs in `ignored`, which are paths, are not waited for. */
export async function awaitFleet(
  session: Session,
  machines: Machines,
  { allowedNotReady = 0, apiTimeoutMs = session.spec.upgrade.bootTimeout }: Timeouts,
  ignored: string[] = [],
): Promise<Omit<Arrival, 'kubeconfig'>> {
  const fleet = new Fleet(session, machines, allowedNotReady, new Set(ignored));
  await awaitApi(session, fleet, (await session.kube.access()).server, apiTimeoutMs);
  await allowJoining(session, machines.templates);
  await installComponents(session, machines.components ?? []);
  await awaitMachines(session, fleet);
  await awaitComponents(session, machines.components ?? []);
  const { masters, nodes, late } = fleet;
  return { masters: masters.map(nameOf), nodes: nodes.map(nameOf), notReady: late.map(nameOf) };
}

/** Waits for the nodes of the spec's own pools that are not Ready, but for `leaving`. The answer is those that stayed so. */
export async function awaitServing(
  session: Session,
  timeouts: Timeouts,
  leaving: string[] = [],
): Promise<string[]> {
  const cluster = observe(session);
  const groups = (await cluster.existingGroups()).filter(
    ({ isUnlisted, pool }) => !isUnlisted && !pool.group,
  );
  const { nodes } = await cluster.kubernetes();
  const ready = groups
    .flatMap(({ members }) => members.map(({ path }) => path))
    .filter((vm) => isReady(nodes.of(vm)) && !isUninitialised(nodes.of(vm)));
  const machines = {
    masters: (await cluster.masters()).map(({ path }) => path),
    groups: groups.map(({ path }) => path),
    templates: uniqueBy(
      groups.map(({ template }) => template),
      ({ name }) => name,
    ),
  };
  return (await awaitFleet(session, machines, timeouts, [...ready, ...leaving])).notReady;
}

export async function allowJoining(session: Session, templates: TemplateBody[]): Promise<void> {
  await Promise.all(
    templates.map(async ({ name, properties }) => bootOf(properties).allowJoining?.(session, name)),
  );
}

/** At the deadline, the console of a late machine is the best clue. */
const watching = (fleet: Fleet) => ({
  intervalMs: 5 * SECOND,
  eager: true,
  suspect: () => fleet.late[0],
  remedy: 'Run the same command again to wait longer.',
});

async function awaitApi(session: Session, fleet: Fleet, server: string, timeoutMs: number): Promise<void> {
  const { kube, clock } = session;
  const deadline = clock.now() + timeoutMs;
  let bootedAt: number | undefined;
  const wait: BootWait = { ...watching(fleet), code: 'api-timeout', what: `the API at ${server}`, timeoutMs };
  await awaitBoot(session, wait, async () => {
    const silence = await kube.probe('/readyz').then(() => undefined, asSilence);
    if (!silence) return;
    await fleet.refresh();
    if (!fleet.isMasterLate()) bootedAt ??= clock.now();
    const isDue = bootedAt !== undefined && clock.now() >= Math.min(bootedAt + API_GRACE, deadline);
    if (!isDue) return new Pending(`it did not answer. ${silence}`);
    const message = `The masters have booted, but ${server} does not answer. ${silence}.`;
    throw failure('api-timeout', message, REACH_REMEDY);
  });
  say(session, server, 'the API answers');
}

/** While it starts, an API server can refuse anything. Only a kubeconfig that cannot be read is final. */
function asSilence(error: unknown): string {
  if (!(error instanceof KuberollError) || hasCode(error, 'bad-kubeconfig', 'no-kubeconfig')) throw error;
  return clauseOf(error);
}

function awaitMachines(session: Session, fleet: Fleet): Promise<void> {
  const { kube, clock, emit } = session;
  const wait: BootWait = { ...watching(fleet), code: 'boot-timeout', what: 'every machine to be Ready' };
  let enoughSince: number | undefined;
  return awaitBoot(session, wait, async () => {
    const nodes = await listNodes(kube);
    await fleet.refresh(nodes);
    const { done, total } = fleet.count();
    const active = fleet.late.map(nameOf);
    emit({ kind: 'progress', done, total, active });
    enoughSince = fleet.isEnough() ? (enoughSince ?? clock.now()) : undefined;
    if (done < total && clock.now() - (enoughSince ?? Infinity) < STRAGGLER_GRACE) {
      const cause = fleet.late.some((vm) => isUninitialised(nodes.of(vm)))
        ? ', which no cloud controller has initialised'
        : '';
      const others = active.length > 0 ? `not ${listed(active)}` : 'the groups have not made the others';
      return new Pending(`${done} of ${counted(total, 'machine')} got there, and ${others}${cause}`);
    }
    return (await kube.find(APPLIED_CONFIG_MAP))
      ? undefined
      : new Pending('the masters have not yet applied the add-ons');
  });
}
