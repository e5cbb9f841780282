import type { Compute } from './compute/state.ts';
import type { Cluster } from './kubernetes/cluster.ts';
import type { Machine } from './machines.ts';
import type { Network } from './network.ts';
import type { Catalog } from './registry/catalog.ts';
import type { Files } from './release/site.ts';
import type { Scenario } from './scenario.ts';
import type { Storage } from './storage/state.ts';
import type { Time } from './timers.ts';
import type { Traffic } from './traffic.ts';

/** Each server's root on loopback, with no slash at the end. */
export type Urls = Record<
  'compute' | 'storage' | 'cloudresourcemanager' | 'iam' | 'release' | 'downloads' | 'registry' | 'proxy',
  string
>;

/** A simulated cluster, and what a VM must know to join it. */
export interface Residence {
  cluster: Cluster;
  /** For a VM whose own script names none. */
  version: string;
  /** The kube-env values that must survive every upgrade. */
  secrets: Record<'master' | 'node', Record<string, string>>;
  /** Addresses in every API server's certificate. */
  names: string[];
}

/** All that the sandbox's parts share. */
export interface World {
  scenario: Scenario;
  time: Time;
  compute: Compute;
  storage: Storage;
  traffic: Traffic;
  network: Network;
  urls: Urls;
  sites: { release: Files; downloads: Files; registry: Catalog };
  /** Patterns of the files and images that have been taken away. */
  missing: Set<RegExp>;
  /** By their CA's certificate. */
  residences: Map<string, Residence>;
  /** Each may give a reason why a VM's boot fails. */
  sabotage: Set<(machine: Machine) => string | undefined>;
  /** The ids of machines that were lost through no act of the client's. */
  accidents: Set<string>;

  /** The restores that masters have carried out. */
  spentClaims: Set<string>;
  /** False until the scenario is set up: nothing is logged, and boots take no time. */
  isOpen: boolean;
}
