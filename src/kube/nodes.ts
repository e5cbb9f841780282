import { clauseOf, KuberollError, orFailure, unless } from '../core/errors.ts';
import { retryOnConflict } from '../core/retry.ts';
import { Pending } from '../core/wait.ts';
import type { Kube, KubeReader } from './client.ts';
import { NodeIndex } from './node-index.ts';
import type { Node } from './types.ts';

export const NODES = '/api/v1/nodes';

/** Without its image list and field history, which are most of a Node's size. */
export function slimNode({ metadata, spec, status = {} }: Node): Node {
  const { name, uid, creationTimestamp, deletionTimestamp, finalizers, labels, annotations } = metadata;
  const { conditions, allocatable, nodeInfo, volumesAttached } = status;
  return {
    metadata: { name, uid, creationTimestamp, deletionTimestamp, finalizers, labels, annotations },
    spec,
    status: { conditions, allocatable, nodeInfo, volumesAttached },
  };
}

export interface NodePatch {
  annotations?: Record<string, string | null>;
  labels?: Record<string, string | null>;
  spec?: Node['spec'];
}

/** Patches the Node as it is now, deciding again if it changes meanwhile. `undefined` if there is no such Node. */
export function editNode(kube: Kube, name: string, edit: (node: Node) => NodePatch | undefined) {
  const path = `${NODES}/${name}`;
  return retryOnConflict(['conflict'], async () => {
    const node = await kube.find<Node>(path);
    const patch = node && edit(node);
    if (!patch) return node;
    const { spec, ...fields } = patch;
    const metadata = { resourceVersion: node.metadata.resourceVersion, ...fields };
    return unless(['not-found'], kube.patch<Node>(path, { metadata, spec }));
  });
}

export async function listNodes(kube: KubeReader): Promise<NodeIndex> {
  return new NodeIndex((await kube.scan(NODES, slimNode)).items);
}

/** One try: a lone master takes the API with it, so its absence is no reason to wait. */
export async function hasApi(kube: KubeReader): Promise<boolean> {
  return Boolean(await unless(['unreachable', 'untrusted', 'kube-rejected'], kube.probe(`${NODES}?limit=1`)));
}

/** One try, for a poll: a load balancer may still be sending requests to a master that is away. */
export async function peek<T>(kube: KubeReader, path: string): Promise<T | Pending> {
  const answer = await orFailure(kube.probe<T>(path));
  return answer instanceof KuberollError ? new Pending(clauseOf(answer)) : answer;
}

/** Its kubelet has left it to a cloud controller, which has not come to it yet. It is Ready, but takes no pods. */
export const isUninitialised = (node?: Node) =>
  node?.spec?.taints?.some(({ key }) => key === 'node.cloudprovider.kubernetes.io/uninitialized') ?? false;

export const UNINITIALISED = 'no cloud controller has initialised its Node';
