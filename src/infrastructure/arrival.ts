import { APPLIED_CONFIG_MAP } from '../boot/kubeadm/layout.ts';
import { MINUTE, SECOND } from '../core/duration.ts';
import { failure, hasCode, KuberollError } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { Pending, type Wait, waitFor } from '../core/wait.ts';
import { counted, listed } from '../core/words.ts';
import { nameOf } from '../gce/paths.ts';
import { Connection } from '../kube/connection.ts';
import { accessFrom, loadKubeconfig } from '../kube/kubeconfig.ts';
import { NodeIndex } from '../kube/node-index.ts';
import { NODES, slimNode } from '../kube/nodes.ts';
import { revise, type Session } from '../session/session.ts';
import { ensureKubeconfig, type KubeconfigResult } from '../commands/kubeconfig.ts';
import { ensureJoinToken } from '../nodes/templates.ts';
import type { Built } from './build.ts';
import { Fleet } from './fleet.ts';

/** What was seen of a cluster that works. */
export interface Arrival {
  kubeconfig: KubeconfigResult;
  masters: string[];
  nodes: string[];
  notReady: string[];
}

export interface Patience {
  /** How many nodes may stay not Ready. The result is then `partial`. */
  allowedNotReady?: number;
  /** Default: the boot timeout. */
  apiTimeoutMs?: number;
}

const APPLIED = `/api/v1/namespaces/${APPLIED_CONFIG_MAP.namespace}/configmaps/${APPLIED_CONFIG_MAP.name}`;

// A new balancer takes a minute or two. After that, the way to the API is closed, not slow.
const API_GRACE = 5 * MINUTE;
const STRAGGLER_GRACE = 30 * SECOND;

const REACH_REMEDY =
  'Check `network.apiSourceRanges`, and that this machine can reach that address: a private cluster needs a VPN or `network.proxyUrl`. Then run the same command again.';

/** Returns once the API answers through the user's own kubeconfig, and every machine has booted and is Ready. */
export async function awaitCluster(base: Session, built: Built, patience: Patience): Promise<Arrival> {
  const { allowedNotReady = 0, apiTimeoutMs = base.spec.upgrade.bootTimeout } = patience;
  const kubeconfig = await ensureKubeconfig(base, built.record);
  const load = async () => accessFrom(await loadKubeconfig(base, kubeconfig.context));
  const session = revise(base, { connection: new Connection(base.env, load) });
  const fleet = new Fleet(session, built, allowedNotReady);

  await awaitApi(session, fleet, kubeconfig.server, apiTimeoutMs);
  await Promise.all(built.nodeTemplates.map((template) => ensureJoinToken(session, template)));
  await awaitMachines(session, fleet);
  const { masters, nodes, late } = fleet;
  return { kubeconfig, masters: masters.map(nameOf), nodes: nodes.map(nameOf), notReady: late.map(nameOf) };
}

async function awaitApi(session: Session, fleet: Fleet, server: string, timeoutMs: number): Promise<void> {
  const { kube, clock } = session;
  let bootedAt: number | undefined;
  await watch(session, fleet, { code: 'api-timeout', what: `the API at ${server}`, timeoutMs }, async () => {
    const silence = await kube.once('GET', '/readyz', undefined, 5 * SECOND).then(() => undefined, asSilence);
    if (!silence) return;
    await fleet.survey();
    if (!fleet.isMasterLate()) bootedAt ??= clock.now();
    if (clock.now() - (bootedAt ?? Infinity) < API_GRACE) return new Pending(`it did not answer. ${silence}`);
    const message = `The masters have booted, but ${server} does not answer. ${silence}.`;
    throw failure('api-timeout', message, REACH_REMEDY);
  });
  say(session, server, 'the API answers');
}

/** While it starts, an API server can refuse anything. Only a kubeconfig that cannot be read is final. */
function asSilence(error: unknown): string {
  if (!(error instanceof KuberollError) || hasCode(error, 'bad-kubeconfig', 'no-kubeconfig')) throw error;
  return error.message.replace(/\.$/, '');
}

function awaitMachines(session: Session, fleet: Fleet): Promise<void> {
  const { kube, clock, spec, emit } = session;
  const wait: Wait = {
    code: 'boot-timeout',
    what: 'every machine to be Ready',
    timeoutMs: spec.upgrade.bootTimeout,
  };
  let enoughSince: number | undefined;
  return watch(session, fleet, wait, async () => {
    await fleet.survey(new NodeIndex((await kube.scan(NODES, slimNode)).items));
    const { done, total } = fleet.count();
    const active = fleet.late.map(nameOf);
    emit({ kind: 'progress', done, total, active });
    enoughSince = fleet.isEnough() ? (enoughSince ?? clock.now()) : undefined;
    if (done < total && clock.now() - (enoughSince ?? Infinity) < STRAGGLER_GRACE) {
      const others = active.length > 0 ? `not ${listed(active)}` : 'the groups have not made the others';
      return new Pending(`${done} of ${counted(total, 'machine')} got there, and ${others}`);
    }
    return (await kube.find(APPLIED))
      ? undefined
      : new Pending('the masters have not yet applied the add-ons');
  });
}

/** At the deadline, the console of a late machine is the best clue. */
async function watch(
  session: Session,
  fleet: Fleet,
  wait: Wait,
  probe: () => Promise<Pending | undefined>,
): Promise<void> {
  try {
    await waitFor(session, { ...wait, intervalMs: 5 * SECOND, eager: true }, probe);
  } catch (error) {
    if (!(error instanceof KuberollError) || error.code !== wait.code || error.remedy) throw error;
    if (error.code === 'api-timeout' && !fleet.isMasterLate()) {
      throw failure(error.code, error.message, REACH_REMEDY);
    }
    const remedy = 'Run the same command again to wait longer.';
    throw failure(error.code, error.message + (await fleet.clue()), remedy);
  }
}
