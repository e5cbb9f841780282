import { APPLIED_CONFIG_MAP } from '../../boot/kubeadm/layout.ts';
import { sum } from '../../core/collections.ts';
import { MINUTE, SECOND } from '../../core/duration.ts';
import { hasCode, KuberollError, messageOf } from '../../core/errors.ts';
import { Pending, type Wait, waitFor } from '../../core/wait.ts';
import { counted, listed } from '../../core/words.ts';
import { isUnknownAccount } from '../../gce/accounts.ts';
import { isLeaving, listMembers, type Member } from '../../gce/groups.ts';
import { nameOf } from '../../gce/paths.ts';
import { type InstanceGroupManager, metadataValue } from '../../gce/types.ts';
import { Connection } from '../../kube/connection.ts';
import { accessFrom, loadKubeconfig } from '../../kube/kubeconfig.ts';
import { NodeIndex } from '../../kube/node-index.ts';
import { NODES, slimNode } from '../../kube/nodes.ts';
import { isReady } from '../../kube/types.ts';
import { revise, type Session } from '../../plan/session.ts';
import { ensureKubeconfig, type KubeconfigResult } from '../kubeconfig.ts';
import { ensureJoinToken } from '../nodes/templates.ts';
import { BootWatch } from './boots.ts';
import type { Built } from './build.ts';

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
  const { bootTimeout } = base.spec.upgrade;
  const { allowedNotReady = 0, apiTimeoutMs = bootTimeout } = patience;
  const kubeconfig = await ensureKubeconfig(base, built.record);
  const connection = new Connection(base.env, async () =>
    accessFrom(await loadKubeconfig(base, kubeconfig.context)),
  );
  const session = revise(base, { connection });
  const watch = new ClusterWatch(session, built);
  await watch.forApi(kubeconfig.server, apiTimeoutMs);
  await Promise.all(built.nodeTemplates.map((template) => ensureJoinToken(session, template)));
  return { kubeconfig, ...(await watch.forMachines(allowedNotReady, bootTimeout)) };
}

class ClusterWatch {
  readonly #boots: BootWatch;
  readonly #masters: string[];
  /** VMs that this run started. A Node of their name may be their predecessor's. */
  readonly #fresh: string[];
  #late: string[];

  constructor(
    private readonly session: Session,
    private readonly built: Built,
  ) {
    const { seats, missing, masters } = built.plan;
    const isOurScript =
      metadataValue(masters.properties, 'startup-script')?.includes('kuberoll-boot') ?? true;
    this.#boots = new BootWatch(session, built.consoles);
    this.#masters = seats.map(({ vm }) => vm);
    this.#fresh = isOurScript ? [...missing.masters.map(({ vm }) => vm), ...built.consoles.keys()] : [];
    this.#late = this.#masters;
  }

