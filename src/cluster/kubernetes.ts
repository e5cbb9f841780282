import { failure } from '../core/errors.ts';
import { inZone } from '../gce/paths.ts';
import type { Access } from '../kube/kubeconfig.ts';
import { NodeIndex } from '../kube/node-index.ts';
import { NODES, slimNode } from '../kube/nodes.ts';
import type { Node } from '../kube/types.ts';
import type { Session } from '../session/session.ts';
import type { Group } from './groups.ts';

export interface ClusterView {
  access: Access;
  /** Of the API server that answered. */
  version: string;
  nodes: NodeIndex;
}

export async function observeCluster({ kube }: Session): Promise<ClusterView> {
  // One request first: if the server is out of reach, it is tried and reported once.
  const { gitVersion } = await kube.get<{ gitVersion: string }>('/version');
  const { items } = await kube.scan(NODES, slimNode);
  return { access: await kube.access(), version: gitVersion, nodes: new NodeIndex(items) };
}

/** Draining through another cluster's context would empty its nodes, and destroy ours undrained. */
export function assertSameCluster({ spec }: Session, groups: Group[], { nodes, access }: ClusterView): void {
  const members = groups.flatMap((group) => group.members);
  if (members.length === 0 || members.some((member) => nodes.of(member.path))) return;
  // A failed roll may have left no node, but a master still tells. Its bare name would not: many clusters share it.
  const master = nodes.of(inZone(spec.project, spec.zone, 'instances', `${spec.name}-master`));
  if (master?.spec?.providerID) return;
  throw failure(
    'wrong-context',
    `Kubeconfig context "${access.context}" is not this cluster's: none of its Nodes is a VM of ${groups[0]?.name}.`,
    `Pass --context, or run \`kubectl config use-context ${spec.project}_${spec.name}\`.`,
  );
}

export function isMasterNode({ metadata }: Node, cluster: string): boolean {
  const roles = ['control-plane', 'master'].map((role) => `node-role.kubernetes.io/${role}`);
  return (
    roles.some((role) => metadata.labels?.[role] !== undefined) ||
    new RegExp(`^${cluster}-master(-\\w{1,3})?(\\.|$)`).test(metadata.name)
  );
}
