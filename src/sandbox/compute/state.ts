import type { Guest, Project } from '../google/project.ts';
import type { Machine, Machines } from '../machines.ts';
import type { Timers } from '../timers.ts';
import type { Leases } from './leases.ts';
import type { Store } from './store.ts';
import type { Given, GroupManager, Instance, Operation, Warning } from './types.ts';

interface Settings {
  metadataLimit: number;
  /** How long an accepted change leaves a VM untouched, and then how long deleting it takes. */
  lagMs: number;
  instanceIds: 'new' | 'kept' | 'mixed';
  /** Limits by metric, in every region. */
  quotas: Map<string, number>;
  /** Names of zones that have no capacity. */
  stockouts: Set<string>;
  /** Names of zones whose API does not answer. */
  outages: Set<string>;
}

export interface Vm {
  instance: Instance;
  machine: Machine;
  /** What was last asked of it; the next thing waits its turn. */
  work: Promise<unknown>;
  /** Called when it stops or is deleted by anything but its group. */
  onLost?: () => void;
}

export interface Member {
  name: string;
  zone: string;
  link: string;
  /** The template that it is meant to have. */
  template: string;
  /** The template of the VM that is there. */
  builtFrom?: string;
  action: string;
  /** Its `action`, once the group's replies have caught up. */
  shownAction: string;
  /** The status that it is kept in, if it is in the standby pool. */
  standby?: 'TERMINATED' | 'SUSPENDED';
  lastError?: { code: string; message: string };
  config?: { name: string; preservedState?: { metadata?: Record<string, string> } };
  /** Counts the actions asked of it, so that an older one can give way. */
  turn: number;
  work: Promise<unknown>;
}

export interface Group {
  manager: GroupManager;
  members: Map<string, Member>;
  errors: object[];
  rollingOut: boolean;
  /** The largest `targetSize`, and the most VMs that existed at once. */
  peak: { size: number; vms: number };
}

/** The whole state of the Compute emulator. */
export interface Compute {
  project: Project;
  /** The host of a Shared VPC, which holds networks and nothing else. */
  host?: Project;
  settings: Settings;
  store: Store;
  leases: Leases;
  machines: Machines;
  timers: Timers;
  random: () => number;
  vms: Map<string, Vm>;
  groups: Map<string, Group>;
  /** The instances of each unmanaged group. */
  memberships: Map<string, Set<string>>;
  operations: { running: Map<string, Promise<void>>; byRequestId: Map<string, Operation>; waits: number };
  /** When each disk, by its id, was last snapshotted. */
  snapshotTimes: Map<string, number[]>;
  /** The balancers, as the backend last heard of them. */
  announced: string;
  /** While true, what is made is part of the scenario. */
  seeding: boolean;
  onBoot: (machine: Machine) => void;
  /** For a failure of the sandbox itself, where no request is there to fail. */
  onCrash: (error: unknown) => void;
  isHealthy: (machine: Machine, port: number) => boolean;
}

export interface Request<Body = unknown> {
  compute: Compute;
  scope: string;
  query: URLSearchParams;
  body: Body;
  guest?: Guest;
  warnings: Warning[];
}

/** A change that throws is refused outright. One whose promise rejects is an operation that failed. */
export type Change = void | Promise<unknown>;

/** What is particular to one kind of resource. Getting, listing and deleting are common to all. */
export interface Collection<T> {
  view?(compute: Compute, resource: T): object;
  insert?(request: Request<Given<T>>): Change;
  /** For deleting that is more than forgetting. */
  remove?(compute: Compute, resource: T): Change;
  /** The links of what it keeps from being deleted. */
  uses?(resource: T, compute: Compute): (string | undefined)[];
  /** By method name. The descriptors have vouched for each body's type. */
  reads?: Record<string, (request: Request<never>, resource: T) => object | Promise<object>>;
  changes?: Record<string, (request: Request<never>, resource: T) => Change>;
}
