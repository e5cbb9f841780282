// The fields that the simulation acts on, in today's shape. All others are stored and served untouched.

export type Labels = Record<string, string>;
type Quantities = Record<string, string | number>;

export interface Owner {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

export interface Metadata {
  name: string;
  generateName?: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  creationTimestamp: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Labels;
  annotations?: Labels;
  ownerReferences?: Owner[];
  finalizers?: string[];
}

export interface KubeObject {
  metadata: Metadata;
  spec?: object;
  status?: object;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  lastHeartbeatTime?: string;
}

export interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

export interface Selector {
  matchLabels?: Labels;
  matchExpressions?: Requirement[];
}

export interface NodeSelector {
  nodeSelectorTerms: Selector[];
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface Toleration extends Partial<Taint> {
  operator?: string;
}

export interface Node extends KubeObject {
  spec: { unschedulable?: boolean; taints?: Taint[]; providerID?: string };
  status: {
    conditions?: Condition[];
    allocatable?: Quantities;
    volumesAttached?: { name: string; devicePath: string }[];
  };
}

export interface AffinityTerm {
  labelSelector?: Selector;
  topologyKey: string;
  namespaces?: string[];
  namespaceSelector?: Selector;
}

export interface Spread {
  labelSelector?: Selector;
  topologyKey: string;
  maxSkew: number;
  whenUnsatisfiable: string;
  minDomains?: number;
  matchLabelKeys?: string[];
  nodeAffinityPolicy?: string;
  nodeTaintsPolicy?: string;
}

export interface PodSpec {
  nodeName?: string;
  containers: {
    name: string;
    image: string;
    resources?: { requests?: Quantities; limits?: Quantities };
    ports?: { containerPort: number; hostPort?: number; protocol?: string; hostIP?: string }[];
  }[];
  hostNetwork?: boolean;
  topologySpreadConstraints?: Spread[];
  nodeSelector?: Labels;
  tolerations?: Toleration[];
  terminationGracePeriodSeconds?: number;
  affinity?: {
    nodeAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: NodeSelector };
    podAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: AffinityTerm[] };
    podAntiAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: AffinityTerm[] };
  };
  volumes?: {
    name: string;
    persistentVolumeClaim?: { claimName: string };
    gcePersistentDisk?: { pdName: string };
  }[];
}

export interface Pod extends KubeObject {
  spec: PodSpec;
  status: { phase: string; conditions?: Condition[] };
}

/** A Deployment, ReplicaSet, ReplicationController, StatefulSet, DaemonSet or Job. */
export interface Workload extends KubeObject {
  spec: {
    replicas?: number;
    parallelism?: number;
    completions?: number;
    selector?: Selector;
    template: { metadata?: { labels?: Labels; annotations?: Labels }; spec: PodSpec };
    volumeClaimTemplates?: { metadata: { name: string }; spec: object }[];
  };
}

export interface Budget extends KubeObject {
  spec: {
    selector?: Selector;
    minAvailable?: number | string;
    maxUnavailable?: number | string;
    unhealthyPodEvictionPolicy?: string;
  };
  status: {
    observedGeneration?: number;
    disruptionsAllowed: number;
    currentHealthy: number;
    desiredHealthy: number;
    expectedPods: number;
    disruptedPods?: Record<string, string>;
    conditions?: Condition[];
  };
}

export interface Claim extends KubeObject {
  spec: {
    volumeName?: string;
    storageClassName?: string;
    accessModes?: string[];
    resources?: { requests?: Quantities };
  };
}

export interface Volume extends KubeObject {
  spec: {
    storageClassName?: string;
    claimRef?: { name: string; namespace: string };
    csi?: { driver: string; volumeHandle: string };
    gcePersistentDisk?: { pdName: string };
    nodeAffinity?: { required?: NodeSelector };
  };
}

export interface Secret extends KubeObject {
  type?: string;
  data?: Labels;
}

export interface Service extends KubeObject {
  spec: { selector?: Labels };
}

export interface Webhook {
  name: string;
  clientConfig: { service?: { namespace: string; name: string } };
  failurePolicy?: string;
  namespaceSelector?: Selector;
  objectSelector?: Selector;
  rules?: {
    operations?: string[];
    apiGroups?: string[];
    apiVersions?: string[];
    resources?: string[];
    scope?: string;
  }[];
}

export interface WebhookConfiguration extends KubeObject {
  webhooks?: Webhook[];
}
