import { when } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import { hasCode } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { Pending, waitFor } from '../core/wait.ts';
import { FailedOperation } from '../gce/errors.ts';
import type { Member } from '../gce/groups.ts';
import { CORDON, cordonAnnotation, isCordonedByOperator, OUTDATED } from '../kube/annotations.ts';
import { NODES } from '../kube/nodes.ts';
import { bootId, kubeletVersion, type Node } from '../kube/types.ts';
import { cordon, annotateSurge, passCordonOn, removeAnnotations } from '../machine/cordon.ts';
import { deleteNode, destroy, type Destruction } from '../machine/destroy.ts';
import { Drain } from '../machine/drain.ts';
import { runHook } from '../machine/hooks.ts';
import { revise } from '../session/session.ts';
import { Arrival } from './arrival.ts';
import type { GroupRoll } from './group.ts';

/** One VM and its Node, and the steps that they go through. Each looks before it acts, so each can be run again. */
export class Machine {
  readonly name: string;
  /** The boot that is being replaced. */
  #oldBoot?: string;
  /** An earlier run had begun on it, so its VM may be on its way out already. */
  #wasBegun = false;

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

  /** `template` is where it is going, or empty if it is only leaving. If the drain fails, the node goes back into service. */
  async drain(template: string, { outlastsFailures = false } = {}): Promise<Drain> {
    const { group, session, node } = this;
    this.#wasBegun = cordonAnnotation(node) !== undefined;
    const drain = new Drain(session, this.member.path, {
      template,
      node: node?.metadata.name,
      group: group.name,
      // The request that made a VM which never joined must not pass for the one that tries again.
      startsOver: group.record.failed.includes(this.name) && !group.hasJoined(this.name),
      deletesUnready: group.record.state === 'rolling-back',
      onCordon: (cordoned) => this.#noteCordon(cordoned),
    });
    const signal = AbortSignal.any([session.signal, ...when(!outlastsFailures, group.roll.halted.signal)]);
    try {
      await drain.start(revise(session, { signal }));
      signal.throwIfAborted();
      return drain;
    } catch (error) {
      return this.#backInService(drain, error);
    }
  }

  async recreate(drain: Drain): Promise<void> {
    const { group, session, name } = this;
    this.#oldBoot = cordonAnnotation(drain.node)?.bootId;
    if (drain.node && bootId(drain.node) !== this.#oldBoot) {
      await group.memberList.refresh();
      // Either an earlier run recreated it, or it has merely rebooted, and this is the boot to replace.
      if (group.memberList.get(name)?.template === group.template) return;
      const purpose = { vm: this.member.path, template: group.template };
      await cordon(session.kube, drain.node.metadata.name, purpose, { bootId: bootId(drain.node) });
    }
    this.#tell('recreating');
    const destruction: Destruction = {
      path: this.member.path,
      group: group.path,
      recreate: true,
      drain,
      exceptions: ['no-node'],
      precondition: () => group.noticeChanges(),
    };
    await destroy(session, destruction).catch((error: unknown) => this.#backInService(drain, error));
    this.#oldBoot = cordonAnnotation(drain.node)?.bootId;
    group.memberList.forgetFailure(name);
    await this.#noteFailed(false);
    // After a reply that was long in coming, the Node may be the new VM's already.
    const old =
      drain.node && group.boot.mustDeleteNode?.(drain.node)
        ? await session.kube.find<Node>(`${NODES}/${drain.node.metadata.name}`)
        : undefined;
    if (old && bootId(old) === this.#oldBoot) await deleteNode(session, old);
  }

  /** False if it came up from another template, and so is still outdated. */
  async awaitNewBoot(): Promise<boolean> {
    try {
      const node = await new Arrival(this.group, this.name, this.#oldBoot).wait();
      this.#tell(node ? `Ready at ${kubeletVersion(node)}` : 'came up from another template');
      if (!node) await this.#noteFailed(true);
      return node !== undefined;
    } catch (error) {
      if (hasCode(error, 'never-joined')) await this.#noteFailed(true);
      throw error;
    }
  }

  /** A node that fails the user's hook stays cordoned, as one that has booted and is not yet proven. */
  async passHook(): Promise<void> {
    const { node, group, session } = this;
    if (!node || !session.spec.upgrade.hooks.postReady) return;
    const vm = group.memberList.get(this.name)?.path ?? this.member.path;
    if (!cordonAnnotation(node))
      await cordon(session.kube, node.metadata.name, { vm, template: group.template }, { bootId: '' });
    await runHook(session, 'postReady', { node: node.metadata.name, vm, group: group.name });
  }

  async restoreScheduling(): Promise<void> {
    const name = this.node?.metadata.name;
    if (!name) return;
    await removeAnnotations(this.session.kube, name, [CORDON, OUTDATED]);
    const formerUid = this.group.record.cordoned[this.name];
    if (formerUid !== undefined) await passCordonOn(this.session.kube, name, formerUid);
    // The window is worked out from the watch, which must not still count this node as out.
    const { watch } = this.group.roll;
    const isShown = () => (cordonAnnotation(this.node) ? new Pending('our cordon still shows') : undefined);
    await waitFor(
      this.session,
      { what: `${name} to be back in service`, timeoutMs: 5 * SECOND, eager: true },
      (isLast) => (isLast ? watch.catchUp() : isShown()),
    );
  }

  async annotateAsSurge(): Promise<void> {
    if (this.node) await annotateSurge(this.session.kube, this.node.metadata.name, this.group.record);
  }

  /** The VM first: while it runs, deleting its Node would only hide it. False if the group has no surge left to give up. */
  async delete(drain: Drain): Promise<boolean> {
    const { group, session } = this;
    const shrinking = group.size.shrink(this.member, drain);
    if (!(await shrinking.catch((error: unknown) => this.#backInService(drain, error)))) {
      await this.restoreScheduling();
      return false;
    }

    await group.memberList.refresh();
    const wait = {
      what: `${this.name} to be deleted`,
      timeoutMs: session.spec.upgrade.bootTimeout,
      intervalMs: 50,
    };
    await waitFor(session, wait, async (isLast) => {
      if (isLast) await group.memberList.refresh();
      return group.memberList.follow().lists(this.name) ? new Pending('its group still lists it') : undefined;
    });
    const node = drain.node ?? this.node;
    if (node) await deleteNode(session, node);
    this.#tell('deleted');
    return true;
  }

  /** The id of a failed request goes with the cordon, so a rerun asks again. */
  async #backInService(drain: Drain, error: unknown): Promise<never> {
    if (!this.#wasBegun || error instanceof FailedOperation || hasCode(error, 'blocked')) await drain.undo();
    throw error;
  }

  /** An operator may have cordoned or uncordoned it since the plan, and our annotation may go with the Node. */
  async #noteCordon(node: Node): Promise<void> {
    const { cordoned } = this.group.record;
    if (isCordonedByOperator(node)) cordoned[this.name] = node.metadata.uid ?? '';
    else if (cordoned[this.name] === node.metadata.uid) delete cordoned[this.name];
    await this.group.save();
    this.#tell('cordoned');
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
