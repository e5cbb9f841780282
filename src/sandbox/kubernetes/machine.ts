import type { Host } from '../etcd/host.ts';
import type { Taint } from './model/objects.ts';

/** A VM as its kubelet sees it. */
export interface Machine {
  name: string;
  /** Absent where no cloud provider sets it, as on many hand-made clusters. */
  providerId?: string;
  zone: string;
  address: string;
  externalAddress?: string;
  machineType: string;
  cpus: number;
  memoryMb: number;
  version: string;
  boot: 'kube-env' | 'kubeadm' | 'custom';
  /** Changes when the boot disk is made again. The same value again means a reboot. */
  bootDisk: string;
  nodeName?: string;
  labels?: Record<string, string>;
  taints?: Taint[];
  joinToken?: string;
  /** `k3s` or `rke2`, whose agents join with a node password. */
  distribution?: string;
  /** False for a kubelet whose debugging handlers are off. */
  forwardsPorts?: boolean;
  /** Whether its service account has this permission in the project. */
  isAllowed?: (permission: string) => boolean;
  /** The serial console. */
  log?: (line: string) => void;
}

export interface Master extends Machine, Host {
  /** Names and addresses for the API server's certificate, beside the VM's own. */
  names?: string[];
  /** Whether it has a Node. */
  registers?: boolean;
  /** Stands for the cluster-wide settings that a kubeadm master booted with. */
  revision?: string;
  /** Whether kubelets let its API server in. Default: they do. */
  mayCallKubelets?: () => boolean;
}

export const nodeNameOf = (machine: Machine): string => machine.nodeName ?? machine.name;

export const minorOf = (version: string): number => Number(version.split('.')[1]);
