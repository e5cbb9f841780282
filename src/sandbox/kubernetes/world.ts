import type { Loop } from './loop.ts';
import type { Machine } from './machine.ts';
import type { KubeObject, Taint } from './model/objects.ts';
import type { Store } from './model/store.ts';
import type { Table } from './model/table.ts';

export interface Timings {
  podStartMs: number;
  podStopMs: number;
  detachMs: number;
  /** How long a dead VM's Node goes on looking Ready. */
  notReadyMs: number;
}

export const DEFAULT_TIMINGS: Timings = { podStartMs: 20, podStopMs: 20, detachMs: 100, notReadyMs: 2000 };

export interface StartupTaint extends Taint {
  /** Of the kubelets whose Nodes get it. Default: all. */
  version?: string;
  /** How long it stays. Default: for ever. */
  seconds?: number;
}

/** One boot of a machine. */
export interface Kubelet {
  machine: Machine;
  bootId: string;
  isMaster: boolean;
}

/** What the controllers share. */
export interface World {
  store: Store;
  loop: Loop;
  timings: Timings;
  startupTaints: StartupTaint[];
  /** The kubelets that are running and registered, by Node name. */
  kubelets: Map<string, Kubelet>;
  /** For each open watch, a function that silences it and returns one that resets its connection. */
  watches: Set<() => () => void>;
  /** The control plane's minor version. */
  minor: () => number;
}

/** Has `reconcile` look at an object soon after each change. Returns the way to ask for another look. */
export function control<T extends KubeObject>(
  { loop }: World,
  job: string,
  table: Table<T>,
  reconcile: (object: T) => void,
): (object: KubeObject | undefined) => void {
  function revisit(object: KubeObject | undefined): void {
    if (!object) return;
    loop.soon(`${job} ${object.metadata.uid}`, () => {
      const latest = table.latest(object);
      if (latest) reconcile(latest);
    });
  }
  table.onChange(({ object }) => revisit(object));
  return revisit;
}
