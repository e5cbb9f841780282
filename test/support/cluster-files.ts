// Random cluster files, all of which are valid, for a cluster in us-central1-b.
import { diceOf } from './adversary/cases.ts';
import { NEW, OLD } from './harness.ts';

const [A, B, C] = ['a', 'b', 'c'].map((zone) => `us-central1-${zone}`);

const OF_A_MACHINE = {
  machineType: ['e2-standard-4', 'n2-standard-2'],
  diskSizeGb: [30, 50],
  diskType: ['pd-ssd', 'pd-balanced'],
  image: ['debian-cloud/family/debian-12'],
  secureBoot: [true, false],
  properties: [{ canIpForward: true }, { advancedMachineFeatures: { threadsPerCore: 1 } }],
  tags: [['lb'], ['lb', 'vpn']],
  labels: [{ team: 'web' }, { team: 'db', tier: '1' }],
  metadata: [{ note: 'one' }, { note: 'two', more: 'three' }],
};
const OF_A_POOL = {
  ...OF_A_MACHINE,
  zones: [[A], [B, C], [C, A]],
  maxPerGroup: [1],
  scopes: [['cloud-platform'], ['storage-ro']],
  spot: [true, false],
  nodeLabels: [{ team: 'web' }, { tier: '1' }],
  nodeTaints: [['gpu=true:NoSchedule']],
  steps: [{ before: 'echo pool' }],
  kubeadm: [{ kubelet: { maxPods: 50 } }, { kubeletArgs: { v: 2 } }],
};
const OF_THE_NETWORK = {
  apiSourceRanges: [['203.0.113.0/24']],
  sshSourceRanges: [[], ['198.51.100.0/24']],
  apiNames: [['api.example.com']],
};
const OF_THE_CLUSTER = {
  deletionProtection: [true],
  steps: [{ after: 'echo one' }, { before: 'echo two' }],
  addons: [{ hello: 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: hello }\n' }],
  kubeadm: [{ kubelet: { maxPods: 60 } }, { kubeProxy: { mode: 'nftables' } }],
};

/** Two files, of which `apply` can take a cluster from the first to the second. */
export function pairOf(seed) {
  const dice = diceOf(seed);
  const some = (choices, odds) =>
    Object.fromEntries(
      Object.entries(choices).flatMap(([key, values]) =>
        dice.chance(odds) ? [[key, dice.pick(values)]] : [],
      ),
    );
  const isPrivate = dice.chance(0.2);
  const fileOf = (version, count) => {
    const names = dice.pick([['minion'], ['minion'], ['web'], ['minion', 'web'], ['minion-extra', 'minion']]);
    return {
      version,
      // With the etcd of the first version kept, the cluster would differ from a new one by design.
      pins: { etcd: '3.5.21-0' },
      ...some(OF_THE_CLUSTER, 0.2),
      network: { private: isPrivate, ...some(OF_THE_NETWORK, 0.25) },
      masters: { count, ...some(OF_A_MACHINE, 0.1) },
      nodePools: names.map((name) => ({ name, count: dice.between(0, 3), ...some(OF_A_POOL, 0.2) })),
    };
  };
  return [fileOf(OLD, 1), fileOf(dice.chance(0.25) ? NEW : OLD, dice.chance(0.2) ? 3 : 1)];
}
