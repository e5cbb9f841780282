import { isOld, minorOf } from './versions.ts';

const COMMON = {
  ALLOCATE_NODE_CIDRS: 'true',
  DNS_DOMAIN: 'cluster.local',
  DNS_SERVER_IP: '10.0.0.10',
  DOCKER_REGISTRY_MIRROR_URL: '',
  ENABLE_CLUSTER_DNS: 'true',
  ENABLE_CLUSTER_LOGGING: 'true',
  ENABLE_L7_LOADBALANCING: 'glbc',
  ENABLE_NODE_LOGGING: 'true',
  ENABLE_NODE_PROBLEM_DETECTOR: 'true',
  EVICTION_HARD: 'memory.available<250Mi,nodefs.available<10%,nodefs.inodesFree<5%',
  EXTRA_DOCKER_OPTS: '--insecure-registry 10.0.0.0/8 --registry-mirror=https://cache.internal:5000',
  FEATURE_GATES: '',
  HAIRPIN_MODE: 'promiscuous-bridge',
  KUBE_ADDON_REGISTRY: '',
  KUBE_DOCKER_REGISTRY: '',
  LOGGING_DESTINATION: 'gcp',
  MASTER_IP_RANGE: '10.246.0.0/24',
  NETWORK_POLICY_PROVIDER: 'none',
  NETWORK_PROVIDER: 'kubenet',
  NODE_LABELS: '',
  RUNTIME_CONFIG: '',
  SERVICE_CLUSTER_IP_RANGE: '10.0.0.0/16',
};

const OF_2016 = {
  ADMISSION_CONTROL: 'NamespaceLifecycle,LimitRanger,ServiceAccount,DefaultStorageClass,ResourceQuota',
  CLUSTER_REGISTRY_DISK_SIZE: '200GB',
  ELASTICSEARCH_LOGGING_REPLICAS: '1',
  ENABLE_CLUSTER_MONITORING: 'influxdb',
  ENABLE_CLUSTER_REGISTRY: 'false',
  ENABLE_CLUSTER_UI: 'true',
  ENABLE_RESCHEDULER: 'true',
  KUBE_IMAGE_TAG: '',
};

const OF_2026 = {
  CLUSTER_DNS_CORE_DNS: 'true',
  CNI_VERSION: 'v1.6.2',
  CONTAINER_RUNTIME_ENDPOINT: 'unix:///run/containerd/containerd.sock',
  ENABLE_METRICS_SERVER: 'true',
  // Each role has its own.
  KUBELET_ARGS: '',
  NODE_PROBLEM_DETECTOR_VERSION: '',
  SERVICEACCOUNT_ISSUER: 'https://kubernetes.default.svc.cluster.local',
  VOLUME_PLUGIN_DIR: '/home/kubernetes/flexvolume',
};

/** The plain settings that a release writes into kube-env, and that its boot scripts read with no default. */
export function settingsOf(version: string): Record<string, string> {
  const dns: Record<string, string> =
    minorOf(version) < 5 ? { DNS_REPLICAS: '1' } : { ENABLE_DNS_HORIZONTAL_AUTOSCALER: 'true' };
  return { ...COMMON, ...dns, ...(isOld(version) ? OF_2016 : OF_2026) };
}
