import { dump } from 'js-yaml';
import type { Config, PoolConfig } from '../../config/schema.ts';
import { parseTaint } from '../../kube/registration.ts';
import { byName, unique } from '../../core/collections.ts';
import { PUBLIC_REGISTRY } from '../../release/artifacts/images.ts';
import type { Image } from '../../release/artifacts/types.ts';
import { API_PORT } from '../layout.ts';
import type { BootRecord } from './record.ts';
import { extend, merge, type Settings } from './settings.ts';

// kubeadm's configuration. The boot script fills in each `__KUBEROLL_…__` for its own VM.

const apiVersion = 'kubeadm.k8s.io/v1beta4';
const patches = { directory: '/etc/kuberoll/patches' };

export interface DocumentInput {
  config: Config;
  pool?: PoolConfig;
  record: BootRecord;
  images: Image[];
}

export function kubeadmDocuments(input: DocumentInput): string {
  const { controlPlane } = input.record;
  const documents = controlPlane
    ? [initConfiguration(input), clusterConfiguration(input, controlPlane), proxyConfiguration(input)]
    : [joinConfiguration(input)];
  return documents.map(toYaml).join('---\n');
}

/** By kubeadm's name for the target. Kubelet settings are a patch, so that each pool can have its own. */
export function kubeadmPatches({ config, pool, record }: DocumentInput): [target: string, text: string][] {
  const targets: Record<string, Settings | undefined> = {
    kubeletconfiguration: merge(config.kubeadm.kubelet ?? {}, pool?.kubeadm.kubelet),
    ...(record.role === 'master' && config.kubeadm.patches),
  };
  return Object.entries(targets)
    .filter(([, patch]) => Object.keys(patch ?? {}).length > 0)
    .map(([target, patch]) => [target, toYaml(patch)]);
}

function toYaml(document: unknown): string {
  return dump(document, { sortKeys: true, noRefs: true, skipInvalid: true, lineWidth: -1 });
}

function initConfiguration(input: DocumentInput): Settings {
  return {
    apiVersion,
    kind: 'InitConfiguration',
    // kubeadm insists on making a token. Nodes bring their own, so this one lapses at once.
    bootstrapTokens: [{ ttl: '1s' }],
    localAPIEndpoint: { advertiseAddress: '__KUBEROLL_ADDRESS__', bindPort: API_PORT },
    nodeRegistration: nodeRegistration(input),
    patches,
  };
}

function joinConfiguration(input: DocumentInput): Settings {
  const { endpoint, caHash, nodeTaints = [] } = input.record;
  const bootstrapToken = {
    apiServerEndpoint: `${endpoint}:${API_PORT}`,
    caCertHashes: [caHash],
    token: '__KUBEROLL_TOKEN__',
  };
  return {
    apiVersion,
    kind: 'JoinConfiguration',
    discovery: { bootstrapToken },
    nodeRegistration: { ...nodeRegistration(input), taints: nodeTaints.map(parseTaint) },
    patches,
    // The script tries again, and says each time what it waits for.
    timeouts: { discovery: '1m' },
  };
}

function nodeRegistration({ config, pool, record }: DocumentInput): Settings {
  const labels = {
    'topology.kubernetes.io/region': '__KUBEROLL_REGION__',
    'topology.kubernetes.io/zone': '__KUBEROLL_ZONE__',
    'node.kubernetes.io/instance-type': '__KUBEROLL_MACHINE_TYPE__',
    'kuberoll.dev/pool': record.pool,
    ...record.nodeLabels,
  };
  const pairs = Object.entries(labels).filter(([, value]) => value !== undefined);
  const ours = {
    'hostname-override': '__KUBEROLL_NAME__',
    'node-ip': '__KUBEROLL_ADDRESS__',
    'node-labels': pairs
      .map((pair) => pair.join('='))
      .toSorted()
      .join(','),
    'provider-id': '__KUBEROLL_PROVIDER_ID__',
  };
  const theirs = { ...config.kubeadm.kubeletArgs, ...pool?.kubeadm.kubeletArgs };
  const args = {
    'resolv-conf': '__KUBEROLL_RESOLV_CONF__',
    ...(record.cloudController && { 'cloud-provider': 'external' }),
    ...extend(ours, theirs, 'kubeadm.kubeletArgs'),
  };
  return {
    name: '__KUBEROLL_NAME__',
    criSocket: 'unix:///run/containerd/containerd.sock',
    // The script has pulled the resolver's images; kubeadm would go for its own idea of them.
    imagePullPolicy: 'Never',
    // Kubernetes 1.31 still asks for a conntrack that only kube-proxy uses, from its own image.
    ignorePreflightErrors: ['FileExisting-conntrack', 'DirAvailable--mnt-disks-master-pd-etcd'],
    kubeletExtraArgs: Object.entries(args)
      .map(([name, value]) => ({ name, value }))
      .toSorted(byName),
  };
}

function clusterConfiguration(
  { config, record, images }: DocumentInput,
  { addresses, names, serviceRange, dnsDomain, etcdVersion }: NonNullable<BootRecord['controlPlane']>,
): Settings {
  const ours = {
    apiVersion,
    kind: 'ClusterConfiguration',
    clusterName: record.cluster,
    kubernetesVersion: record.version,
    controlPlaneEndpoint: `${record.endpoint}:${API_PORT}`,
    imageRepository: config.registry?.host ?? PUBLIC_REGISTRY,
    certificatesDir: '/etc/kubernetes/pki',
    networking: { podSubnet: record.podRange, serviceSubnet: serviceRange, dnsDomain },
    apiServer: { certSANs: unique([...addresses, ...names, 'localhost', '127.0.0.1']).toSorted() },
    // Compute Engine has given each VM its range already.
    controllerManager: { extraArgs: [{ name: 'allocate-node-cidrs', value: 'false' }] },
    dns: imageMeta(images, 'coredns'),
    // kubeadm chooses etcd's flags by the tag.
    etcd: {
      local: { ...imageMeta(images, 'etcd'), imageTag: etcdVersion, dataDir: '/mnt/disks/master-pd/etcd' },
    },
  };
  return extend(ours, config.kubeadm.cluster, 'kubeadm.cluster');
}

/** As much of an image's name as kubeadm can be told. The script writes the exact one into the manifest. */
function imageMeta(images: Image[], name: string): Settings {
  const destination = images.find((image) => image.name === name)?.destination ?? '';
  const [, imageRepository, imageTag] = /^([^@]+)\/[^:@]+(?::([^@]+))?/.exec(destination) ?? [];
  return { imageRepository, imageTag };
}

function proxyConfiguration({ config }: DocumentInput): Settings {
  const ours = { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration' };
  return extend(ours, config.kubeadm.kubeProxy, 'kubeadm.kubeProxy');
}
