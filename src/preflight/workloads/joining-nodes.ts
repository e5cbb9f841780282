import type { Cluster } from '../../cluster/cluster.ts';
import { sum } from '../../core/collections.ts';
import { locate, nameOf, regionOf } from '../../gce/paths.ts';
import { bootDiskOf } from '../../gce/types.ts';
import type { CreatePlan } from '../../infrastructure/plan.ts';
import type { RolePlan } from '../../infrastructure/roles.ts';
import type { GroupPlan } from '../../infrastructure/groups.ts';
import { NodeIndex } from '../../kube/node-index.ts';
import { parseTaint } from '../../kube/registration.ts';
import { isReady, type Node } from '../../kube/types.ts';
import { architectureOf } from '../../release/artifacts/resolve.ts';
import type { Check } from '../impact.ts';

// `apply` adds nodes, then rolls, then removes nodes. So its drains meet another cluster than the one that is there.

const DEFAULT_MAX_PODS = 110;
const LATER = 'Capacity is checked again, on the real nodes, before the first of them is drained.';

/** Judges the drains with the nodes that will have joined by then. */
export function withJoiningNodes(check: Check): Check {
  return async (impact, cluster) => {
    const { infrastructure, drains } = impact;
    const joining = infrastructure && drains.length > 0 ? await joiningNodes(infrastructure, cluster) : [];
    if (joining.length === 0) return check(impact, cluster);
    const view = await cluster.kubernetes();
    const later = { ...view, nodes: new NodeIndex([...view.nodes.all(), ...joining]) };
    // A model lacks the labels and resources that agents add to a Node, so it is no ground to refuse.
    return (await check(impact, { ...cluster, kubernetes: () => Promise.resolve(later) })).map((finding) =>
      finding.severity === 'error'
        ? { ...finding, severity: 'warning', remedy: `${finding.remedy} ${LATER}` }
        : finding,
    );
  };
}

/** Those that are to be made, and those that a stopped run made and that have not registered yet. */
async function joiningNodes({ pools }: CreatePlan, cluster: Cluster): Promise<Node[]> {
  const [groups, { nodes }] = await Promise.all([cluster.existingGroups(), cluster.kubernetes()]);
  const ofGroup = async (role: RolePlan, plan: GroupPlan) => {
    const members = groups.find(({ path }) => path === plan.path)?.members ?? [];
    const registered = members.flatMap(({ path }) => nodes.of(path) ?? []);
    const length = plan.size - registered.length;
    const like = length > 0 ? (registered.find(isReady) ?? (await modelOf(cluster, role, plan))) : undefined;
    return Array.from({ length }, (_, index): Node => {
      const name = `${nameOf(plan.path)}-${locate(plan.path).zone}-new-${index}`;
      const labels = { ...like?.metadata.labels, 'kubernetes.io/hostname': name };
      const conditions = [{ type: 'Ready', status: 'True' }];
      const taints = role.subject.pool?.nodeTaints?.map(parseTaint);
      return {
        metadata: { name, labels },
        spec: { taints },
        status: { conditions, allocatable: like?.status?.allocatable },
      };
    });
  };
  return (await Promise.all(pools.flatMap((role) => role.groups.map((plan) => ofGroup(role, plan))))).flat();
}

/** The Node of a VM in a group that has none yet. */
async function modelOf(
  cluster: Cluster,
  { subject: { pool }, properties }: RolePlan,
  { path }: GroupPlan,
): Promise<Node> {
  const { zone = '' } = locate(path);
  const { machineType, guestAccelerators = [] } = properties;
  const { guestCpus = 0, memoryMb = 0 } = (await cluster.machineType(zone, machineType)) ?? {};
  const labels = {
    'kubernetes.io/os': 'linux',
    'kubernetes.io/arch': architectureOf(machineType),
    'topology.kubernetes.io/region': regionOf(zone),
    'topology.kubernetes.io/zone': zone,
    'topology.gke.io/zone': zone,
    'node.kubernetes.io/instance-type': machineType,
    'kuberoll.dev/pool': pool?.name ?? '',
    ...pool?.nodeLabels,
  };
  const allocatable = {
    cpu: String(guestCpus),
    memory: `${memoryMb}Mi`,
    pods: String(
      Number(pool?.kubeadm.kubelet?.maxPods ?? cluster.spec.kubeadm.kubelet?.maxPods ?? DEFAULT_MAX_PODS),
    ),
    'ephemeral-storage': `${bootDiskOf(properties)?.diskSizeGb ?? 0}Gi`,
    'nvidia.com/gpu': String(sum(guestAccelerators, ({ acceleratorCount }) => acceleratorCount)),
  };
  return { metadata: { name: '', labels }, status: { allocatable } };
}
