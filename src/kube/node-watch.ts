import type { Runtime } from '../core/runtime.ts';
import type { Connection } from './connection.ts';
import { NodeIndex } from './node-index.ts';
import { NODES, slimNode } from './nodes.ts';
import type { Node } from './types.ts';
import { Watch } from './watch.ts';

/** Every Node, kept current until the runtime's signal aborts. */
export class NodeWatch extends Watch<Node, Node, NodeIndex> {
  /** The names of the Nodes that the cluster autoscaler was seen to pick for deletion. */
  readonly scaledDown = new Set<string>();

  static async start(connection: Connection, runtime: Runtime): Promise<NodeWatch> {
    const slim = (node: Node) => slimNode(watch.#note(node));
    const watch: NodeWatch = new NodeWatch(connection, runtime, {
      path: NODES,
      slim,
      index: new NodeIndex(),
    });
    await watch.catchUp();
    watch.keepCurrent();
    return watch;
  }

  get nodes(): NodeIndex {
    return this.items;
  }

  #note(node: Node): Node {
    const { metadata, spec } = node;
    if (spec?.taints?.some(({ key }) => key === 'ToBeDeletedByClusterAutoscaler'))
      this.scaledDown.add(metadata.name);
    else this.scaledDown.delete(metadata.name);
    return node;
  }
}
