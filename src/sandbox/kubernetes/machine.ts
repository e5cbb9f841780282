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
  /** Changes when the boot disk is made anew. The same value again means a reboot. */
  bootDisk: string;
  nodeName?: string;
  labels?: Record<string, string>;
  taints?: Taint[];
  joinToken?: string;
  /** The serial console. */
  log?: (line: string) => void;
}

export interface Master extends Machine {
  /** Names and addresses for the API server's certificate, beside the VM's own. */
  names?: string[];
  /** The etcd member's identity lives on this disk. */
  dataDisk: string;
  etcdVersion?: string;
  /** Whether it has a Node. */
  registers?: boolean;
  /** Whether it may start etcd on an empty disk when there is no cluster to join. */
  mayFound?: boolean;
}

export const nodeNameOf = (machine: Machine): string => machine.nodeName ?? machine.name;

export const minorOf = (version: string): number => Number(version.split('.')[1]);
