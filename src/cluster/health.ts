import { bootOf } from '../boot/boot.ts';
import { sum } from '../core/collections.ts';
import { KuberollError, orFailure, unless } from '../core/errors.ts';
import { pathOf } from '../gce/paths.ts';
import type { Instance } from '../gce/types.ts';
import { isUninitialised, UNINITIALISED } from '../kube/nodes.ts';
import { type Condition, isReady, kubeletVersion, type Node } from '../kube/types.ts';
import type { Reader } from '../session/session.ts';
import type { Cluster } from './cluster.ts';
import { isManaged } from './masters.ts';

export interface MachineHealth {
  name: string;
  role: 'master' | 'node';
  ready: boolean;
  version: string | null;
  /** Why it is not ready. */
  problem?: string;
}

export interface Health {
  /** Masters, and the target sizes of the groups. */
  expected: number;
  ready: number;
  /** How many fewer masters there are than the cluster was made with. */
  mastersLacking: number;
  machines: MachineHealth[];
  components: { name: string; healthy: boolean; problem?: string }[];
  /** Nodes that are no VM of this cluster. They count neither way. */
  strangers: string[];
}

interface ComponentStatus {
  metadata: { name: string };
  conditions?: (Condition & { message?: string; error?: string })[];
}

export async function observeHealth(cluster: Cluster): Promise<Health> {
  const [groups, vms] = await Promise.all([
    cluster.groups().then(cluster.existingGroups),
    cluster.masterVms(),
  ]);
  const masters = vms.filter(isManaged);
  const { nodes } = await cluster.kubernetes();
  const members = groups.flatMap((group) => group.members);
  const machines = [
    ...masters.map((vm) => masterHealth(vm, nodes.of(pathOf(vm.selfLink)))),
    // While a group works on a VM, the Node of that name is stale.
    ...members.map(({ name, path, action, failure }) =>
      healthOf(
        name,
        'node',
        nodes.of(path),
        failure?.message ?? (action === 'NONE' ? undefined : `its VM is ${action}`),
      ),
    ),
  ];
  const known = new Set(
    [...masters.map(({ selfLink }) => pathOf(selfLink)), ...members.map(({ path }) => path)].map((vm) =>
      nodes.of(vm),
    ),
  );
  const slots = masters.map((vm) => bootOf(vm).record?.controlPlane?.addresses.length ?? 0);
  return {
    expected:
      masters.length + sum(groups, (group) => Math.max(group.manager.targetSize ?? 0, group.members.length)),
    ready: machines.filter(({ ready }) => ready).length,
    mastersLacking: Math.max(0, ...slots.map((count) => count - masters.length)),
    machines,
    components: await observeComponents(cluster),
    strangers: nodes
      .all()
      .filter((node) => !known.has(node))
      .map(({ metadata }) => metadata.name),
  };
}

function healthOf(name: string, role: MachineHealth['role'], node?: Node, ofTheVm?: string): MachineHealth {
  const ofReadyNode = isUninitialised(node) ? UNINITIALISED : undefined;
  const problem =
    ofTheVm ?? (!node ? 'it has not registered' : isReady(node) ? ofReadyNode : 'its Node is not Ready');
  return { name, role, ready: !problem, version: kubeletVersion(node) ?? null, problem };
}

function masterHealth(vm: Instance, node?: Node): MachineHealth {
  const stopped = vm.status === 'RUNNING' ? undefined : `its VM is ${vm.status}`;
  const registers = bootOf(vm).controlPlane?.registersNode;
  if (node || registers || stopped) return healthOf(vm.name, 'master', node, stopped);
  return { name: vm.name, role: 'master', ready: true, version: null };
}

async function observeComponents({ kube }: Reader): Promise<Health['components']> {
  const answer = await orFailure(kube.probe('/healthz'));
  const refusal = answer instanceof KuberollError ? answer.message : undefined;
  // Deprecated, and so perhaps not served, but the only word on the scheduler and the controller manager.
  const statuses = await unless(
    ['not-found', 'kube-forbidden'],
    kube.list<ComponentStatus>('/api/v1/componentstatuses'),
  );
  const others = (statuses ?? []).map(({ metadata: { name }, conditions = [] }) => {
    const failed = conditions.find(({ type, status }) => type === 'Healthy' && status !== 'True');
    return { name, healthy: !failed, problem: failed && (failed.error || failed.message) };
  });
  return [{ name: 'kube-apiserver', healthy: !refusal, problem: refusal }, ...others];
}
