import { bootOf } from '../boot/boot.ts';
import type { Boot } from '../boot/types.ts';
import { once } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import { failure } from '../core/errors.ts';
import { templateOf } from '../gce/groups.ts';
import { nameOf } from '../gce/paths.ts';
import type { InstanceGroupManager } from '../gce/types.ts';
import { cordonAnnotation, isCordonedByOperator } from '../kube/annotations.ts';
import { isReady, type Node } from '../kube/types.ts';
import type { Target } from '../machine/draft.ts';
import type { Drain } from '../machine/drain.ts';
import { pointAt } from '../machine/group-settings.ts';
import type { GroupRecord } from '../state/journal.ts';
import { hasVersion } from './progress.ts';
import type { Roll } from './roll.ts';
import { MemberList } from './member-list.ts';
import { GroupSize } from './size.ts';
import type { GroupPlan } from './types.ts';
import type { GroupWindow } from './window.ts';

/** Between looks at what others have done to a group. */
const NOTICE_INTERVAL = 10 * SECOND;

/** One group in mid-roll: what its VMs are doing, and its place in the window. */
export class GroupRoll implements GroupWindow {
  readonly name: string;
  readonly path: string;
  readonly target: Target;
  readonly boot: Boot;
  readonly record: GroupRecord;
  readonly memberList: MemberList;
  readonly size: GroupSize = new GroupSize(this);
  readonly template: string;
  readonly queue: string[] = [];
  readonly postponed: string[] = [];
  readonly arriving: string[] = [];
  /** How many more outdated VMs may be taken before the run pauses. */
  allowance: number;
  surgeVms: number;
  busy = 0;
  retiring = 0;
  growing = false;
  /** The VMs that are being worked on. */
  readonly active = new Set<string>();
  /** The VMs that the limits are about. One that an autoscaler adds is not unavailable while it boots. */
  readonly counted = new Set<string>();
  /** Surge VMs of this run that have not joined yet. */
  readonly newSurgeVms = new Set<string>();
  /** The old VMs that blue-green has emptied. */
  readonly drained = new Map<string, Drain>();

  /** Not before its turn, so that a canary which fails elsewhere leaves this group as it was. */
  readonly point = once(async () => {
    await pointAt(this.roll.session.compute, this.path, this.template);
    this.#lookedAt = this.roll.session.clock.now();
    this.#isPointed = true;
  });

  #isPointed = false;
  #lookedAt = -Infinity;

  constructor(
    readonly roll: Roll,
    readonly plan: GroupPlan,
  ) {
    const { group, target, record, allowance = Infinity } = plan;
    this.name = group.name;
    this.path = group.path;
    this.target = target;
    this.boot = bootOf(target.body.properties);
    this.template = target.path;
    this.record = record;
    this.allowance = allowance;
    this.surgeVms = record.surge?.spares ?? 0;
    this.memberList = new MemberList(roll.session, group.path);
  }

  /** A regional group picks its surge VMs' zones. Only while all its VMs are outdated is one there to retire in each. */
  get canSurge(): boolean {
    if (this.plan.noSurge) return false;
    if (!this.record.restore.redistribution || (this.surgeVms === 0 && this.roll.limits.maxUnavailable === 0))
      return true;
    return this.waiting().length + this.surgeVms >= this.memberList.members().length;
  }

  get awaitsCanary(): boolean {
    return this.roll.canaries.holds(this.template);
  }

  /** The outdated VMs that have not been started on. */
  waiting(): string[] {
    return [...this.queue, ...this.postponed];
  }

  nodeOf(vm: string): Node | undefined {
    return this.roll.watch.nodes.of(this.memberList.get(vm)?.path ?? vm);
  }

  /** Made from the target, and not due for `--force`. */
  isReplaced(vm: string): boolean {
    return this.memberList.get(vm)?.template === this.template && !this.record.forced?.includes(vm);
  }

  /** Made by an upgrade that this run undoes, or gives another target. */
  isAbandoned(vm: string): boolean {
    const { template = this.template } = this.memberList.get(vm) ?? {};
    const { state, former } = this.record;
    return template !== this.template && template !== former && (this.plan.resumed || state !== 'rolling');
  }

  /** Replaced, and Ready at the target's version. */
  hasJoined(vm: string): boolean {
    const node = this.nodeOf(vm);
    return this.isReplaced(vm) && isReady(node) && hasVersion(node, this.target);
  }

  /** A VM has joined from the target. */
  isProven(): boolean {
    const isHealthy = (vm: string) =>
      this.hasJoined(vm) && !this.isOut(vm) && !this.record.failed.includes(vm);
    return this.memberList.names().some(isHealthy);
  }

  down(): string[] {
    return [...this.counted].filter(
      (vm) => !this.active.has(vm) && this.memberList.get(vm) && this.isOut(vm),
    );
  }

  isOut(vm: string): boolean {
    const node = this.nodeOf(vm);
    return !isReady(node) || cordonAnnotation(node) !== undefined;
  }

  isKept(vm: string): boolean {
    return vm in this.record.cordoned || isCordonedByOperator(this.nodeOf(vm));
  }

  isDeferred(vm: string): boolean {
    return this.roll.outcome.deferred.some(({ name }) => name === vm);
  }

  isLeaving(vm: string): boolean {
    return cordonAnnotation(this.nodeOf(vm))?.template === '';
  }

  /** From waiting to being worked on. */
  take(vm: string): void {
    if (this.queue.includes(vm)) this.allowance--;
    for (const list of [this.queue, this.arriving]) if (list.includes(vm)) list.splice(list.indexOf(vm), 1);
    this.active.add(vm);
  }

  /** From being worked on to first in the queue. */
  putBack(vm: string): void {
    this.queue.unshift(vm);
    this.allowance++;
  }

  /** Respects a resize, and stops at a change of template. Unless `now`, a recent look will do. */
  async noticeChanges({ now = false } = {}): Promise<void> {
    const { compute, clock } = this.roll.session;
    const wasPointed = this.#isPointed;
    if (!now && (clock.now() - this.#lookedAt < NOTICE_INTERVAL || !(wasPointed || this.record.surge)))
      return;
    this.#lookedAt = clock.now();
    const manager = await compute.get<InstanceGroupManager>(this.path);
    await this.size.notice(manager);
    if (!wasPointed || templateOf(manager) === this.template) return;
    // Whoever asks next is told too.
    this.#lookedAt = -Infinity;
    const message = `Something else set the template of ${this.name} to ${nameOf(templateOf(manager))}, in place of ${this.target.body.name}.`;
    throw failure(
      'group-changed',
      message,
      'Stop what sets it, such as Terraform, and run the same command again.',
    );
  }

  save(): Promise<void> {
    return this.roll.journal.save(this.roll.session.store);
  }
}
