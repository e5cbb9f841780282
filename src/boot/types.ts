import type { MachineConfig } from '../config/schema.ts';
import type { Finding } from '../core/findings.ts';
import type { EtcdDecision } from '../etcd/version.ts';
import type { Image, MachineType } from '../gce/types.ts';
import type { Expiry } from '../kube/expiries.ts';
import type { Registration } from '../kube/registration.ts';
import type { Right } from '../kube/rights.ts';
import type { Node, Pod } from '../kube/types.ts';
import type { MetadataValue } from '../metadata/value.ts';
import type { KeyPair } from '../pki/certificates.ts';
import type { Role } from '../release/artifacts/types.ts';
import type { Reader, Session } from '../session/session.ts';
import type { Replacement } from '../state/masters.ts';
import type { BootRecord } from './kubeadm/record.ts';
import type { Releases } from './releases.ts';

/** How a VM or a template boots. What is optional does not apply to every way of booting. */
export interface Boot {
  /** The version of Kubernetes, where the metadata tells. */
  version?: string;
  /** What a VM that `up` made says of itself and its cluster. */
  record?: BootRecord;
  /** Only the user's own script can give such a VM a version. */
  isCustom?: boolean;
  /** A secret that each template has its own of, so that it is revoked with the template. */
  secret?: { key: string; generate: () => string; revoke: (session: Session) => Promise<void> };
  /** What a roll onto it needs in Kubernetes, besides draining. */
  rights?: Right[];
  /** The labels and taints with which its kubelet registers a new Node. */
  registration?: Registration;
  controlPlane?: ControlPlaneBoot;
  /** What an upgrade does to the metadata. Every other key is carried over. */
  change(wish: BootWish): Promise<BootChange>;
  /** Whether its built-in scripts are another kuberoll's. */
  hasOlderScripts?(): boolean;
  /** A new boot disk downloads everything again. `isRendered`: this plan has rendered it, and probed what that named. */
  downloads?: (reader: Reader, isRendered?: boolean) => Promise<Downloads>;
  /** The certificates and tokens with which it joins. */
  expiries?(reader: Reader, template: string): Promise<Expiry[]>;
  objectionToImage?(image: Image): string | undefined;
  objectionToMachine?(machine: MachineType): string | undefined;
  /** What its script says on the serial console. */
  readConsole?(text: string): BootReport;
  /** Whether a recreated VM cannot join while this, its old Node, exists. */
  mustDeleteNode?(node: Node): boolean;
  /** Gives the VMs the config's mirror credentials. */
  updateMirror?(session: Session): Promise<void>;
  /** Lets the VMs of this template join. */
  allowJoining?(session: Session, template: string): Promise<void>;
}

export interface BootWish {
  reader: Reader;
  releases: Releases;
  role: Role;
  machine: MachineConfig;
  machineType: string;
  /** The user's own values. */
  given: MetadataValue[];
  /** Absent when the version is to stay. */
  version?: string;
}

export interface BootChange {
  values: MetadataValue[];
  /** The same change with the built-in scripts that the VM has now, where those are not this kuberoll's. */
  keepingScripts?: MetadataValue[];
  dropped?: string[];
  findings?: Finding[];
}

export interface Downloads {
  findings: Finding[];
  /** Those that are known to be missing. To be out of reach from here is not that. */
  missing: string[];
}

/** `silent`: the script has printed nothing, or so long ago that the console has lost it. */
export type BootReport =
  | { state: 'silent' | 'booting' }
  /** `how` says how a master came by its etcd data. */
  | { state: 'ready'; version: string; how: string }
  | { state: 'failed'; code: string; message: string; isBeforeKubelet: boolean };

/** What a master's way of booting means for its API server and etcd. */
export interface ControlPlaneBoot {
  registersNode: boolean;
  renewsCertificates: boolean;
  /** What the names of etcd's static pods start with. Some clusters keep events in a second etcd. */
  etcdPod: string;
  eventsPod?: string;
  /** Otherwise etcd listens on loopback only. */
  exposesEtcd: boolean;
  /** Whether its kubelet serves port-forward, which is the only way to an etcd that is not exposed. */
  forwardsPorts: boolean;
  /** The certificate authority of its API server. */
  authority(reader: Reader): Promise<string | undefined>;
  /** None where etcd has no TLS. */
  etcdAuthority(reader: Reader): Promise<KeyPair | undefined>;
  chooseEtcd(question: EtcdQuestion): Promise<EtcdChoice>;
  /** How to make it restore an etcd snapshot at its next boot. Without this, only its data disk can be restored. */
  restore?: { key: string; value: (request: RestoreRequest) => string };
  /** Waits for what follows the masters to a new version, such as kube-proxy. */
  awaitClusterParts?(reader: Reader, nodes: string[], version?: string, isRollback?: boolean): Promise<void>;
}

export interface RestoreRequest {
  /** New for each restore: lowercase letters, digits and hyphens. */
  id: string;
  /** The snapshot's name in the cluster's folder of the bucket. */
  file: string;
  /** Of the whole file. */
  sha256: string;
  /** The masters that make up the restored etcd. */
  members: { name: string; address: string }[];
}

export interface EtcdQuestion extends Pick<BootWish, 'reader' | 'releases' | 'machine' | 'version'> {
  /** The version of Kubernetes that runs now. */
  from?: string;
  isAllowed: boolean;
  /** What an earlier run learnt. */
  running?: Replacement['etcd'];
  /** The member's own word for its version, and its pod, where they can be had. */
  observe: () => Promise<{ reported?: string; pod?: Pod }>;
}

export interface EtcdChoice extends EtcdDecision, Pick<EtcdQuestion, 'running'> {
  /** The metadata keys that say so. */
  metadata?: Record<string, string>;
}
