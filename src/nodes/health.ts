import { unique, uniqueBy } from '../core/collections.ts';
import { MINUTE } from '../core/duration.ts';
import { orWarn } from '../core/report.ts';
import { Pending, type Wait, waitFor } from '../core/wait.ts';
import { listed } from '../core/words.ts';
import { vmNameOf } from '../kube/node-index.ts';
import type { NodeWatch } from '../kube/node-watch.ts';
import { admits, hardTaints, STARTUP_TAINT } from '../kube/placement.ts';
import { tolerates } from '../kube/selectors.ts';
import { isReady, type Node, type Taint } from '../kube/types.ts';
import { HealthGate, type Trouble, unhealthy } from '../machine/health-gate.ts';
import type { Session } from '../session/session.ts';
import { type Moved, newHealthRecord } from '../state/health.ts';
import { brokenDaemonSets, EVERYWHERE, missingDaemons } from '../workloads/daemons.ts';
import type { NodeRole } from '../workloads/disruptions.ts';
import { isDaemon, type Replica, titleOf } from '../workloads/replicas.ts';
import type { MemberList } from './member-list.ts';
import type { NodePlan } from './types.ts';
import type { GroupWindow } from './window.ts';

/** A pod that fails this often in one soak is crashing, though it is Ready in between. */
const MOST_RELAPSES = 3;
/** How long a rollback waits, at its end, to see whether the upgrade's damage has gone. */
const REPAIR_WAIT = MINUTE;

interface RollingGroup extends GroupWindow {
  memberList: MemberList;
  counted: Set<string>;
  active: Set<string>;
  nodeOf(vm: string): Node | undefined;
  isReplaced(vm: string): boolean;
  isAbandoned(vm: string): boolean;
}

/** The health gate's questions about the new nodes of one roll. */
export class RollHealth {
  /** Taint keys that Nodes had before the roll, or that were seen to strand no pod. */
  readonly #harmless = new Set<string>();
  readonly #broken: Record<string, string[]>;

  private constructor(
    readonly gate: HealthGate,
    private readonly groups: RollingGroup[],
    /** What the upgrade that is being rolled back left short. */
    private readonly damage: Moved[],
    isResumed: boolean,
  ) {
    const { nodes, record } = gate.options;
    const old = nodes.nodes.all().filter((node) => isReady(node) && !(isResumed && isReplaced(groups, node)));
    for (const { key } of old.flatMap(hardTaints)) this.#harmless.add(key);
    this.#broken = record.brokenDaemonSets ??= brokenDaemonSets(old, gate.pods, gate.daemons);
  }

  /** `groups` must have listed their members. */
  static async open(
    run: Session,
    nodes: NodeWatch,
    groups: RollingGroup[],
    plan: NodePlan,
  ): Promise<RollHealth> {
    const { content } = plan.journal;
    const isUpgrade = plan.kind === 'upgrade';
    const damage = isUpgrade ? [] : Object.values(content.health?.moved ?? {}).flat();
    const isResumed = isUpgrade && plan.groups.some(({ resumed }) => resumed);
    const record = (isResumed && content.health) || newHealthRecord();
    content.health = record;
    const roleOf = (node: Node) => roleIn(groups, node);
    const gate = await HealthGate.open(run, { nodes, record, roleOf, isLenient: !isUpgrade });
    const health = new RollHealth(gate, groups, damage, isResumed);
    await plan.journal.save(run.store);
    return health;
  }

