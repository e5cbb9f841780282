import { inTurn } from '../core/collections.ts';
import { failure, hasCode } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { counted } from '../core/words.ts';
import { FailedOperation } from '../gce/errors.ts';
import type { Member } from '../gce/groups.ts';
import type { InstanceGroupManager } from '../gce/types.ts';
import { markOutdated } from '../machine/cordon.ts';
import { destroy } from '../machine/destroy.ts';
import type { Drain } from '../machine/drain.ts';
import { suspendResizing } from '../machine/group-settings.ts';
import type { GroupRecord } from '../state/journal.ts';
import type { Roll } from './roll.ts';
import type { Roster } from './roster.ts';

const RESIZED = 'resized';

interface Sized {
  name: string;
  path: string;
  record: GroupRecord;
  roster: Roster;
  roll: Roll;
  save(): Promise<void>;
}

/** Changes a group's size, one change at a time, and keeps the record of what is owed. */
export class GroupSize {
  /** VMs that this run has deleted. */
  readonly deleted = new Set<string>();
  readonly #inTurn = inTurn();

  constructor(private readonly group: Sized) {}

  /**
   * Adds to the size as it is now, so that what an autoscaler did meanwhile stands, and answers with
   * the new VMs. `witness` is a Node that will outlast the debt, and so can carry a copy of it.
   */
  grow(count: number, witness?: string): Promise<string[]> {
    const {
      name,
      path,
      record,
      roster,
      roll: { session },
    } = this.group;
    const wait = { what: `${name} to grow`, timeoutMs: session.spec.upgrade.bootTimeout, intervalMs: 100 };
    return this.#inTurn(async () => {
      await suspendResizing(session.compute, path, record.restore);
      const before = await waitFor(session, wait, () => this.#resizeBy(count, witness));
      await roster.refresh();
      return waitFor(session, wait, () => {
        const added = roster
          .follow()
          .names()
          .filter((vm) => !before.has(vm));
        return added.length < count ? new Pending('it lists no new member') : added.slice(0, count);
      });
    });
  }

  /** Deletes a VM and takes one off the size, which pays for a spare. */
  shrink({ name, path: vm }: Member, drain: Drain): Promise<void> {
    const {
      path,
      record,
      roll: { session },
    } = this.group;
    return this.#inTurn(async () => {
      await suspendResizing(session.compute, path, record.restore);
      say(session, name, 'deleting');
      await destroy(session, { path: vm, group: path, drain, exceptions: ['no-node'] });
      this.deleted.add(name);
      await this.#pay();
    });
  }

  /** Whatever removed one of our surge VMs has paid for it. */
  forgive(): Promise<void> {
    return this.#inTurn(() => this.#pay());
  }

  /** Answers with the VMs that were there before. */
  async #resizeBy(count: number, witness?: string): Promise<Set<string> | Pending> {
    const { name, path, record, roster, roll } = this.group;
    const { compute, lock } = roll.session;
    const size = async () => (await compute.get<InstanceGroupManager>(path)).targetSize ?? 0;
    const [from] = await Promise.all([size(), roster.refresh()]);
    const before = new Set(roster.names());
    // A size is absolute. Sent after an autoscaler has gone past it, it would delete VMs undrained.
    const beforeAttempt = async () => {
      if (![from, from + count].includes(await size())) throw failure(RESIZED, `${name} was resized.`);
    };

    // The debt is recorded before it is made.
    const earlier = record.surge;
    const owed = earlier?.spares ?? 0;
    await this.#record({ size: from - owed, spares: owed + count }, witness);
    await lock.assertHeld();
    say(roll.session, name, `adding ${counted(count, 'surge VM')}`);
    try {
      await compute.act(path, 'resize', { params: { size: from + count }, beforeAttempt });
      return before;
    } catch (error) {
      if (hasCode(error, RESIZED) || error instanceof FailedOperation) await this.#record(earlier, witness);
      if (hasCode(error, RESIZED)) return new Pending('something else keeps resizing it');
      throw error;
    }
  }

  async #record(surge: GroupRecord['surge'], witness?: string): Promise<void> {
    const { record, roll } = this.group;
    record.surge = surge;
    await this.group.save();
    if (witness) await markOutdated(roll.session.kube, witness, record);
  }

  async #pay(): Promise<void> {
    const { record } = this.group;
    const { size = 0, spares = 1 } = record.surge ?? {};
    // Until the last, the group's size shows how many are left, and the journal need not.
    if (spares > 1) record.surge = { size, spares: spares - 1 };
    else await this.#record(undefined);
  }
}
