export type Arrival = 'founded' | 'joined' | 'rejoined' | 'restored';

export type Outcome =
  { how: Arrival } | { failed: 'member-exists' | 'empty-disk' | 'restore'; message: string };

export interface Restore {
  /** Hosts that restore under one id make up one new cluster. */
  id: string;
  snapshot: Buffer;
  members: { name: string; address: string }[];
}

/** A VM that runs an etcd member. */
export interface Host {
  name: string;
  address: string;
  /** The member's identity lives on this disk. */
  dataDisk: string;
  etcdVersion?: string;
  /** As the original scripts run it: named `etcd-VM`, known to its peers by name, and serving on loopback only. */
  isKubeUp?: boolean;
  /** Whether clients speak plain HTTP to it. By default they do to etcd 2. */
  isPlain?: boolean;
  /** Whether it may start a cluster when there is none. */
  mayFound?: boolean;
  /** With an empty disk, it fails at once instead of waiting for a peer. */
  isAlone?: boolean;
  restore?: Restore;
  /** Called once: when the member serves, or when it is clear that it never will. */
  onOutcome?: (outcome: Outcome) => void;
}

export const DEFAULT_VERSION = '3.5.21';

export function peerUrlOf({ name, address, isKubeUp }: Pick<Host, 'name' | 'address' | 'isKubeUp'>): string {
  return `https://${isKubeUp ? name : address}:2380`;
}

export function isPlain(host: Host): boolean {
  return host.isPlain ?? host.etcdVersion?.startsWith('2.') ?? false;
}

/** What a member tells the cluster of itself when it starts. */
export function attributesOf(host: Host) {
  return {
    name: host.isKubeUp ? `etcd-${host.name}` : host.name,
    clientUrl: `${isPlain(host) ? 'http' : 'https'}://${host.isKubeUp ? '127.0.0.1' : host.address}:2379`,
    version: host.etcdVersion ?? DEFAULT_VERSION,
  };
}
