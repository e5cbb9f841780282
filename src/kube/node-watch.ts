import { SECOND } from '../core/duration.ts';
import { hasCode, KuberollError } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { Kube } from './client.ts';
import type { Connection } from './connection.ts';
import { NodeIndex } from './node-index.ts';
import { NODES, slimNode } from './nodes.ts';
import type { Node } from './types.ts';

/** Every Node, kept current by one watch until the runtime's signal aborts. */
export class NodeWatch {
  readonly #index = new NodeIndex();
  #following?: AbortController;
  #failure?: { error: unknown };

  private constructor(
    private readonly connection: Connection,
    private readonly runtime: Runtime,
  ) {}

  static async start(connection: Connection, runtime: Runtime): Promise<NodeWatch> {
    const watch = new NodeWatch(connection, runtime);
    await watch.catchUp();
    return watch;
  }

  /** Throws once the watch has failed for good, so that nothing is decided on an old picture. */
  get nodes(): NodeIndex {
    if (this.#failure) throw this.#failure.error;
    return this.#index;
  }

  /** Starts again from a list, which has every change so far. A watch may lag behind even our own. */
  async catchUp(): Promise<void> {
    this.#following?.abort();
    this.#following = new AbortController();
    const replaced = this.#following.signal;
    const signal = AbortSignal.any([this.runtime.signal, replaced]);
    const kube = new Kube(this.connection, { ...this.runtime, signal });
    this.#follow(kube, await this.#list(kube), signal).catch((error: unknown) => {
      if (!replaced.aborted) this.#failure = { error };
    });
  }

  async #list(kube: Kube): Promise<string> {
    const { items, resourceVersion } = await kube.scan(NODES, slimNode);
    this.#index.reset(items);
    return resourceVersion;
  }

  async #follow(kube: Kube, resourceVersion: string, signal: AbortSignal): Promise<void> {
    for (;;) {
      try {
        await kube.watch<Node>(NODES, resourceVersion, ({ type, object }) => {
          resourceVersion = object.metadata.resourceVersion ?? resourceVersion;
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