  /** Until the node's DaemonSet pods are Ready and its startup taints are gone, or `isNeeded` says not to wait. */
  awaitNode(
    run: Session,
    group: RollingGroup,
    vm: string,
    bootedAt: number,
    isNeeded = () => false,
  ): Promise<void> {
    const { gate } = this;
    return gate.awaitNone(run, vm, `${vm} to be ready for pods`, () => {
      const node = group.nodeOf(vm);
      // A node that has gone down again counts against the window like any other.
      if (!node || !isReady(node) || isNeeded()) return [];
      const daemons = missingDaemons(node, gate.pods, gate.daemons, bootedAt)
        .filter(({ id }) => !this.#wasBroken(id, node.metadata.name))
        .map(({ id, pod }) => this.#daemonTrouble(id, pod));
      return [...daemons, ...hardTaints(node).flatMap((taint) => this.#taintTrouble(group, node, taint))];
    });
  }

  /** Before a healthy node is drained, and at the end: nothing that the roll has done so far may be failing. */
  async awaitNoDamage(run: Session): Promise<void> {
    const { gate } = this;
    const { disruptions } = gate;
    await gate.look();
    // Only these, so that a long rollout of someone else's cannot keep the gate shut.
    const suspects = new Set(this.#suspects().map(({ uid }) => uid));
    const unattended = disruptions.unattended();
    const left = uniqueBy(
      unattended.flatMap((vm) => disruptions.movedBy(vm)),
      titleOf,
    );
    await gate.awaitNone(run, run.spec.name, 'the workloads on the new nodes to be Ready', async (isLast) => {
      const failing = this.#suspects().filter(({ uid }) => suspects.has(uid));
      const workloads = failing.filter((pod) => !isDaemon(pod)).map(({ workload }) => workload);
      return [
        ...failing.filter(isDaemon).map((pod) => this.#daemonTrouble(pod.workload.id, pod)),
        ...(await gate.shortOf(run, uniqueBy([...left, ...workloads], titleOf), undefined, isLast)),
      ];
    });
    for (const vm of unattended) if (!disruptions.inWindow.has(vm)) disruptions.close(vm);
  }

  /** One look in a soak. `relapses` counts, by pod, how often it has stopped being Ready. */
  async keepWatching(run: Session, relapses: Map<string, number>): Promise<void> {
    await this.gate.look();
    const suspects = this.#suspects();
    for (const { uid } of suspects) relapses.set(uid, (relapses.get(uid) ?? 0) + 1);
    const pod = suspects.find(({ uid }) => (relapses.get(uid) ?? 0) >= MOST_RELAPSES);
    if (pod)
      throw unhealthy(run, { workload: pod.workload, state: 'keeps failing in the soak', pods: [pod] });
    if (suspects.length > 0) await this.awaitNoDamage(run);
  }

  /** The titles of the workloads that a rollback or an abort has given up on. It warns of older damage. */
  async finish(run: Session): Promise<string[]> {
    const { gate } = this;
    await this.awaitNoDamage(run);
    const isShort = ({ workload, ready }: Moved) => {
      const pods = gate.pods.of(workload);
      return pods.filter((pod) => pod.isReady).length < Math.min(ready, pods.length);
    };
    const timeoutMs = Math.min(REPAIR_WAIT, run.spec.upgrade.healthTimeout);
    const wait: Wait = {
      what: 'the workloads that the upgrade broke to be Ready',
      timeoutMs,
      intervalMs: 50,
      code: 'workload-unhealthy',
    };
    await orWarn(run, 'workload-unhealthy', 'Look at them with `kubectl describe`.', () =>
      waitFor(run, wait, async (isLast) => {
        await gate.look(isLast);
        const short = unique(this.damage.filter(isShort).map(({ workload }) => titleOf(workload)));
        return short.length > 0 ? new Pending(`${listed(short)} did not recover`) : undefined;
      }),
    );
    return [...gate.givenUp];
  }

  #suspects(): Replica[] {
    if (this.gate.options.isLenient) return [];
    return this.gate.disruptions
      .suspects()
      .filter((pod) => !(isDaemon(pod) && this.#wasBroken(pod.workload.id, pod.node)));
  }

  #wasBroken(id: string, node = ''): boolean {
    const nodes = this.#broken[id] ?? [];
    if (!nodes.includes(EVERYWHERE)) return nodes.includes(node);
    // It may only have been starting, or rolling out, when the roll began.
    const index = this.gate.options.nodes.nodes;
    const onOld = this.gate.pods.of({ kind: 'DaemonSet', id }).filter((pod) => {
      const host = index.named(pod.node ?? '');
      return host && !isReplaced(this.groups, host);
    });
    const hasRecovered =
      !this.gate.options.isLenient && onOld.length > 0 && onOld.every((pod) => pod.isReady);
    if (hasRecovered) delete this.#broken[id];
    return !hasRecovered;
  }

  #daemonTrouble(id: string, pod?: Replica): Trouble {
    const state = !pod
      ? 'has made no pod there'
      : pod.isReady
        ? 'has not reported since the boot'
        : 'is not Ready';
    const pods = pod && !pod.isReady ? [pod] : [];
    return {
      workload: { kind: 'DaemonSet', id },
      state,
      pods,
      giveUp: () => void (this.#broken[id] = [EVERYWHERE]),
    };
  }

  /** A taint of the user's own is theirs to add, unless it leaves a pod of this group with nowhere to go. */
  #taintTrouble(group: RollingGroup, node: Node, taint: Taint): Trouble[] {
    const { key, effect } = taint;
    if (this.#harmless.has(key)) return [];
    const giveUp = () => void this.#harmless.add(key);
    const stranded = STARTUP_TAINT.test(key) ? undefined : this.#strandedPod(group, taint, node);
    if (!stranded && !STARTUP_TAINT.test(key)) {
      giveUp();
      return [];
    }
    const harm = stranded ? `, which ${titleOf(stranded.workload)} does not tolerate` : '';
    const state = `still has the taint ${key}:${effect}${harm}`;
    return [{ workload: { kind: 'Node', id: node.metadata.name }, state, pods: [], giveUp }];
  }

  #strandedPod(group: RollingGroup, taint: Taint, node: Node): Replica | undefined {
    const { pods, options } = this.gate;
    const outdated = new Set(
      group.memberList
        .members()
        .flatMap(({ name, template }) => (template === group.template ? [] : (group.nodeOf(name) ?? []))),
    );
    const staying = options.nodes.nodes
      .all()
      .filter((other) => other === node || (!outdated.has(other) && !other.spec?.unschedulable));
    const toMove = [...outdated]
      .flatMap((old) => pods.on(old))
      .filter((pod) => pod.isReady && !isDaemon(pod));
    return uniqueBy(toMove, ({ workload }) => titleOf(workload)).find(
      ({ rules }) =>
        !tolerates(rules.tolerations ?? [], taint) && !staying.some((other) => admits(other, rules)),
    );
  }
}

function memberOf(groups: RollingGroup[], node: Node) {
  const vm = vmNameOf(node);
  const group = groups.find((one) => one.memberList.get(vm) && one.nodeOf(vm) === node);
  return group && { group, vm };
}

/** Made by this upgrade, or by an earlier attempt at it. */
function isReplaced(groups: RollingGroup[], node: Node): boolean {
  const member = memberOf(groups, node);
  return member !== undefined && (member.group.isReplaced(member.vm) || member.group.isAbandoned(member.vm));
}

function roleIn(groups: RollingGroup[], node: Node): NodeRole {
  const { group, vm = '' } = memberOf(groups, node) ?? {};
  if (group?.isAbandoned(vm)) return 'abandoned';
  const isInService =
    group?.counted.has(vm) && !group.active.has(vm) && !group.arriving.includes(vm) && !group.isOut(vm);
  return isInService && group?.isReplaced(vm) ? 'new' : 'other';
}
