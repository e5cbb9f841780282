import { randomUUID } from 'node:crypto';
import { MINUTE } from '../core/duration.ts';
import { failure, type KuberollError } from '../core/errors.ts';
import { narrator, say, warn } from '../core/report.ts';
import { Pending, type Wait, waitFor } from '../core/wait.ts';
import { counted, listed } from '../core/words.ts';
import { nameOf } from '../gce/paths.ts';
import { type Instance, isDown } from '../gce/types.ts';
import { CORDON } from '../kube/annotations.ts';
import { listNodes, NODES } from '../kube/nodes.ts';
import { isFinished, podsOn, type PodSummary } from '../kube/pods.ts';
import { tolerates } from '../kube/selectors.ts';
import { bootId, isReady, type Node, readyCondition } from '../kube/types.ts';
import { cleanUp, isScript, type LockedRun, type Session } from '../session/session.ts';
import { cordon, removeAnnotations } from './cordon.ts';
import { evictEach, volumeHandles } from './evict.ts';
import { isGateOn } from './health-gate.ts';
import { runHook } from './hooks.ts';
import { awaitLoadBalancers } from './load-balancers.ts';
import { Relocation } from './relocation.ts';

const CORDON_TAINT = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

const MOST_UNCORDONS = 2;
const DEAD_AFTER = MINUTE;

interface DrainOptions {
  /** The template that the VM is going to, or empty if it is only leaving. */
  template: string;
  /** The name of its Node, if that is known. */
  node?: string;
  /** The name of a node's group. Masters have none, and run no hooks. */
  group?: string;
  /** What an earlier run's annotation says of the boot and the request no longer holds. */
  startsOver?: boolean;
  /** For a rollback. Pods that the upgrade broke use up their PodDisruptionBudget, which then protects even them. */
  deletesUnready?: boolean;
  /** Of the roll's health gate. Without it, the drain watches the workloads that it moves by itself. */
  relocation?: Relocation;
  onCordon?: (node: Node) => Promise<void>;
}

/** Cordons and empties one VM's Node, as `kubectl drain` does. After a `blocked` error the node is unharmed. */
export class Drain {
  /** As last read. Absent if the VM has none. */
  node?: Node;
  /** A request to destroy the VM has been sent, and may have got through. */
  isCommitted = false;
  #name?: string;
  /** The uid of the Node that this run has cordoned. */
  #cordoned?: string;
  #uncordons = 0;
  /** The pods that were there at the cordon, and the disks of those that stay. */
  #before = { pods: new Set<string | undefined>(), volumes: [] as string[] };
  #leaving: PodSummary[] = [];

  #notReady?: { transition?: string; since: number };

  constructor(
    private readonly run: LockedRun,
    private readonly vm: string,
    private readonly options: DrainOptions,
  ) {
    this.#name = options.node;
  }

  /** Returns once the Node is cordoned and empty, or is seen not to exist. */
  async start(run = this.run): Promise<void> {
    const { group } = this.options;
    do {
      const node = await this.#cordon(run);
      if (!node) return;
      if (group) {
        await runHook(run, 'preDrain', { node, vm: this.vm, group });
        await awaitLoadBalancers(run, this.node);
      }
      await this.#empty(run, node);
    } while (!this.node?.spec?.unschedulable);
  }

