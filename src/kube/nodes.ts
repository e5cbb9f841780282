import { hasCode, unless } from '../core/errors.ts';
import type { Kube } from './client.ts';
import type { Node } from './types.ts';

export const NODES = '/api/v1/nodes';

const MOST_CONFLICTS = 10;

/** Without its image list and field history, which are most of a Node's size. */
export function slimNode({ metadata, spec, status = {} }: Node): Node {
  const { name, uid, creationTimestamp, labels, annotations } = metadata;
  const { conditions, allocatable, nodeInfo, volumesAttached } = status;
  return {
    metadata: { name, uid, creationTimestamp, labels, annotations },
    spec,
    status: { conditions, allocatable, nodeInfo, volumesAttached },
  };
}

export interface NodePatch {
  annotations?: Record<string, string | null>;
  spec?: Node['spec'];
}

/** Patches the Node as it is now, deciding again if it changes meanwhile. `undefined` if there is no such Node. */
export async function editNode(kube: Kube, name: string, edit: (node: Node) => NodePatch | undefined) {
  const path = `${NODES}/${name}`;
  for (let conflicts = 0; ; conflicts++) {
    const node = await kube.find<Node>(path);
    const patch = node && edit(node);
    if (!patch) return node;
    const metadata = { resourceVersion: node.metadata.resourceVersion, annotations: patch.annotations };
    try {
      return await unless(['not-found'], kube.patch<Node>(path, { metadata, spec: patch.spec }));
    } catch (error) {
      if (!hasCode(error, 'conflict') || conflicts === MOST_CONFLICTS) throw error;
    }
  }
}

export function deleteNode(kube: Kube, { metadata }: Node): Promise<void> {
  return kube.delete(`${NODES}/${metadata.name}`, metadata.uid);
}
