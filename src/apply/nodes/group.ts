import { inTurn, once } from '../../core/collections.ts';
import { hasCode, KuberollError } from '../../core/errors.ts';
import { Pending, waitFor } from '../../core/wait.ts';
import { counted } from '../../core/words.ts';
import { FailedOperation } from '../../gce/errors.ts';
import type { Member } from '../../gce/groups.ts';
import type { InstanceGroupManager } from '../../gce/types.ts';
import { cordonMark, isCordonedByOperator } from '../../kube/marks.ts';
import { isReady, type Node } from '../../kube/types.ts';
import { hasVersion } from '../../plan/nodes/standing.ts';
import type { GroupPlan, Target } from '../../plan/nodes/types.ts';
import type { GroupRecord } from '../../state/journal.ts';
import type { Roll } from './roll.ts';
import { Roster } from './roster.ts';
import { markOutdated } from './scheduling.ts';
import { pointAt, suspendResizing } from './settings.ts';
import type { Lane } from './window.ts';

const RESIZED = 'resized';

/** One group in mid-roll: its place in the window, and the requests that change it. */
export class GroupRoll implements Lane {
  readonly name: string;
  readonly path: string;
  readonly target: Target;
  readonly record: GroupRecord;
  readonly roster: Roster;
  readonly template: string;
  readonly queue: string[] = [];
  readonly arriving: string[] = [];
  spares: number;
  busy = 0;
  retiring = 0;
  growing = false;
  /** The VMs that are being worked on. */
  readonly active = new Set<string>();
  /** The VMs that the limits are about. One that an autoscaler adds is not unavailable while it boots. */
  readonly counted = new Set<string>();
  /** Surge VMs of this run that have not joined yet. */
  readonly newSpares = new Set<string>();
  /** VMs that this run has deleted. */
  readonly deleted = new Set<string>();

  /** Not before its turn, so that a canary which fails elsewhere leaves this group as it was. */
  readonly point = once(() => pointAt(this.roll.session.compute, this.path, this.template));
  readonly #resizing = inTurn();
  readonly #noSurge?: string;

  constructor(
    readonly roll: Roll,
    { group, target, record, noSurge }: GroupPlan,
  ) {
    this.name = group.name;
    this.path = group.path;
    this.target = target;
    this.template = target.path;
    this.record = record;
    this.#noSurge = noSurge;
    this.spares = record.surge?.spares ?? 0;
    this.roster = new Roster(roll.session, group.path);
  }

  /** A regional group picks its spares' zones. Only while all its VMs are outdated is one there to retire in each. */
  get canSurge(): boolean {
    if (this.#noSurge) return false;
    if (!this.record.restore.redistribution || (this.spares === 0 && this.roll.limits.maxUnavailable === 0))
      return true;
    return this.queue.length + this.spares >= this.roster.members().length;
  }

  nodeOf(vm: string): Node | undefined {
    return this.roll.watch.nodes.of(this.roster.get(vm)?.path ?? vm);
  }

  /** Made from the target, and Ready at its version. */
  hasJoined(vm: string): boolean {
    const node = this.nodeOf(vm);
    return this.roster.get(vm)?.template === this.template && isReady(node) && hasVersion(node, this.target);
  }

  /** A VM has joined from the target. */
  isProven(): boolean {
    const isSound = (vm: string) => this.hasJoined(vm) && !this.isOut(vm) && !this.record.failed.includes(vm);
    return this.roster.members().some(({ name }) => isSound(name));
  }

  down(): string[] {
    return [...this.counted].filter((vm) => !this.active.has(vm) && this.roster.get(vm) && this.isOut(vm));
  }

  isOut(vm: string): boolean {
    const node = this.nodeOf(vm);
    return !isReady(node) || cordonMark(node) !== undefined;
  }

  isKept(vm: string): boolean {
    return vm in this.record.cordoned || isCordonedByOperator(this.nodeOf(vm));
  }

  isLeaving(vm: string): boolean {
    return cordonMark(this.nodeOf(vm))?.template === '';
  }

  /** From waiting to being worked on. */
  take(vm: string): void {
    for (const list of [this.queue, this.arriving]) if (list.includes(vm)) list.splice(list.indexOf(vm), 1);
    this.active.add(vm);
  }

  save(): Promise<void> {
    return this.roll.journal.save(this.roll.session.store);
  }

  async recreate({ name, path }: Member, requestId?: string): Promise<void> {
    const { compute, lock, emit } = this.roll.session;
    await lock.assertHeld();
    emit({ kind: 'step', subject: name, message: 'recreating' });
    await compute.act(this.path, 'recreateInstances', { body: { instances: [path] }, requestId });
    this.roster.forgetFailure(name);
  }

  /** Adds to the size as it is now, so that what an autoscaler did meanwhile stands. Answers with the new VMs. */
  grow(count: number): Promise<string[]> {
    const { session } = this.roll;
    const wait = {
      what: `${this.name} to grow`,
      timeoutMs: session.spec.upgrade.bootTimeout,
      intervalMs: 100,
    };
    return this.#resizing(async () => {
      await suspendResizing(session.compute, this.path, this.record.restore);
      const before = await waitFor(session, wait, () => this.#resizeBy(count));
      await this.roster.refresh();
      return waitFor(session, wait, () => {
        const added = this.roster
          .follow()
          .members()
          .filter(({ name }) => !before.has(name));
        return added.length < count
          ? new Pending('it lists no new member')
          : added.slice(0, count).map(({ name }) => name);
      });
    });
  }