  async forApi(server: string, timeoutMs: number): Promise<void> {
    const { kube, clock, emit } = this.session;
    let bootedAt: number | undefined;
    await this.#wait({ code: 'api-timeout', what: `the API at ${server}`, timeoutMs }, async () => {
      await this.#boots.look([...this.#masters, ...(await this.#members()).map(({ path }) => path)]);
      const silence = await kube
        .once('GET', '/readyz', undefined, 5 * SECOND)
        .then(() => undefined, asSilence);
      if (!silence) return;
      this.#late = this.#masters.filter((vm) => this.#boots.of(vm) !== 'ready');
      if (this.#late.length === 0) bootedAt ??= clock.now();
      if (bootedAt === undefined || clock.now() - bootedAt < API_GRACE)
        return new Pending(`it did not answer. ${silence}`);
      throw new KuberollError(
        'api-timeout',
        `The masters have booted, but ${server} does not answer. ${silence}.`,
        { remedy: REACH_REMEDY },
      );
    });
    emit({ kind: 'step', subject: server, message: 'the API answers' });
  }

  forMachines(allowedNotReady: number, timeoutMs: number): Promise<Omit<Arrival, 'kubeconfig'>> {
    const { kube, clock, emit } = this.session;
    let enoughSince: number | undefined;
    return this.#wait({ code: 'boot-timeout', what: 'every machine to be Ready', timeoutMs }, async () => {
      const [members, size, { items }] = await Promise.all([
        this.#members(),
        this.#size(),
        kube.scan(NODES, slimNode),
      ]);
      const nodes = new NodeIndex(items);
      const vms = [...this.#masters, ...members.map(({ path }) => path)];
      const isLate = (vm: string) => !isReady(nodes.of(vm)) || !this.#hasBooted(vm);
      await this.#boots.look(vms.filter(isLate));
      this.#late = vms.filter(isLate);

      const total = this.#masters.length + Math.max(size, members.length);
      const done = vms.length - this.#late.length;
      emit({ kind: 'progress', done, total, active: this.#late.map(nameOf) });
      const isEnough =
        total - done <= allowedNotReady && !this.#late.some((vm) => this.#masters.includes(vm));
      enoughSince = isEnough ? (enoughSince ?? clock.now()) : undefined;
      if (done < total && (enoughSince === undefined || clock.now() - enoughSince < STRAGGLER_GRACE)) {
        return new Pending(
          `only ${done} of ${counted(total, 'machine')} got there: not ${listed(this.#late.map(nameOf)) || 'all were made'}`,
        );
      }
      if (!(await kube.find(APPLIED)))
        return new Pending('the masters have not applied kube-proxy, CoreDNS and the add-ons');
      return {
        masters: this.#masters.map(nameOf),
        nodes: members.map(({ name }) => name),
        notReady: this.#late.map(nameOf),
      };
    });
  }

  /** A Node is Ready before its script has run the user's last step. A cluster in service is past that. */
  #hasBooted(vm: string): boolean {
    const boot = this.#boots.of(vm);
    if (this.#fresh.includes(vm)) return boot === 'ready';
    return this.built.plan.site.stored?.phase === 'ready' || boot === 'ready' || boot === 'silent';
  }

  #groups(): string[] {
    return this.built.plan.pools.flatMap(({ groups }) => groups.map(({ path }) => path));
  }

  /** An autoscaler may have changed it since the plan. */
  async #size(): Promise<number> {
    const groups = await Promise.all(
      this.#groups().map((path) => this.session.compute.get<InstanceGroupManager>(path)),
    );
    return sum(groups, ({ targetSize = 0 }) => targetSize);
  }

  /** A group that cannot make a VM tries for ever, and no operation says so. */
  async #members(): Promise<Member[]> {
    const listings = await Promise.all(this.#groups().map((path) => listMembers(this.session.compute, path)));
    const members = listings.flat().filter((member) => !isLeaving(member));
    const failure = members
      .map((member) => member.failure)
      .find((one) => one && !one.transient && !isUnknownAccount(one));
    if (failure) throw failure;
    return members;
  }

  async #wait<T>(wait: Wait & { code: string }, probe: () => Promise<T | Pending>): Promise<T> {
    const { code } = wait;
    try {
      return await waitFor(this.session, { ...wait, intervalMs: 5 * SECOND, eager: true }, probe);
    } catch (error) {
      if (!(error instanceof KuberollError) || error.code !== code || error.remedy) throw error;
      const [vm] = this.#late;
      const remedy = vm ? 'Run the same command again to wait longer.' : REACH_REMEDY;
      throw new KuberollError(code, error.message + (vm ? await this.#boots.tail(vm) : ''), { remedy });
    }
  }
}

/** While it starts, an API server can refuse anything. Only a kubeconfig that cannot be read is final. */
function asSilence(error: unknown): string {
  if (!(error instanceof KuberollError) || hasCode(error, 'bad-kubeconfig', 'no-kubeconfig')) throw error;
  return messageOf(error).replace(/\.$/, '');
}
