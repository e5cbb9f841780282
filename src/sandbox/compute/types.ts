// The fields of Compute resources that the emulator acts on. All others are validated, kept and returned.

export interface Resource {
  kind: string;
  id: string;
  name: string;
  selfLink: string;
  creationTimestamp: string;
  description?: string;
  zone?: string;
  region?: string;
  fingerprint?: string;
  labels?: Record<string, string>;
  labelFingerprint?: string;
}

/** A resource as a client sends it. */
export type Given<T> = Partial<T> & { name: string };

export interface Metadata {
  kind?: string;
  fingerprint?: string;
  items?: { key?: string; value?: string }[];
}

export interface AttachedDisk {
  boot?: boolean;
  autoDelete?: boolean;
  deviceName?: string;
  mode?: string;
  type?: string;
  source?: string;
  diskSizeGb?: string;
  interface?: string;
  diskEncryptionKey?: { kmsKeyName?: string };
  initializeParams?: {
    diskName?: string;
    diskSizeGb?: string;
    diskType?: string;
    provisionedIops?: string;
    provisionedThroughput?: string;
    sourceImage?: string;
    sourceSnapshot?: string;
    labels?: Record<string, string>;
  };
}

export interface NetworkInterface {
  name?: string;
  network?: string;
  subnetwork?: string;
  networkIP?: string;
  nicType?: string;
  accessConfigs?: { name?: string; type?: string; natIP?: string }[];
  aliasIpRanges?: { ipCidrRange?: string; subnetworkRangeName?: string }[];
}

/** What a template and an instance have in common. */
export interface Properties {
  machineType?: string;
  canIpForward?: boolean;
  disks?: AttachedDisk[];
  networkInterfaces?: NetworkInterface[];
  metadata?: Metadata;
  labels?: Record<string, string>;
  tags?: { items?: string[]; fingerprint?: string };
  serviceAccounts?: { email?: string; scopes?: string[] }[];
  scheduling?: {
    preemptible?: boolean;
    automaticRestart?: boolean;
    onHostMaintenance?: string;
    provisioningModel?: string;
    instanceTerminationAction?: string;
  };
  guestAccelerators?: { acceleratorType?: string; acceleratorCount?: number }[];
  minCpuPlatform?: string;
  shieldedInstanceConfig?: Record<string, boolean>;
}

export interface Template extends Resource {
  properties: Properties;
}

export interface Instance extends Resource, Properties {
  zone: string;
  status: string;
  machineType: string;
  disks: AttachedDisk[];
  networkInterfaces: NetworkInterface[];
  metadata: Metadata;
  deletionProtection: boolean;
  cpuPlatform: string;
  startRestricted: boolean;
  satisfiesPzi: boolean;
  lastStopTimestamp?: string;
  lastStartTimestamp?: string;
}

/** What a disk takes over from its image, and an instance shows of its disks. */
export interface Bootable {
  architecture?: string;
  guestOsFeatures?: { type: string }[];
  licenses?: string[];
  licenseCodes?: string[];
}

export interface Disk extends Resource, Bootable {
  zone: string;
  status: string;
  type: string;
  sizeGb: string;
  provisionedIops?: string;
  provisionedThroughput?: string;
  physicalBlockSizeBytes?: string;
  diskEncryptionKey?: { kmsKeyName?: string };
  sourceImage?: string;
  sourceImageId?: string;
  sourceSnapshot?: string;
  sourceSnapshotId?: string;
  users?: string[];
}

export interface Snapshot extends Resource {
  status: string;
  sourceDisk: string;
  sourceDiskId: string;
  diskSizeGb: string;
  storageBytes: string;
}

export interface Image extends Resource, Bootable {
  status: string;
  family?: string;
  diskSizeGb: string;
  deprecated?: { state?: string };
}

export interface MachineType extends Resource {
  guestCpus: number;
  memoryMb: number;
  architecture: string;
  accelerators?: { guestAcceleratorType: string; guestAcceleratorCount: number }[];
  bundledLocalSsds?: { partitionCount: number; defaultInterface: string };
}

