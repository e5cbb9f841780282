import type { Instance } from './compute/types.ts';

/** A persistent disk. `id` tells a disk from a later one of the same name. */
export interface Volume {
  id: string;
  name: string;
  zone: string;
  sizeGb: number;
  /** The image's URL, for a disk made from one. */
  sourceImage?: string;
  /** The `id` of the snapshot that it was made from. */
  sourceSnapshotId?: string;
}

interface AttachedVolume extends Volume {
  /** The guest sees it as /dev/disk/by-id/google-<deviceName>. */
  deviceName: string;
  boot: boolean;
}

/** A VM, as its backend sees it. The same object is passed until the VM is destroyed. */
export interface Machine {
  /** New for every VM made, even where the API shows the former instance id again. */
  id: string;
  name: string;
  project: string;
  zone: string;
  machineType: string;
  cpus: number;
  memoryMb: number;
  architecture: 'amd64' | 'arm64';
  internalIp: string;
  externalIp?: string;
  /** The subnetwork's primary range. */
  subnetRange: string;
  aliasRanges: string[];
  disks: AttachedVolume[];
  /** Kept current: `setMetadata` changes it under a running VM. */
  metadata: Record<string, string>;
  /** `token` is what the metadata server would hand out. Storage enforces IAM and scopes on it. */
  serviceAccount?: { email: string; scopes: string[]; token: string };
  /** The managed group that made it. */
  group?: string;
  /** The instance, as `instances.get` answers. */
  instance: Readonly<Instance>;
  /** When its creation or restart was accepted, in milliseconds since the epoch. */
  requestedAt: number;
  /** Part of the scenario, and so running already: its first boot takes no time and is not logged. */
  seeded: boolean;
}

/** A forwarding rule, with the running VMs behind it. */
export interface Balancer {
  address: string;
  /** Empty means every port. */
  ports: number[];
  internal: boolean;
  backends: Machine[];
}

/** What runs the VMs of the Compute emulator. Calls about one VM or disk never overlap. */
export interface Machines {
  /** Resolves once the VM has power, not once it has booted. A reset is `powerOff`, then this. */
  powerOn(machine: Machine): void | Promise<void>;
  powerOff(machine: Machine): void | Promise<void>;
  /** After `powerOff`, when the instance is deleted. Its disks are deleted one by one, if at all. */
  destroy(machine: Machine): void | Promise<void>;
  serialOutput(machine: Machine): string | Promise<string>;
  createDisk(disk: Volume): void | Promise<void>;
  deleteDisk(disk: Volume): void | Promise<void>;
  snapshotDisk(disk: Volume, snapshotId: string): void | Promise<void>;
  deleteSnapshot(snapshotId: string): void | Promise<void>;
  /** Told of all balancers, whenever one of them or its backends change. */
  balance(balancers: Balancer[]): void | Promise<void>;
  close(): void | Promise<void>;
}
