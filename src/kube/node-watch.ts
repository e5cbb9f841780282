import { coalesced } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import { hasCode, KuberollError } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { Kube } from './client.ts';
import type { Connection } from './connection.ts';
import { NodeIndex } from './node-index.ts';
import { NODES, slimNode } from './nodes.ts';
import type { Node } from './types.ts';

/** A connection can die without a word, so a watch that says nothing for this long is checked against a list. */
const LONGEST_SILENCE = 30 * SECOND;

/** Every Node, kept current by one watch until the runtime's signal aborts. */
export class NodeWatch {
  /** The names of the Nodes that the cluster autoscaler was seen to pick for deletion. */
  readonly scaledDown = new Set<string>();
  readonly #index = new NodeIndex();
  #following?: AbortController;
  #failure?: { error: unknown };
  #heardAt = 0;

  private constructor(
    private readonly connection: Connection,
    private readonly runtime: Runtime,
  ) {}

  static async start(connection: Connection, runtime: Runtime): Promise<NodeWatch> {
    const watch = new NodeWatch(connection, runtime);
    await watch.catchUp();
    watch.#checkSilences().catch((error: unknown) => (watch.#failure = { error }));
    return watch;
  }

  /** Throws once the watch has failed for good, so that nothing is decided on an old picture. */
  get nodes(): NodeIndex {
    if (this.#failure) throw this.#failure.error;
    return this.#index;
  }

  /** Starts again from a list, which has every change so far. A watch may lag behind even our own. */
  readonly catchUp = coalesced(async () => {
    this.#following?.abort();
    this.#following = new AbortController();
    const replaced = this.#following.signal;
    const signal = AbortSignal.any([this.runtime.signal, replaced]);
    const kube = new Kube(this.connection, { ...this.runtime, signal });
    this.#follow(kube, await this.#list(kube), signal).catch((error: unknown) => {
      if (!replaced.aborted) this.#failure = { error };
    });
  });

  /** For a verdict, which must not rest on a watch that has gone quiet. */
  async current(): Promise<NodeIndex> {
    if (this.runtime.clock.now() - this.#heardAt >= LONGEST_SILENCE) await this.catchUp();
    return this.nodes;
  }

  async #checkSilences(): Promise<never> {
    const { clock, signal } = this.runtime;
    for (;;) {
      await clock.sleep(Math.max(SECOND, this.#heardAt + LONGEST_SILENCE - clock.now()), signal);
      await this.current();
    }
  }

  #note({ metadata: { name }, spec }: Node): void {
    if (spec?.taints?.some(({ key }) => key === 'ToBeDeletedByClusterAutoscaler')) this.scaledDown.add(name);
    else this.scaledDown.delete(name);
  }

  async #list(kube: Kube): Promise<string> {
    const askedAt = this.runtime.clock.now();
    const { items, resourceVersion } = await kube.scan(NODES, slimNode);
    this.#heardAt = askedAt;
    this.#index.reset(items);
    for (const node of items) this.#note(node);
    return resourceVersion;
  }

  async #follow(kube: Kube, resourceVersion: string, signal: AbortSignal): Promise<void> {
    for (;;) {
      try {
        await kube.watch<Node>(NODES, resourceVersion, ({ type, object }) => {
          if (signal.aborted) return;
          this.#heardAt = this.runtime.clock.now();
          resourceVersion = object.metadata.resourceVersion ?? resourceVersion;
          this.#note(object);
          if (type === 'DELETED') this.#index.remove(object);
          else this.#index.put(slimNode(object));
        });
      } catch (error) {
        if (!hasCode(error, 'expired') && !(error instanceof KuberollError && error.transient)) throw error;
        resourceVersion = await this.#list(kube);
      }
      await this.runtime.clock.sleep(SECOND / 4, signal);
    }
  }
}
