import { SECOND } from '../core/duration.ts';
import { hasCode, KuberollError } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import type { Kube } from './client.ts';
import { NodeIndex } from './node-index.ts';
import { NODES, slimNode } from './nodes.ts';
import type { Node } from './types.ts';

/** Every Node, kept current by one watch until the runtime's signal aborts. */
export class NodeWatch {
  readonly #index = new NodeIndex();
  #resourceVersion = '';
  #failure?: { error: unknown };

  private constructor(private readonly kube: Kube) {}

  static async start(kube: Kube, runtime: Runtime): Promise<NodeWatch> {
    const watch = new NodeWatch(kube);
    await watch.#list();
    watch.#follow(runtime).catch((error: unknown) => (watch.#failure = { error }));
    return watch;
  }

  /** Throws once the watch has failed for good, so that nothing is decided on an old picture. */
  get nodes(): NodeIndex {
    if (this.#failure) throw this.#failure.error;
    return this.#index;
  }

  /** With every change made before this call, our own too, which a watch may not have brought yet. */
  async current(): Promise<NodeIndex> {
    await this.#list();
    return this.nodes;
  }

  async #list(): Promise<void> {
    const { items, resourceVersion } = await this.kube.scan(NODES, slimNode);
    this.#index.reset(items);
    this.#resourceVersion = resourceVersion;
  }

  async #follow({ clock, signal }: Runtime): Promise<void> {
    for (;;) {
      try {
        await this.kube.watch<Node>(NODES, this.#resourceVersion, ({ type, object }) => {
          this.#resourceVersion = object.metadata.resourceVersion ?? this.#resourceVersion;
          if (type === 'DELETED') this.#index.remove(object);
          else this.#index.put(slimNode(object));
        });
      } catch (error) {
        if (!hasCode(error, 'expired') && !(error instanceof KuberollError && error.transient)) throw error;
        await this.#list();
      }
      await clock.sleep(SECOND / 4, signal);
    }
  }
}
