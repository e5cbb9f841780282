import { X509Certificate } from 'node:crypto';
import { bootOf } from '../boot/boot.ts';
import { failure } from '../core/errors.ts';
import type { Member } from '../gce/groups.ts';
import { inZone, pathOf } from '../gce/paths.ts';
import type { Instance } from '../gce/types.ts';
import type { Access } from '../kube/kubeconfig.ts';
import type { NodeIndex } from '../kube/node-index.ts';
import { listNodes } from '../kube/nodes.ts';
import type { Node } from '../kube/types.ts';
import type { Reader } from '../session/session.ts';

export interface KubernetesView {
  access: Access;
  /** Of the API server that answered. */
  version: string;
  nodes: NodeIndex;
}

/** What Compute Engine says that the cluster is made of. */
interface Machines {
  members: () => Promise<Member[]>;
  masterVms: () => Promise<Instance[]>;
}

export async function observeKubernetes(reader: Reader, machines: Machines): Promise<KubernetesView> {
  const { kube } = reader;
  // One request first: if the server is out of reach, it is tried and reported once.
  const { gitVersion } = await kube.get<{ gitVersion: string }>('/version');
  const nodes = await listNodes(kube);
  await assertOwnContext(reader, machines, nodes);
  return { access: await kube.access(), version: gitVersion, nodes };
}

/** Through another cluster's context we would drain its nodes, destroy ours undrained, and take its health for ours. */
export async function assertOwnContext(reader: Reader, machines: Machines, nodes?: NodeIndex): Promise<void> {
  const { project, zone, name } = reader.spec;
  // A master's bare name proves nothing: many clusters share it.
  const isMaster = (vm: string) => nodes?.of(vm)?.spec?.providerID;
  if (isMaster(inZone(project, zone, 'instances', `${name}-master`))) return;
  const members = nodes ? await machines.members() : [];
  if (members.some(({ path }) => nodes?.of(path))) return;
  const masters = await machines.masterVms();
  if (masters.some(({ selfLink }) => isMaster(pathOf(selfLink)))) return;

  const { context, tls } = await reader.kube.access();
  // A context that verifies nothing says nothing by its certificate authority.
  const authority =
    masters[0] &&
    tls.rejectUnauthorized !== false &&
    (await bootOf(masters[0]).controlPlane?.authority(reader));
  if (authority ? trusts(String(tls.ca ?? ''), authority) : members.length === 0) return;
  const cause =
    members.length > 0
      ? `none of its Nodes is a VM of cluster ${name}`
      : `it does not trust the authority of ${masters[0]?.name}`;
  throw failure(
    'wrong-context',
    `Kubeconfig context "${context}" is not this cluster's: ${cause}.`,
    `Pass --context, or run \`kubectl config use-context ${project}_${name}\`.`,
  );
}

function trusts(bundle: string, authority: string): boolean {
  return bundle.replace(/\s/g, '').includes(new X509Certificate(authority).raw.toString('base64'));
}

export function isMasterNode({ metadata }: Node, cluster: string): boolean {
  const roles = ['control-plane', 'master'].map((role) => `node-role.kubernetes.io/${role}`);
  return (
    roles.some((role) => metadata.labels?.[role] !== undefined) ||
    new RegExp(`^${cluster}-master(-\\w{1,3})?(\\.|$)`).test(metadata.name)
  );
}
