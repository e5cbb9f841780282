import { randomUUID } from 'node:crypto';
import { MINUTE } from '../core/duration.ts';
import { hasCode } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { FailedOperation } from '../gce/errors.ts';
import type { Member } from '../gce/groups.ts';
import { CORDON, type CordonMark, cordonMark, OUTDATED } from '../kube/marks.ts';
import { deleteNode } from '../kube/nodes.ts';
import { bootId, kubeletVersion, type Node } from '../kube/types.ts';
import { revise } from '../session/session.ts';
import { tidily } from '../run/lock.ts';
import { awaitNewBoot, NEVER_JOINED } from './arrival.ts';
import { BLOCKED, drain } from '../machine/drain.ts';
import type { GroupRoll } from './group.ts';
import { runHook } from '../machine/hooks.ts';
import { cordon, markSpare, passCordonOn, unmark } from '../machine/cordon.ts';

/** One VM and its Node, and the steps that they go through. Each looks before it acts, so each can be run again. */
export class Machine {
  readonly name: string;
  #mark?: CordonMark;
  #nodeName?: string;
  /** No earlier run had begun on it, so nothing can have happened to its VM yet. */
  #untouched = false;

  constructor(
    private readonly group: GroupRoll,
    private readonly member: Member,
  ) {
    this.name = member.name;
  }

  private get session() {
    return this.group.roll.session;
  }

  private get node(): Node | undefined {
    return this.group.roll.watch.nodes.of(this.member.path || this.name);
  }

  /** `template` is where it is going, or empty if it is only leaving. A VM with no Node has nothing to cordon. */
  async cordon(template: string): Promise<void> {
    const { node } = this;
    if (!node) return;
    this.#nodeName = node.metadata.name;
    this.#untouched = !cordonMark(node);
    // The request that made a VM which never joined must not pass for the one that tries again.
    const anew = this.group.record.failed.includes(this.name) ? { requestId: randomUUID() } : undefined;
    this.#mark = await cordon(
      this.session.kube,
      node.metadata.name,
      { vm: this.member.path, template },
      anew,
    );
    // An operator may have cordoned or uncordoned it since the plan, and the mark may go with the Node.
    const { cordoned } = this.group.record;
    if (this.#mark?.wasCordoned) cordoned[this.name] = node.metadata.uid ?? '';
    else if (cordoned[this.name] === node.metadata.uid) delete cordoned[this.name];
    await this.group.save();
    this.#tell('cordoned');
  }

  /** If the drain does not finish, the node goes back into service. */
  async drain(): Promise<void> {
    const name = this.#nodeName ?? this.node?.metadata.name;
    if (!name) return;
    const session = revise(this.session, {
      signal: AbortSignal.any([this.session.signal, this.group.roll.halted.signal]),
    });
    try {
      await runHook(session, 'preDrain', { node: name, vm: this.member.path, group: this.group.name });
      await drain(session, name, { deletesUnready: this.group.record.state === 'rolling-back' });
      session.signal.throwIfAborted();
    } catch (error) {
      if (this.#untouched || hasCode(error, BLOCKED)) await this.#uncordon();
      throw error;
    }
  }

  async recreate(): Promise<void> {
    const { group, node } = this;
    if (node && this.#mark && bootId(node) !== this.#mark.bootId) {
      await group.roster.refresh();
      // Either an earlier run recreated it, or it has merely rebooted, and this is the boot to replace.
      if (group.roster.get(this.name)?.template === group.template && !this.#hasFailed()) return;
      this.#mark = await cordon(this.session.kube, node.metadata.name, this.#mark, { bootId: bootId(node) });
    }
    await this.#orBackInService(group.recreate(this.member, this.#mark?.requestId));
    await this.#noteFailed(false);
    // kubeadm will not join over a Node that still looks Ready.
    const old = this.node;
    if (group.target.boot === 'kubeadm' && old && bootId(old) === this.#mark?.bootId)
      await deleteNode(this.session.kube, old);
  }

  async awaitNewBoot(): Promise<void> {
    try {
      const node = await awaitNewBoot(this.group, this.name, this.#mark?.bootId);
      this.#tell(`Ready at ${kubeletVersion(node)}`);
    } catch (error) {
      if (hasCode(error, NEVER_JOINED)) await this.#noteFailed(true);
      throw error;
    }
  }

  /** A node that fails the user's hook stays cordoned, as one that has booted and is not yet proven. */
  async passHook(): Promise<void> {
    const { node, group, session } = this;
    if (!node || !session.spec.upgrade.hooks.postReady) return;
    const vm = group.roster.get(this.name)?.path ?? this.member.path;
    if (!cordonMark(node))
      await cordon(session.kube, node.metadata.name, { vm, template: group.template }, { bootId: '' });
    await runHook(session, 'postReady', { node: node.metadata.name, vm, group: group.name });
  }

  async restoreScheduling(): Promise<void> {
    const name = this.node?.metadata.name;
    if (!name) return;
    await unmark(this.session.kube, name, [CORDON, OUTDATED]);
    const formerUid = this.group.record.cordoned[this.name];
    if (formerUid !== undefined) await passCordonOn(this.session.kube, name, formerUid);
    // The window is worked out from the watch, which must not still count this node as out.
    const wait = { what: `${name} to be back in service`, timeoutMs: 5 * MINUTE, eager: true };
    await waitFor(this.session, wait, () =>
      cordonMark(this.node) ? new Pending('our cordon still shows') : undefined,
    );
  }

  async markAsSpare(): Promise<void> {
    if (this.node) await markSpare(this.session.kube, this.node.metadata.name, this.group.record);
  }

  /** The VM first: while it runs, deleting its Node would only hide it. */
  async delete(): Promise<void> {
    const { group, session } = this;
    await this.#orBackInService(group.size.shrink(this.member, this.#mark?.requestId));
    await group.roster.refresh();
    const wait = {
      what: `${this.name} to be deleted`,
      timeoutMs: session.spec.upgrade.bootTimeout,
      intervalMs: 50,
    };
    await waitFor(session, wait, () =>
      group.roster.follow().lists(this.name) ? new Pending('its group still lists it') : undefined,
    );
    if (this.node) await deleteNode(session.kube, this.node);
    this.#tell('deleted');
  }

  /** A failed operation has left the VM as it was. Its id goes with the cordon, so a rerun asks anew. */
  async #orBackInService(request: Promise<void>): Promise<void> {
    try {
      await request;
    } catch (error) {
      if (error instanceof FailedOperation) await this.#uncordon();
      throw error;
    }
  }

  async #uncordon(): Promise<void> {
    const name = this.#nodeName;
    if (name) await tidily(this.session, ({ kube }) => unmark(kube, name, [CORDON]));
  }

  #hasFailed(): boolean {
    return this.group.record.failed.includes(this.name) && !this.group.hasJoined(this.name);
  }

  async #noteFailed(failed: boolean): Promise<void> {
    const { record } = this.group;
    if (record.failed.includes(this.name) === failed) return;
    record.failed = failed
      ? [...record.failed, this.name]
      : record.failed.filter((name) => name !== this.name);
    await this.group.save();
  }

  #tell(message: string): void {
    say(this.session, this.name, message);
  }
}
