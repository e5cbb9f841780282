import { resolve } from 'node:path';
import type { Runtime } from '../core/runtime.ts';

type Where = Pick<Runtime, 'env' | 'cwd'>;

/** A variable that stands for a key of cluster.yaml. */
export interface Variable {
  name: string;
  /** Dotted. `pool` stands for the pool named `minion`, else the first. */
  key: string;
  read?: (text: string, where: Where) => unknown;
}

const gigabytes = (text: string) =>
  text.replace(/^(\d+)TB$/i, (_, count) => String(Number(count) * 1024)).replace(/GB$/i, '');

const imageIn =
  (projectVariable: string) =>
  (name: string, { env }: Where) =>
    env[projectVariable] ? `${env[projectVariable]}/${name}` : name;

function extraMetadata(text: string, { cwd }: Where): unknown {
  const files = text.split(',').map((pair) => /^([^=]+)=(.+)$/.exec(pair) ?? [pair, pair]);
  return Object.fromEntries(files.map(([, key, file]) => [key, { file: file && resolve(cwd, file) }]));
}

const list = (text: string) => text.split(',').map((item) => item.trim());

/** The originals take any other text, `True` and `1` included, for false. */
const isTrue = (text: string) => text === 'true';

function pairs(text: string): unknown {
  return Object.fromEntries(
    list(text).map((pair) => [pair.replace(/=.*/, ''), pair.replace(/^[^=]*=?/, '')]),
  );
}

/** As gcloud's `--accelerator` takes it: `type=nvidia-tesla-t4,count=2`. */
const accelerators = (text: string) => [pairs(text)];

const minCpuPlatform = (text: string) => ({ minCpuPlatform: text });

/** Where two variables set one key, the later wins. */
export const VARIABLES: Variable[] = [
  { name: 'PROJECT', key: 'project' },
  { name: 'KUBE_GCE_ZONE', key: 'zone' },
  { name: 'KUBE_GCE_INSTANCE_PREFIX', key: 'name' },
  { name: 'KUBE_CONTEXT', key: 'context' },
  { name: 'NODE_INSTANCE_PREFIX', key: 'pool.prefix' },
  { name: 'NUM_NODES', key: 'pool.count' },
  { name: 'NODE_SIZE', key: 'pool.machineType' },
  { name: 'NODE_DISK_TYPE', key: 'pool.diskType' },
  { name: 'NODE_DISK_SIZE', key: 'pool.diskSizeGb', read: gigabytes },
  { name: 'KUBE_GCE_NODE_IMAGE', key: 'pool.image', read: imageIn('KUBE_GCE_NODE_PROJECT') },
  { name: 'KUBE_EXTRA_METADATA', key: 'pool.metadata', read: extraMetadata },
  { name: 'KUBE_NODE_EXTRA_METADATA', key: 'pool.metadata', read: extraMetadata },
  { name: 'MASTER_SIZE', key: 'masters.machineType' },
  { name: 'MASTER_ROOT_DISK_SIZE', key: 'masters.diskSizeGb', read: gigabytes },
  { name: 'KUBE_GCE_MASTER_IMAGE', key: 'masters.image', read: imageIn('KUBE_GCE_MASTER_PROJECT') },
  { name: 'KUBE_EXTRA_METADATA', key: 'masters.metadata', read: extraMetadata },
  { name: 'KUBE_MASTER_EXTRA_METADATA', key: 'masters.metadata', read: extraMetadata },
  { name: 'MASTER_DISK_SIZE', key: 'masters.dataDiskSizeGb', read: gigabytes },
  { name: 'PREEMPTIBLE_MASTER', key: 'masters.preemptible', read: isTrue },
  { name: 'PREEMPTIBLE_NODE', key: 'pool.preemptible', read: isTrue },
  { name: 'MAX_INSTANCES_PER_MIG', key: 'pool.maxPerGroup', read: (text) => text.replace(/^-\d+$/, '0') },
  { name: 'NODE_LOCAL_SSDS', key: 'pool.localSsds' },
  { name: 'NODE_ACCELERATORS', key: 'pool.accelerators', read: accelerators },
  { name: 'NODE_MIN_CPU_ARCHITECTURE', key: 'pool.properties', read: minCpuPlatform },
  { name: 'MASTER_MIN_CPU_ARCHITECTURE', key: 'masters.properties', read: minCpuPlatform },
  { name: 'NODE_SCOPES', key: 'pool.scopes', read: list },
  { name: 'KUBE_GCE_NODE_SERVICE_ACCOUNT', key: 'pool.serviceAccount' },
  { name: 'NODE_LABELS', key: 'pool.nodeLabels', read: pairs },
  { name: 'KUBE_NODE_LABELS', key: 'pool.nodeLabels', read: pairs },
  { name: 'KUBE_GCE_NETWORK', key: 'network.name' },
  { name: 'NETWORK_PROJECT', key: 'network.project' },
  { name: 'NODE_IP_RANGE', key: 'network.nodeRange' },
  { name: 'CLUSTER_IP_RANGE', key: 'network.podRange' },
  { name: 'SERVICE_CLUSTER_IP_RANGE', key: 'network.serviceRange' },
  { name: 'KUBE_DNS_DOMAIN', key: 'network.dnsDomain' },
  { name: 'KUBE_GCE_PRIVATE_CLUSTER', key: 'network.private', read: isTrue },
  { name: 'KUBEROLL_MASTERS', key: 'masters.count' },
  { name: 'KUBEROLL_LIMIT', key: 'limit' },
  { name: 'KUBEROLL_STATE', key: 'state' },
  { name: 'KUBEROLL_WAIVE', key: 'upgrade.waive', read: (text) => text.split(',') },
  { name: 'KUBEROLL_REGISTRY', key: 'registry' },
  { name: 'KUBEROLL_DOWNLOADS', key: 'downloads' },
];
