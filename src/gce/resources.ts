import type { Resource } from './types.ts';

// The resources around a cluster's VMs, as far as kuberoll reads them.

export interface Network extends Resource {
  autoCreateSubnetworks?: boolean;
  /** Only a legacy network has one. */
  IPv4Range?: string;
}

export interface Subnetwork extends Resource {
  network: string;
  ipCidrRange: string;
  secondaryIpRanges?: { rangeName: string; ipCidrRange: string }[];
  privateIpGoogleAccess?: boolean;
}

export interface Router extends Resource {
  network: string;
  nats?: {
    type?: string;
    endpointTypes?: string[];
    sourceSubnetworkIpRangesToNat?: string;
    subnetworks?: { name: string }[];
  }[];
}

export interface Route extends Resource {
  network: string;
  nextHopInstance?: string;
}

export interface Firewall extends Resource {
  network: string;
  sourceRanges?: string[];
  targetTags?: string[];
}

export interface DiskRecord extends Resource {
  /** Absent if no VM has ever had it. */
  lastAttachTimestamp?: string;
}

export interface Address extends Resource {
  address: string;
  addressType?: string;
  users?: string[];
}
