// The fields of Kubernetes objects that kuberoll reads, from 1.4 on.

export type Labels = Record<string, string>;

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  labels?: Labels;
  annotations?: Labels;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  finalizers?: string[];
  deletionGracePeriodSeconds?: number;
  ownerReferences?: { apiVersion?: string; kind: string; name: string; controller?: boolean }[];
}

export interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

export interface LabelSelector {
  matchLabels?: Labels;
  matchExpressions?: Requirement[];
}

export interface NodeSelector {
  nodeSelectorTerms?: { matchExpressions?: Requirement[]; matchFields?: Requirement[] }[];
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface Toleration extends Partial<Taint> {
  operator?: string;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  lastHeartbeatTime?: string;
}

export interface Node {
  metadata: ObjectMeta;
  spec?: { providerID?: string; unschedulable?: boolean; taints?: Taint[] };
  status?: {
    conditions?: Condition[];
    allocatable?: Record<string, string>;
    nodeInfo?: { bootID?: string; kubeletVersion?: string; osImage?: string };
    volumesAttached?: { name: string }[];
  };
}

export interface Container {
  image?: string;
  env?: { name: string; value?: string }[];
  restartPolicy?: string;
  resources?: { requests?: Record<string, string> };
}

export interface Pod {
  metadata: ObjectMeta;
  spec: {
    nodeName?: string;
    priority?: number;
    priorityClassName?: string;
    nodeSelector?: Labels;
    affinity?: { nodeAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: NodeSelector } };
    tolerations?: Toleration[];
    containers?: Container[];
    initContainers?: Container[];
    volumes?: {
      name: string;
      emptyDir?: object;
      ephemeral?: object;
      persistentVolumeClaim?: { claimName: string };
    }[];
  };
  status?: {
    phase?: string;
    conditions?: Condition[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

export interface ContainerStatus {
  state?: {
    waiting?: { reason?: string; message?: string };
    running?: { startedAt?: string };
    terminated?: { reason?: string; message?: string; exitCode?: number };
  };
  lastState?: { terminated?: { startedAt?: string; finishedAt?: string } };
}

export interface PodDisruptionBudget {
  metadata: ObjectMeta;
  spec?: {
    selector?: LabelSelector;
    minAvailable?: number | string;
    maxUnavailable?: number | string;
    unhealthyPodEvictionPolicy?: string;
  };
  status?: {
    expectedPods?: number;
    currentHealthy?: number;
    desiredHealthy?: number;
    conditions?: (Condition & { message?: string })[];
  };
}

export interface PersistentVolume {
  metadata: ObjectMeta;
  spec: {
    claimRef?: { namespace: string; name: string };
    local?: object;
    hostPath?: object;
    csi?: { driver?: string; volumeHandle: string };
    gcePersistentDisk?: { pdName: string };
    nodeAffinity?: { required?: NodeSelector };
  };
}

export function isReady(object: { status?: { conditions?: Condition[] } } | undefined): boolean {
  return (
    object?.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false
  );
}

export const readyCondition = (node: Node) => node.status?.conditions?.find(({ type }) => type === 'Ready');
export const kubeletVersion = (node: Node | undefined) => node?.status?.nodeInfo?.kubeletVersion;
export const bootId = (node: Node | undefined) => node?.status?.nodeInfo?.bootID;
