import { inTurn } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import { failure } from '../core/errors.ts';
import { say, warn } from '../core/report.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { counted } from '../core/words.ts';
import { FailedOperation } from '../gce/errors.ts';
import type { Member } from '../gce/groups.ts';
import type { InstanceGroupManager } from '../gce/types.ts';
import { taintOutdated } from '../machine/cordon.ts';
import { destroy } from '../machine/destroy.ts';
import type { Drain } from '../machine/drain.ts';
import { suspendResizing } from '../machine/group-settings.ts';
import { growGroup, targetSizeOf } from '../machine/grow.ts';
import { type GroupRecord, surgeLeft } from '../state/journal.ts';
import type { Roll } from './roll.ts';
import type { MemberList } from './member-list.ts';

const MOST_LOST_SURGES = 3;

interface Sized {
  name: string;
  path: string;
  record: GroupRecord;
  memberList: MemberList;
  roll: Roll;
  surgeVms: number;
  counted: Set<string>;
  save(): Promise<void>;
}

/** Someone else has taken the surge away, so the VM must stay. */
class SurgeGone extends Error {}

/** Changes a group's size, one change at a time, and keeps the record of the size to restore. */
export class GroupSize {
  /** VMs that this run has deleted. */
  readonly deleted = new Set<string>();
  readonly #inTurn = inTurn();
  readonly #scaledDown = new Set<string>();
  #changes = 0;
  #lostSurges = 0;

  constructor(private readonly group: Sized) {}

  /**
   * Adds to the size as it is now, so that what an autoscaler did meanwhile stands, and answers with the new
   * VMs. The surge is also recorded on `lastNode`, the Node that is replaced last, in case the journal is lost.
   */
  grow(count: number, lastNode?: string): Promise<string[]> {
    const {
      name,
      path,
      record,
      memberList,
      roll: { session },
    } = this.group;
    const wait = {
      what: `${name} to grow`,
      timeoutMs: session.spec.upgrade.bootTimeout,
      eager: true,
      intervalMs: 2 * SECOND,
    };
    return this.#change(async () => {
      await suspendResizing(session.compute, path, record.restore);
      const before = await waitFor(session, wait, () => this.#resizeBy(count, lastNode));
      let wanted = count;
      return waitFor(session, wait, async () => {
        await memberList.refresh();
        const added = memberList.names().filter((vm) => !before.has(vm));
        if (added.length < wanted) wanted -= await this.#adopt(await this.#read());
        return added.length < wanted
          ? new Pending('it lists no new member')
          : added.slice(0, Math.max(0, wanted));
      });
    });
  }

  /** Deletes a VM and takes one off the size. False if someone else has taken the surge away, so that the VM must stay. */
  shrink({ name, path: vm }: Member, drain: Drain): Promise<boolean> {
    const {
      path,
      record,
      memberList,
      roll: { session },
    } = this.group;
    const precondition = async () => {
      const size = await this.#read();
      // An attempt whose reply was lost may have made the difference itself.
      if (drain.isCommitted && !(await memberList.refresh().then(() => memberList.get(name)))) return;
      await this.#adopt(size);
      if (!record.surge) throw new SurgeGone();
    };
    return this.#change(async () => {
      await suspendResizing(session.compute, path, record.restore);
      say(session, name, 'deleting');
      try {
        await destroy(session, { path: vm, group: path, drain, exceptions: ['no-node'], precondition });
      } catch (error) {
        if (!(error instanceof SurgeGone)) throw error;
        drain.isCommitted = false;
        return false;
      }
      this.deleted.add(name);
      const { size = 0, spares = 1 } = record.surge ?? {};
      // Until the last, the group's size shows how many are left, and the journal need not.
      if (spares > 1) record.surge = { size, spares: spares - 1 };
      else await this.#record(undefined);
      return true;
    });
  }

  /** Takes in what others have done to the size. */
  reconcile(): Promise<unknown> {
    return this.#change(async () => this.#adopt(await this.#read()));
  }

  /** The same, if this look at the group calls for it. A change of our own that is under way will see for itself. */
  async notice({ targetSize = 0 }: InstanceGroupManager): Promise<void> {
    const { surge } = this.group.record;
    if (surge && this.#changes === 0 && targetSize !== surge.size + surge.spares) await this.reconcile();
  }

  #change<T>(work: () => Promise<T>): Promise<T> {
    this.#changes++;
    return this.#inTurn(work).finally(() => this.#changes--);
  }

  #read(): Promise<number> {
    return targetSizeOf(this.group.roll.session.compute, this.group.path);
  }

  /**
   * What someone added stays, and so does what the cluster autoscaler scaled down. Any other cut, such as
   * Terraform putting the size back, counts against the surge first. The answer is how many surge VMs it cost.
   */
  async #adopt(actual: number): Promise<number> {
    const { group } = this;
    const { surge } = group.record;
    if (!surge || actual === surge.size + surge.spares) return 0;
    const left = surgeLeft(actual, { ...surge, size: surge.size - (await this.#newlyScaledDown()) });
    const lost = surge.spares - (left?.spares ?? 0);
    group.surgeVms -= lost;
    await this.#record(left);
    const message = `Something else resized ${group.name} from ${surge.size + surge.spares} to ${actual} during its surge.`;
    if (lost > 0 && ++this.#lostSurges > MOST_LOST_SURGES) {
      throw failure(
        'resized',
        message,
        'Stop what keeps resizing it, or replace in place with --max-surge 0, and run again.',
      );
    }
    warn(
      group.roll.session,
      'resized',
      message,
      `The roll goes on, and will leave it with ${counted(left?.size ?? actual, 'VM')}.`,
    );
    return lost;
  }

  async #newlyScaledDown(): Promise<number> {
    const { memberList, counted: known, roll } = this.group;
    await memberList.refresh();
    const gone = [...roll.watch.scaledDown]
      .map((node) => node.replace(/\..*/, ''))
      .filter(
        (vm) => known.has(vm) && !memberList.get(vm) && !this.deleted.has(vm) && !this.#scaledDown.has(vm),
      );
    for (const vm of gone) this.#scaledDown.add(vm);
    return gone.length;
  }

  /** Answers with the VMs that were there before. */
  async #resizeBy(count: number, lastNode?: string): Promise<Set<string> | Pending> {
    const { name, path, record, memberList, roll } = this.group;
    const from = await this.#read();
    await this.#adopt(from);
    // What was scaled down before now is already out of `from`.
    await this.#newlyScaledDown();
    const before = new Set(memberList.names());

    // The surge is recorded before it is made.
    const earlier = record.surge;
    const spares = earlier?.spares ?? 0;
    await this.#record({ size: from - spares, spares: spares + count }, lastNode);
    say(roll.session, name, `adding ${counted(count, 'surge VM')}`);
    try {
      if (await growGroup(roll.session, path, from, from + count)) return before;
    } catch (error) {
      if (error instanceof FailedOperation) await this.#record(earlier, lastNode);
      throw error;
    }
    await this.#record(earlier, lastNode);
    return new Pending('something else keeps resizing it');
  }

  async #record(surge: GroupRecord['surge'], lastNode?: string): Promise<void> {
    const { record, roll } = this.group;
    record.surge = surge;
    await this.group.save();
    if (lastNode) await taintOutdated(roll.session.kube, lastNode, record);
  }
}