  /** Answers with the VMs that were there before. */
  async #resizeBy(count: number): Promise<Set<string> | Pending> {
    const { compute, lock, emit } = this.roll.session;
    const size = async () => (await compute.get<InstanceGroupManager>(this.path)).targetSize ?? 0;
    const [from] = await Promise.all([size(), this.roster.refresh()]);
    const before = new Set(this.roster.members().map(({ name }) => name));
    const earlier = this.record.surge;
    // A size is absolute. Sent after an autoscaler has gone past it, it would delete VMs undrained.
    const beforeAttempt = async () => {
      if (![from, from + count].includes(await size()))
        throw new KuberollError(RESIZED, `${this.name} was resized.`);
    };
    await this.#owe(from, count);
    await lock.assertHeld();
    emit({ kind: 'step', subject: this.name, message: `adding ${counted(count, 'surge VM')}` });
    try {
      await compute.act(this.path, 'resize', { params: { size: from + count }, beforeAttempt });
      return before;
    } catch (error) {
      if (!hasCode(error, RESIZED) && !(error instanceof FailedOperation)) throw error;
      this.record.surge = earlier;
      await this.save();
      if (hasCode(error, RESIZED)) return new Pending('something else keeps resizing it');
      throw error;
    }
  }

  /** Deletes a VM and takes one off the size, which pays for a spare. */
  shrink({ name, path }: Member, requestId?: string): Promise<void> {
    const { compute, lock, emit } = this.roll.session;
    return this.#resizing(async () => {
      await suspendResizing(compute, this.path, this.record.restore);
      await lock.assertHeld();
      emit({ kind: 'step', subject: name, message: 'deleting' });
      await compute.act(this.path, 'deleteInstances', { body: { instances: [path] }, requestId });
      this.deleted.add(name);
      await this.#pay();
    });
  }

  /** Whatever removed one of our surge VMs has paid for it. */
  async forgiveSpare(): Promise<void> {
    this.spares--;
    await this.#resizing(() => this.#pay());
  }

  async #pay(): Promise<void> {
    const { size = 0, spares = 1 } = this.record.surge ?? {};
    this.record.surge = spares > 1 ? { size, spares: spares - 1 } : undefined;
    // Until the last, the group's size shows how many are left.
    if (spares === 1) await this.save();
  }

  /** Records the debt before making it: in the journal, and on the Node that will be the last to go. */
  async #owe(targetSize: number, count: number): Promise<void> {
    const owed = this.record.surge?.spares ?? 0;
    this.record.surge = { size: targetSize - owed, spares: owed + count };
    await this.save();
    const last = this.nodeOf(this.queue.at(-1) ?? '');
    if (last) await markOutdated(this.roll.session.kube, last.metadata.name, this.record);
  }
}
