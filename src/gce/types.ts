// The fields of Compute's resources that kuberoll reads. Replies keep all the others.

export interface Resource {
  name: string;
  selfLink: string;
  id?: string;
  description?: string;
  labels?: Record<string, string>;
}

export interface Metadata {
  fingerprint?: string;
  items?: { key: string; value?: string }[];
}

export interface AttachedDisk {
  boot?: boolean;
  autoDelete?: boolean;
  deviceName?: string;
  mode?: string;
  type?: string;
  source?: string;
  interface?: string;
  guestOsFeatures?: { type?: string }[];
  diskSizeGb?: string;
  diskEncryptionKey?: { kmsKeyName?: string };
  initializeParams?: {
    sourceImage?: string;
    diskSizeGb?: string;
    diskType?: string;
    provisionedIops?: string;
    provisionedThroughput?: string;
    labels?: Record<string, string>;
  };
}

export interface NetworkInterface {
  network?: string;
  subnetwork?: string;
  networkIP?: string;
  nicType?: string;
  accessConfigs?: { name?: string; type?: string; natIP?: string }[];
  aliasIpRanges?: { ipCidrRange: string; subnetworkRangeName?: string }[];
}

/** What a template and a VM have in common. */
export interface InstanceProperties {
  machineType: string;
  description?: string;
  canIpForward?: boolean;
  disks?: AttachedDisk[];
  metadata?: Metadata;
  networkInterfaces?: NetworkInterface[];
  serviceAccounts?: { email: string; scopes?: string[] }[];
  scheduling?: {
    preemptible?: boolean;
    automaticRestart?: boolean;
    onHostMaintenance?: string;
    provisioningModel?: string;
    instanceTerminationAction?: string;
  };
  guestAccelerators?: { acceleratorType: string; acceleratorCount: number }[];
  minCpuPlatform?: string;
  shieldedInstanceConfig?: {
    enableSecureBoot?: boolean;
    enableVtpm?: boolean;
    enableIntegrityMonitoring?: boolean;
  };
  /** Input only. */
  resourceManagerTags?: Record<string, string>;
  tags?: { items?: string[] };
  labels?: Record<string, string>;
}

export interface Instance extends Resource, InstanceProperties {
  zone: string;
  status: string;
  creationTimestamp?: string;
  lastStartTimestamp?: string;
  deletionProtection?: boolean;
}

export interface TemplateBody {
  name: string;
  description?: string;
  properties: InstanceProperties;
}

export interface InstanceTemplate extends Resource, TemplateBody {}

export interface InstanceGroupManager extends Resource {
  zone?: string;
  region?: string;
  targetSize?: number;
  targetStoppedSize?: number;
  targetSuspendedSize?: number;
  instanceFlexibilityPolicy?: { instanceSelections?: Record<string, { machineTypes?: string[] }> };
  instanceTemplate?: string;
  versions?: { name?: string; instanceTemplate: string }[];
  updatePolicy?: { type?: string; instanceRedistributionType?: string };
  distributionPolicy?: { zones?: { zone: string }[] };
  allInstancesConfig?: {
    properties?: { metadata?: Record<string, string>; labels?: Record<string, string> };
  };
  status?: { autoscaler?: string; isStable?: boolean; stateful?: { hasStatefulConfig?: boolean } };
}

export interface OperationError {
  code?: string;
  message?: string;
}

export interface ManagedInstance {
  name?: string;
  instance?: string;
  instanceStatus?: string;
  currentAction?: string;
  version?: { instanceTemplate?: string };
  lastAttempt?: { errors?: { errors?: OperationError[] } };
}

export interface Operation extends Resource {
  status: 'PENDING' | 'RUNNING' | 'DONE';
  httpErrorStatusCode?: number;
  error?: { errors?: OperationError[] };
}

export interface Autoscaler extends Resource {
  autoscalingPolicy?: { mode?: string };
}

export interface Image extends Resource {
  family?: string;
  architecture?: string;
  diskSizeGb?: string;
  deprecated?: { state?: string };
  guestOsFeatures?: { type?: string }[];
}

export interface MachineType extends Resource {
  guestCpus: number;
  memoryMb: number;
  architecture?: string;
  accelerators?: { guestAcceleratorType: string; guestAcceleratorCount: number }[];
  bundledLocalSsds?: { partitionCount?: number };
}

export interface Quota {
  metric: string;
  limit?: number;
  usage?: number;
}

/** All that `instances.insert` takes, fields unknown to us included. */
export interface VmBody extends InstanceProperties {
  name: string;
  description?: string;
  deletionProtection?: boolean;
}

export interface Disk {
  name: string;
  description?: string;
  type: string;
  sizeGb: string;
  sourceImage?: string;
  provisionedIops?: string;
  provisionedThroughput?: string;
  labels?: Record<string, string>;
  diskEncryptionKey?: { kmsKeyName?: string };
}

export const attachedBootDisk = ({ disks }: Partial<InstanceProperties> = {}) =>
  disks?.find(({ boot }) => boot);

export const bootDiskOf = (vm: InstanceProperties) => attachedBootDisk(vm)?.initializeParams;

/** A VM that is being stopped may still be running its pods. */
export const isDown = (vm?: Instance) =>
  !vm || !['RUNNING', 'STOPPING', 'PENDING_STOP', 'SUSPENDING'].includes(vm.status);
