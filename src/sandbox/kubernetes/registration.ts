import { ZONE_LABELS } from './controllers/placement.ts';
import { minorOf, nodeNameOf, type Machine } from './machine.ts';
import { isReady, timestamp, withConditions } from './model/facts.ts';
import { hashOf } from './model/names.ts';
import type { Labels, Node } from './model/objects.ts';
import type { Store } from './model/store.ts';
import type { Kubelet } from './world.ts';

/** What each distribution adds to the version that its kubelet reports. */
const BUILDS: Record<string, string> = { k3s: '+k3s1', rke2: '+rke2r1' };

export const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';
const STABLE_LABELS_SINCE = 17;

/** The labels that a kubelet keeps up to date. It sets others only on a Node that it creates. */
function ownLabels(machine: Machine): Labels {
  const region = machine.zone.replace(/-[^-]+$/, '');
  const stable = {
    'kubernetes.io/arch': 'amd64',
    'kubernetes.io/os': 'linux',
    'node.kubernetes.io/instance-type': machine.machineType,
    'topology.kubernetes.io/region': region,
    [ZONE_LABELS[0]]: machine.zone,
  };
  return {
    'kubernetes.io/hostname': nodeNameOf(machine),
    'beta.kubernetes.io/arch': 'amd64',
    'beta.kubernetes.io/os': 'linux',
    'beta.kubernetes.io/instance-type': machine.machineType,
    'failure-domain.beta.kubernetes.io/region': region,
    [ZONE_LABELS[1]]: machine.zone,
    ...(minorOf(machine.version) >= STABLE_LABELS_SINCE && stable),
  };
}

function statusOf(store: Store, { machine, bootId }: Kubelet, former: Node | undefined) {
  const capacity = { cpu: String(machine.cpus), memory: `${machine.memoryMb * 1024}Ki`, pods: '110' };
  const isModern = minorOf(machine.version) >= 24;
  return {
    capacity,
    allocatable: capacity,
    addresses: [
      { type: 'InternalIP', address: machine.address },
      ...(machine.externalAddress ? [{ type: 'ExternalIP', address: machine.externalAddress }] : []),
      { type: 'Hostname', address: nodeNameOf(machine) },
    ],
    conditions: withConditions(
      store.now(),
      former?.status.conditions,
      { type: 'MemoryPressure', status: 'False', reason: 'KubeletHasSufficientMemory' },
      { type: 'DiskPressure', status: 'False', reason: 'KubeletHasNoDiskPressure' },
      {
        type: 'Ready',
        status: 'False',
        reason: 'KubeletNotReady',
        message: 'container runtime is starting',
        lastHeartbeatTime: timestamp(store.now()),
      },
    ),
    nodeInfo: {
      bootID: bootId,
      machineID: hashOf([machine.name, machine.bootDisk], 32),
      kubeletVersion: machine.version + (BUILDS[machine.distribution ?? ''] ?? ''),
      containerRuntimeVersion: isModern ? 'containerd://1.7.27' : 'docker://1.11.2',
      osImage: 'Simulated Linux',
      operatingSystem: 'linux',
      architecture: 'amd64',
    },
  };
}

/** kubeadm taints its masters; the original scripts register theirs cordoned. */
function roleOf({ machine, isMaster }: Kubelet) {
  if (!isMaster) return {};
  if (machine.boot === 'kube-env') return { unschedulable: true };
  return { labels: { [CONTROL_PLANE]: '' }, taints: [{ key: CONTROL_PLANE, effect: 'NoSchedule' }] };
}

/** Takes over the Node of this name, with its cordon, taints and annotations, or else creates it. */
export function register(store: Store, kubelet: Kubelet): void {
  const { nodes } = store;
  const { machine } = kubelet;
  const former = nodes.get(nodeNameOf(machine));
  const status = statusOf(store, kubelet, former);
  if (former) return nodes.update(former, { metadata: { labels: ownLabels(machine) }, status });
  const role = roleOf(kubelet);
  const taints = [...(machine.taints ?? []), ...(role.taints ?? [])];
  nodes.create({
    metadata: {
      name: nodeNameOf(machine),
      labels: { ...ownLabels(machine), ...role.labels, ...machine.labels },
      annotations: { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' },
    },
    spec: {
      ...(machine.providerId && { providerID: machine.providerId }),
      ...(role.unschedulable && { unschedulable: true }),
      ...(taints.length > 0 && { taints }),
    },
    status,
  });
}

export function reportReady({ nodes }: Store, nodeName: string): void {
  const node = nodes.get(nodeName);
  if (!node) return;
  const ready = {
    type: 'Ready',
    status: 'True',
    reason: 'KubeletReady',
    message: 'kubelet is posting ready status',
    lastHeartbeatTime: timestamp(nodes.now()),
  };
  nodes.update(node, { status: { conditions: withConditions(nodes.now(), node.status.conditions, ready) } });
}

/** Whether a Secret makes `token` a live bootstrap token. */
export function isBootstrapToken({ secrets }: Store, token = ''): boolean {
  const [, id, secret] = /^([a-z0-9]{6})\.([a-z0-9]{16})$/.exec(token) ?? [];
  const found = secrets.get(`bootstrap-token-${id}`, 'kube-system');
  const field = (name: string) => Buffer.from(found?.data?.[name] ?? '', 'base64').toString();
  return (
    found?.type === 'bootstrap.kubernetes.io/token' &&
    field('token-id') === id &&
    field('token-secret') === secret &&
    field('usage-bootstrap-authentication') === 'true' &&
    (field('expiration') === '' || Date.parse(field('expiration')) > secrets.now())
  );
}

/** Why `kubeadm join` would fail now, if it would. */
export function joinRefusal(store: Store, machine: Machine): string | undefined {
  if (!isBootstrapToken(store, machine.joinToken))
    return `the cluster has no valid bootstrap token with the id "${machine.joinToken?.split('.')[0] ?? ''}"`;
  const former = store.nodes.get(nodeNameOf(machine));
  if (former && isReady(former))
    return `a Node named "${nodeNameOf(machine)}" is already Ready in the cluster`;
  return undefined;
}
