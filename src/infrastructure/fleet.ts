import { sum } from '../core/collections.ts';
import { isUnknownAccount } from '../gce/accounts.ts';
import { quoteConsole } from '../gce/console.ts';
import { isLeaving, listMembers } from '../gce/groups.ts';
import type { InstanceGroupManager } from '../gce/types.ts';
import type { NodeIndex } from '../kube/node-index.ts';
import { isReady } from '../kube/types.ts';
import type { Session } from '../session/session.ts';
import { BootWatch } from './boots.ts';
import type { Built } from './build.ts';

/** The VMs of a cluster that is coming up, by their paths, as of the last survey. */
export class Fleet {
  readonly masters: string[];
  nodes: string[] = [];
  /** Not yet booted, or not Ready. */
  late: string[] = [];

  #size = 0;
  readonly #boots: BootWatch;
  readonly #groups: string[];
  /** VMs that this run started. A Node of their name may be their predecessor's. */
  readonly #fresh: string[];
  readonly #isInService: boolean;

  constructor(
    private readonly session: Session,
    { plan, consoles }: Built,
    private readonly allowedNotReady: number,
  ) {
    const { seats, missing, pools, site } = plan;

    this.masters = seats.map(({ vm }) => vm);
    this.#boots = new BootWatch(session, consoles);
    this.#groups = pools.flatMap(({ groups }) => groups.map(({ path }) => path));
    this.#fresh = [...missing.masters.map(({ vm }) => vm), ...consoles.keys()];
    this.#isInService = site.stored?.phase === 'ready';
  }

  /** Without `index`, as before the API answers, only the consoles tell. Fails as soon as waiting is of no use. */
  async survey(index?: NodeIndex): Promise<void> {
    await this.#readGroups();
    const vms = [...this.masters, ...this.nodes];
    const isLate = (vm: string) =>
      index ? !isReady(index.of(vm)) || !this.#hasBooted(vm) : this.#boots.of(vm) !== 'ready';
    // A console that was silent may only have been read too early.
    await this.#boots.look(vms.filter((vm) => isLate(vm) || this.#boots.of(vm) === 'silent'));
    this.late = vms.filter(isLate);
    const isStillLate = (vm: string) => this.late.includes(vm);
    await this.#boots.assertBooting(this.masters.filter(isStillLate), 0);
    await this.#boots.assertBooting(this.nodes.filter(isStillLate), this.allowedNotReady);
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

  async clue(): Promise<string> {
    const [vm] = this.late;
    return vm ? quoteConsole(this.session.compute, vm) : '';
  }

  /** A Node is Ready before its script has run the user's last step. */
  #hasBooted(vm: string): boolean {
    const boot = this.#boots.of(vm);
    const mayBeStale = this.#isInService && this.#fresh.includes(vm);
    return boot === 'ready' || (boot === 'silent' && !mayBeStale);
  }

  async #readGroups(): Promise<void> {
    const { compute } = this.session;
    const [managers, listings] = await Promise.all([
      // An autoscaler may have changed their sizes since the plan.
      Promise.all(this.#groups.map((path) => compute.get<InstanceGroupManager>(path))),
      Promise.all(this.#groups.map((path) => listMembers(compute, path))),
    ]);
    const members = listings.flat().filter((member) => !isLeaving(member));
    this.#size = sum(managers, ({ targetSize = 0 }) => targetSize);
    this.nodes = members.map(({ path }) => path);
    // A group that cannot make a VM tries for ever, and no operation says so.
    const failures = members.flatMap(({ failure }) => failure ?? []);
    const fatal = failures.filter((failure) => !failure.transient && !isUnknownAccount(failure));
    if (fatal.length > this.allowedNotReady) throw fatal[0];
  }
}
