import pMap from 'p-map';
import { newVmBoot } from '../boot/new-cluster.ts';
import type { BootReport } from '../boot/types.ts';
import type { Rendered } from '../components/plan.ts';
import { sum } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { isUnknownAccount } from '../gce/accounts.ts';
import { quoteConsole } from '../gce/console.ts';
import { listStaying } from '../gce/groups.ts';
import { nameOf } from '../gce/paths.ts';
import type { InstanceGroupManager, TemplateBody } from '../gce/types.ts';
import type { NodeIndex } from '../kube/node-index.ts';
import { BootLog, nodePending } from '../machine/await-boot.ts';
import type { Session } from '../session/session.ts';

// Enough to catch a template that cannot boot, without a request for each of a thousand VMs.
const CONSOLES_A_ROUND = 24;
const REMEDY =
  'Fix the cause and run the same command again; a VM that may be running pods is not restarted for you, so if the same boot is reported, run `gcloud compute instances reset` on it. If it lies in the scripts or their settings, run `kuberoll apply` or `upgrade` with those corrected, or `kuberoll down` first if the API never came up.';

/** What a run waits for. VMs and groups are paths. */
export interface Machines {
  masters: string[];
  groups: string[];
  /** Those that the groups' VMs join with. */
  templates: TemplateBody[];
  /** Those of restarted VMs, past the boot that failed. */
  logs?: BootLog[];
  /** VMs that this run started in a cluster that is in service. A Node of their name may be their predecessor's. */
  restarted?: string[];
  /** Installed as soon as the API answers, since nodes wait for the cloud controller. */
  components?: Rendered[];
}

/** The VMs of a cluster that is coming up, by their paths, as last read. */
export class Fleet {
  readonly masters: string[];
  nodes: string[] = [];
  /** Not yet booted, or not Ready. */
  late: string[] = [];

  #size = 0;
  /** In the order in which they were last read. */
  readonly #logs: Map<string, BootLog>;
  readonly #groups: string[];
  readonly #restarted: string[];

  constructor(
    private readonly session: Session,
    { masters, groups, logs = [], restarted = [] }: Machines,
    private readonly allowedNotReady: number,
    private readonly ignored: Set<string>,
  ) {
    this.masters = masters;
    this.#logs = new Map(logs.map((log) => [log.vm, log]));
    this.#groups = groups;
    this.#restarted = restarted;
  }

  /** Without `index`, as before the API answers, only the consoles tell. Fails as soon as waiting is of no use. */
  async refresh(index?: NodeIndex): Promise<void> {
    await this.#readGroups();
    const vms = [...this.masters, ...this.nodes];
    const isLate = (vm: string) =>
      index ? nodePending(index.of(vm)) || !this.#hasBooted(vm) : this.#state(vm) !== 'ready';
    // A console that was silent may only have been read too early.
    await this.#readConsoles(vms.filter((vm) => isLate(vm) || this.#state(vm) === 'silent'));
    this.late = vms.filter(isLate);
    const failedOf = (some: string[]) => some.filter((vm) => this.#state(vm) === 'failed');
    const failed = failedOf(this.masters)[0] ?? failedOf(this.nodes)[this.allowedNotReady];
    if (failed)
      throw failure(
        'boot-failed',
        `${nameOf(failed)} failed to boot.${await quoteConsole(this.session.compute, failed)}`,
        REMEDY,
      );
  }

  count(): { done: number; total: number } {
    const { masters, nodes, late } = this;
    return {
      done: masters.length + nodes.length - late.length,
      total: masters.length + Math.max(this.#size, nodes.length),
    };
  }

  isMasterLate(): boolean {
    return this.masters.some((vm) => this.late.includes(vm));
  }

  isEnough(): boolean {
    const { done, total } = this.count();
    return !this.isMasterLate() && total - done <= this.allowedNotReady;
  }

  #state(vm: string): BootReport['state'] | undefined {
    return this.#logs.get(vm)?.report?.state;
  }

  /** Reads those that have waited longest. */
  async #readConsoles(vms: string[]): Promise<void> {
    const turns = new Map([...this.#logs.keys()].map((vm, index) => [vm, index + 1]));
    const due = vms
      .filter((vm) => this.#state(vm) !== 'ready')
      .sort((a, b) => (turns.get(a) ?? 0) - (turns.get(b) ?? 0));
    const read = (vm: string) => {
      const log = this.#logs.get(vm) ?? new BootLog(this.session, vm, newVmBoot('node'));
      this.#logs.delete(vm);
      this.#logs.set(vm, log);
      return log.read();
    };
    await pMap(due.slice(0, Math.max(CONSOLES_A_ROUND, due.length / 10)), read, {
      concurrency: CONSOLES_A_ROUND,
    });
  }

  /** A Node is Ready before its script has run the user's last step. */
  #hasBooted(vm: string): boolean {
    const boot = this.#state(vm);
    return boot === 'ready' || (boot === 'silent' && !this.#restarted.includes(vm));
  }

  async #readGroups(): Promise<void> {
    const { compute } = this.session;
    const [managers, listings] = await Promise.all([
      // An autoscaler may have changed their sizes since the plan.
      Promise.all(this.#groups.map((path) => compute.get<InstanceGroupManager>(path))),
      Promise.all(this.#groups.map((path) => listStaying(compute, path))),
    ]);
    const staying = listings.flat();
    const members = staying.filter(({ path }) => !this.ignored.has(path));
    this.#size = sum(managers, ({ targetSize = 0 }) => targetSize) - (staying.length - members.length);
    this.nodes = members.map(({ path }) => path);
    // A group that cannot make a VM tries for ever, and no operation says so.
    const failures = members.flatMap((member) => member.failure ?? []);
    const fatal = failures.filter((error) => !error.transient && !isUnknownAccount(error));
    if (fatal.length > this.allowedNotReady) throw fatal[0];
  }
}