export interface GroupManager extends Resource {
  baseInstanceName: string;
  instanceGroup: string;
  instanceTemplate: string;
  versions: { name?: string; instanceTemplate: string; targetSize?: { fixed?: number; percent?: number } }[];
  targetSize: number;
  targetStoppedSize: number;
  targetSuspendedSize: number;
  instanceFlexibilityPolicy?: {
    instanceSelections?: Record<string, { machineTypes?: string[]; rank?: number }>;
  };
  targetPools?: string[];
  listManagedInstancesResults: string;
  distributionPolicy?: { zones?: { zone: string }[]; targetShape?: string };
  updatePolicy: { type: string; replacementMethod: string; instanceRedistributionType?: string };
  instanceLifecyclePolicy: { forceUpdateOnRepair: string; defaultActionOnFailure: string };
  allInstancesConfig?: {
    properties?: { metadata?: Record<string, string>; labels?: Record<string, string> };
  };
  autoHealingPolicies?: { healthCheck?: string }[];
  resourcePolicies?: { workloadPolicy?: string };
  statefulPolicy?: { preservedState?: { disks?: Record<string, { autoDelete?: string }> } };
}

export interface InstanceGroup extends Resource {
  network?: string;
  subnetwork?: string;
  namedPorts?: unknown[];
}

export interface Autoscaler extends Resource {
  target: string;
  status: string;
  autoscalingPolicy: { mode?: string; minNumReplicas?: number; maxNumReplicas?: number };
}

export interface Network extends Resource {
  autoCreateSubnetworks?: boolean;
  /** A legacy network's, which has no subnetworks. */
  IPv4Range?: string;
  mtu?: number;
}

export interface Subnetwork extends Resource {
  network: string;
  ipCidrRange: string;
  gatewayAddress: string;
  secondaryIpRanges?: { rangeName: string; ipCidrRange: string }[];
  privateIpGoogleAccess: boolean;
}

export interface Firewall extends Resource {
  network: string;
  direction: string;
  priority: number;
  disabled: boolean;
  allowed?: { IPProtocol?: string; ports?: string[] }[];
  denied?: { IPProtocol?: string; ports?: string[] }[];
  sourceRanges?: string[];
  sourceTags?: string[];
  sourceServiceAccounts?: string[];
  targetTags?: string[];
  targetServiceAccounts?: string[];
}

export interface Route extends Resource {
  network: string;
  destRange: string;
  priority: number;
  nextHopInstance?: string;
  nextHopGateway?: string;
}

export interface Router extends Resource {
  network: string;
  nats?: {
    name?: string;
    natIpAllocateOption?: string;
    sourceSubnetworkIpRangesToNat?: string;
    subnetworks?: { name: string }[];
  }[];
}

export interface Address extends Resource {
  address: string;
  addressType: string;
  subnetwork?: string;
  purpose?: string;
}

export interface HealthCheck extends Resource {
  type?: string;
  tcpHealthCheck?: { port?: number };
  sslHealthCheck?: { port?: number };
  httpHealthCheck?: { port?: number };
  httpsHealthCheck?: { port?: number };
}

export interface BackendService extends Resource {
  loadBalancingScheme: string;
  protocol?: string;
  healthChecks?: string[];
  backends?: { group: string; balancingMode?: string }[];
}

export interface TargetPool extends Resource {
  instances?: string[];
  healthChecks?: string[];
}

export interface ForwardingRule extends Resource {
  IPAddress: string;
  IPProtocol: string;
  loadBalancingScheme: string;
  backendService?: string;
  target?: string;
  network?: string;
  subnetwork?: string;
  ports?: string[];
  portRange?: string;
  allPorts?: boolean;
}

export interface Warning {
  code: string;
  message: string;
  data: { key: string; value: string }[];
}

export interface Operation extends Resource {
  status: string;
  operationType: string;
  targetLink: string;
  targetId?: string;
  clientOperationId?: string;
  user: string;
  progress: number;
  insertTime: string;
  startTime: string;
  endTime?: string;
  warnings?: Warning[];
  error?: { errors: { code: string; message: string }[] };
  httpErrorStatusCode?: number;
  httpErrorMessage?: string;
}

export interface Resources {
  acceleratorTypes: Resource & { maximumCardsPerInstance: number };
  addresses: Address;
  autoscalers: Autoscaler;
  backendServices: BackendService;
  disks: Disk;
  diskTypes: Resource;
  firewalls: Firewall;
  forwardingRules: ForwardingRule;
  healthChecks: HealthCheck;
  httpHealthChecks: Resource;
  images: Image;
  instanceGroupManagers: GroupManager;
  instanceGroups: InstanceGroup;
  instances: Instance;
  instanceTemplates: Template;
  machineTypes: MachineType;
  networks: Network;
  operations: Operation;
  regions: Resource & { status: string; zones: string[] };
  routers: Router;
  routes: Route;
  snapshots: Snapshot;
  subnetworks: Subnetwork;
  targetPools: TargetPool;
  zones: Resource & { status: string; availableCpuPlatforms: string[] };
}

export type Kind = keyof Resources;