  /** Reads afresh what still keeps the VM from being destroyed. With nothing to say, `node` tells if it has a Node. */
  async objection(run: LockedRun): Promise<string | undefined> {
    // A scheduler that has not yet seen the cordon can still bind a pod. One that tolerates it would come back for ever.
    const isLeaving = (pod: PodSummary) =>
      !pod.stays &&
      (!tolerates(pod.placement.tolerations ?? [], CORDON_TAINT) || this.#before.pods.has(pod.uid));
    this.#leaving = this.#name ? (await podsOn(run.kube, this.#name)).filter(isLeaving) : [];
    const node = await this.#findNode(run);
    if (!node) return undefined;
    if (!node.spec?.unschedulable || node.metadata.uid !== this.#cordoned) return 'it is not cordoned';
    const attached = (node.status?.volumesAttached ?? [])
      .map(({ name }) => name)
      .filter((name) => !this.#before.volumes.some((kept) => name.endsWith(kept)));
    if (this.#leaving.length + attached.length === 0) return undefined;
    // A dead kubelet stops no pod and unmounts nothing. Deleting its VM does both.
    if ((await this.#isDead(run, node)) && this.#leaving.every((pod) => pod.terminating)) return undefined;
    const held = this.#leaving.find(({ heldBy }) => heldBy)?.heldBy;
    return this.#leaving.length > 0
      ? `${listed(this.#leaving.map(({ id }) => id))} did not stop${held ? ` (${held})` : ''}`
      : `${listed(attached)} did not detach`;
  }

  /** Puts the Node back into service, after a failure or an interrupt, unless its VM may be on its way out. */
  async undo(): Promise<void> {
    const name = this.#name;
    if (name && !this.isCommitted)
      await cleanUp(this.run, ({ kube }) => removeAnnotations(kube, name, [CORDON]));
  }

  blocked(cause: string, remedy = this.#remedy()): KuberollError {
    return failure('blocked', `Cannot drain ${this.#name}: ${cause}.`, remedy);
  }

  async #findNode({ kube }: Session): Promise<Node | undefined> {
    const known = this.#name ? await kube.find<Node>(`${NODES}/${this.#name}`) : undefined;
    this.node = known ?? (await listNodes(kube)).of(this.vm);
    this.#name = this.node?.metadata.name ?? this.#name;
    return this.node;
  }

  async #cordon(run: LockedRun): Promise<string | undefined> {
    const { template, startsOver, relocation, onCordon } = this.options;
    const found = await this.#findNode(run);
    if (!found) return undefined;
    const { name, uid } = found.metadata;
    if (uid === this.#cordoned && !found.spec?.unschedulable) {
      const remedy = 'The VM was kept. Find out who needs the node, and run the same command again.';
      if (++this.#uncordons > MOST_UNCORDONS)
        throw this.blocked('something else keeps uncordoning it', remedy);
      warn(
        run,
        'uncordoned',
        `Something else uncordoned ${name} in the middle of its drain.`,
        'It is drained again.',
      );
    }
    const changes =
      startsOver && !this.#cordoned ? { bootId: bootId(found) ?? '', requestId: randomUUID() } : undefined;
    this.node = await cordon(run.kube, name, { vm: this.vm, template }, changes, new Date(run.clock.now()));
    this.#cordoned = this.node?.metadata.uid;
    if (!this.node) return name;
    await relocation?.begin(this.node);
    await onCordon?.(this.node);
    return name;
  }

  async #empty(run: LockedRun, name: string): Promise<void> {
    const { relocation, group } = this.options;
    const pods = await podsOn(run.kube, name);
    const volumes = await volumeHandles(
      run.kube,
      pods.filter((pod) => pod.stays),
    );
    this.#before = { pods: new Set(pods.map(({ uid }) => uid)), volumes };
    this.#leaving = pods.filter((pod) => !pod.stays);
    if (this.#leaving.length > 0) say(run, name, `evicting ${counted(this.#leaving.length, 'pod')}`);

    const protectedPods = this.#leaving.filter((pod) => pod.doNotEvict && !isFinished(pod));
    if (protectedPods.length > 0 && run.spec.upgrade.doNotEvict === 'warn')
      say(
        run,
        name,
        `that includes ${listed(protectedPods.map(({ id }) => id))}, annotated as not to be evicted`,
      );

    const { node } = this;
    if (relocation || !node || !isGateOn(run) || !this.#leaving.some(({ owner, ready }) => owner && ready))
      return this.#evictAll(run, name, relocation);
    // A master may be on its way out because it can no longer have pods replaced.
    return Relocation.alone(run, nameOf(this.vm), !group, async (own) => {
      await own.begin(node);
      await this.#evictAll(run, name, own);
      // Where the VM comes back, so does its capacity.
      if ((await own.awaitReplacements(run)) || this.options.template) return;
      warn(
        run,
        'capacity',
        `Pods that were evicted from ${name} have no node to go to.`,
        'They may stay Pending until a node is added.',
      );
    });
  }

  /** Ends early if the Node is uncordoned meanwhile, since its pods would come back. */
  async #evictAll(run: LockedRun, name: string, relocation?: Relocation): Promise<void> {
    const wait: Wait = {
      what: `${name} to drain`,
      timeoutMs: run.spec.upgrade.drainTimeout,
      eager: true,
      code: 'blocked',
      remedy: this.#remedy(),
    };
    // The wait for another replica is the health gate's, and has its own timeout.
    for (;;) {
      const held = await waitFor(run, { ...wait, onPending: narrator(run, name) }, () =>
        this.#evictOnce(run, relocation),
      );
      if (held.length === 0) return;
      await relocation?.awaitAnotherReplica(run, held);
    }
  }

  /** Answers with the last replicas that were left running, once nothing else is left to evict. */
  async #evictOnce(run: LockedRun, relocation?: Relocation): Promise<PodSummary[] | Pending> {
    const running = this.#leaving.filter((pod) => !pod.terminating);
    const { held, pending, refusal } = await evictEach(run, running, {
      relocation,
      isNodeUp: isReady(this.node),
      mayDeleteUnready: () => this.#mayDeleteUnready(run),
    });
    if (refusal) throw this.blocked(refusal.cause, refusal.remedy);
    const objection = await this.objection(run);
    if (!objection || !this.node?.spec?.unschedulable || this.node.metadata.uid !== this.#cordoned) return [];
    return pending ?? (held.length > 0 ? held : new Pending(objection));
  }

  /** A PodDisruptionBudget protects even the pods of a dead VM, which serve nobody. A VM that is only cut off may still. */
  async #mayDeleteUnready(run: Session): Promise<boolean> {
    if (this.options.deletesUnready) return true;
    if (!this.node || isReady(this.node)) return false;
    return run.spec.upgrade.waive.includes('disruption-budget')
      ? this.#isDead(run, this.node)
      : isDown(await run.compute.find<Instance>(this.vm));
  }

  /** A node may be NotReady for a moment while its pods go on running. */
  async #isDead({ clock, compute, spec }: Session, node: Node): Promise<boolean> {
    const transition = readyCondition(node)?.lastTransitionTime;
    if (isReady(node) || this.#notReady?.transition !== transition) this.#notReady = undefined;
    if (isReady(node)) return false;
    this.#notReady ??= { transition, since: clock.now() };
    if (clock.now() - this.#notReady.since >= Math.min(DEAD_AFTER, spec.upgrade.drainTimeout / 2))
      return true;
    return isDown(await compute.find<Instance>(this.vm));
  }

  #remedy(): string {
    const { command } = this.run;
    const longer = isScript(command)
      ? 'raise `upgrade.drainTimeout` in cluster.yaml'
      : 'raise --drain-timeout';
    const mayDefer = this.options.group && (command === 'upgrade' || command === 'rollback');
    return `The VM was kept. Fix the cause and run again, ${mayDefer ? `${longer}, or go past it with --on-blocked defer` : `or ${longer}`}.`;
  }
}
