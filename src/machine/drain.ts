import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import { MINUTE } from '../core/duration.ts';
import { failure, type KuberollError } from '../core/errors.ts';
import { say, warn } from '../core/report.ts';
import { Pending, type Wait, waitFor } from '../core/wait.ts';
import { counted, listed } from '../core/words.ts';
import { type Instance, isDown } from '../gce/types.ts';
import { CORDON } from '../kube/annotations.ts';
import { listNodes, NODES } from '../kube/nodes.ts';
import { isBare, losesData, podsOn, type PodSummary } from '../kube/pods.ts';
import { tolerates } from '../kube/selectors.ts';
import { bootId, isReady, type Node, readyCondition } from '../kube/types.ts';
import { cleanUp, howToWaive, isScript, type LockedRun, type Session } from '../session/session.ts';
import { cordon, removeAnnotations } from './cordon.ts';
import { evict, volumeHandles } from './evict.ts';
import { runHook } from './hooks.ts';

const CORDON_TAINT = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
const EVICTIONS_AT_ONCE = 16;
const MOST_UNCORDONS = 2;
const DEAD_AFTER = MINUTE;

const LOSSES = [
  { check: 'bare-pods', loses: isBare, why: 'has no controller to make it again' },
  { check: 'empty-dir', loses: losesData, why: 'has data in an emptyDir volume' },
];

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
      if (group) await runHook(run, 'preDrain', { node, vm: this.vm, group });
      await this.#evictAll(run, node);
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
    return this.#leaving.length > 0
      ? `${listed(this.#leaving.map(({ id }) => id))} did not stop`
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
    const { template, startsOver, onCordon } = this.options;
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
    this.node = await cordon(run.kube, name, { vm: this.vm, template }, changes);
    this.#cordoned = this.node?.metadata.uid;
    if (this.node) await onCordon?.(this.node);
    return name;
  }

  /** Ends early if the Node is uncordoned meanwhile, since its pods would come back. */
  async #evictAll(run: LockedRun, name: string): Promise<void> {
    const { drainTimeout, waive } = run.spec.upgrade;
    const pods = await podsOn(run.kube, name);
    const volumes = await volumeHandles(
      run.kube,
      pods.filter((pod) => pod.stays),
    );
    this.#before = { pods: new Set(pods.map(({ uid }) => uid)), volumes };
    this.#leaving = pods.filter((pod) => !pod.stays);
    if (this.#leaving.length > 0) say(run, name, `evicting ${counted(this.#leaving.length, 'pod')}`);

    const wait: Wait = {
      what: `${name} to drain`,
      timeoutMs: drainTimeout,
      eager: true,
      code: 'blocked',
      remedy: this.#remedy(),
    };
    await waitFor(run, wait, async () => {
      const running = this.#leaving.filter((pod) => !pod.terminating);
      // The plan checked for these, but they may have come since.
      for (const { check, loses, why } of LOSSES.filter((loss) => !waive.includes(loss.check))) {
        const pod = running.find(loses);
        if (pod)
          throw this.blocked(
            `pod ${pod.id} ${why}`,
            `The VM was kept. Let the pod finish and run again, or go on with ${howToWaive(run.command, check)}.`,
          );
      }
      const answers = await pMap(running, (pod) => evict(run.kube, pod, this.options.deletesUnready), {
        concurrency: EVICTIONS_AT_ONCE,
      });
      for (const answer of answers) if (answer && 'refusal' in answer) throw this.blocked(answer.refusal);
      const objection = await this.objection(run);
      if (!objection || !this.node?.spec?.unschedulable || this.node.metadata.uid !== this.#cordoned)
        return undefined;
      return answers.find((answer) => answer instanceof Pending) ?? new Pending(objection);
    });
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
