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
import { Relocation } from '../machine/relocation.ts';
import { Arrival } from './arrival.ts';
import type { GroupRoll } from './group.ts';
import { untilHalted } from './roll.ts';

/** One VM and its Node, and the steps that they go through. Each looks before it acts, so each can be run again. */
export class Machine {
  readonly name: string;
  /** The boot that is being replaced. */
  #oldBoot?: string;
  /** An earlier run had begun on it, so its VM may be on its way out already. */
  #wasBegun = false;
  #bootedAt = 0;
  /** Absent if the health gate is waived. */
  readonly #relocation?: Relocation;

  constructor(
    private readonly group: GroupRoll,
    private readonly member: Member,
    { isLeaving }: { isLeaving: boolean },
  ) {
    this.name = member.name;
    const { health } = group.roll;
    this.#relocation = health && new Relocation(health.gate, this.name, isLeaving);
  }

  /** Its place in the window is free again. */
  release(): void {
    this.#relocation?.end();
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
      relocation: this.#relocation,
      onCordon: (cordoned) => this.#noteCordon(cordoned),
    });
    const run = outlastsFailures ? session : untilHalted(group.roll);
    return this.whileDrained(drain, async () => {
      await drain.start(run);
      run.signal.throwIfAborted();
      return drain;
    });
  }

  /** If `work` fails, the node goes back into service. */
  whileDrained<T>(drain: Drain, work: () => Promise<T>): Promise<T> {
    return work().catch((error: unknown) => this.#backInService(drain, error));
  }

  /** While the VM could still take its pods back. False if they can be scheduled only once it is replaced. */
  async awaitReplacementPods(): Promise<boolean> {
    return (await this.#relocation?.awaitReplacements(untilHalted(this.group.roll))) ?? true;
  }

  async awaitWorkloads(): Promise<void> {
    await this.#relocation?.awaitRecovery(untilHalted(this.group.roll));
  }

  async recreate(drain: Drain): Promise<void> {
    const { group, session, name } = this;
    this.#oldBoot = cordonAnnotation(drain.node)?.bootId;
    if (drain.node && bootId(drain.node) !== this.#oldBoot) {
      await group.memberList.refresh();
      // Either an earlier run recreated it, or it has merely rebooted, and this is the boot to replace.
      if (group.memberList.get(name)?.template === group.template) return this.#noteRecreated();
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
    await this.#noteRecreated();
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
      const arrival = new Arrival(this.group, this.name, this.#oldBoot);
      const node = await arrival.wait();
      this.#bootedAt = arrival.bootedAt;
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
    await this.#keepCordoned();
    await runHook(session, 'postReady', { node: node.metadata.name, vm: this.#path(), group: group.name });
  }

  /** So does one that fails the health gate. It is uncordoned early only for pods that can run nowhere else. */
  async passHealthGate(): Promise<void> {
    const { group, name, session } = this;
    const { health } = group.roll;
    // Its DaemonSet pods may depend on those, as they do on DNS.
    const isNeeded = () => this.#relocation?.needsVmReplaced() ?? false;
    try {
      await health?.awaitNode(session, group, name, this.#bootedAt, isNeeded);
      await this.restoreScheduling();
      await health?.awaitNode(session, group, name, this.#bootedAt);
    } catch (error) {
      if (hasCode(error, 'workload-unhealthy')) await this.#keepCordoned();
      throw error;
    }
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

  #path(): string {
    return this.group.memberList.get(this.name)?.path ?? this.member.path;
  }

  async #keepCordoned(): Promise<void> {
    const { node, group, session } = this;
    if (node && !cordonAnnotation(node))
      await cordon(
        session.kube,
        node.metadata.name,
        { vm: this.#path(), template: group.template },
        { bootId: '' },
      );
  }

  async #noteRecreated(): Promise<void> {
    const { record } = this.group;
    if (!record.forced?.includes(this.name)) return;
    record.forced = record.forced.filter((name) => name !== this.name);
    await this.group.save();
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
