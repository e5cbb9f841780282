import type { Member } from '../gce/groups.ts';
import type { NodeWatch } from '../kube/node-watch.ts';
import { type LockedRun, until } from '../session/session.ts';
import type { Journal } from '../state/journal.ts';
import type { Canaries } from './canary.ts';
import type { RollHealth } from './health.ts';
import type { Limits } from './types.ts';

export interface NodesOutcome {
  /** Outdated VMs that were recreated, or retired in favour of a surge VM. */
  replaced: string[];
  /** Outdated VMs that something else removed first. */
  gone: string[];
  deferred: { name: string; reason: string }[];
  /** VMs that needed no replacing, and are not Ready. */
  down: string[];
  /** Workloads that a rollback or an abort moved, and did not see Ready again. */
  unhealthy?: string[];
}

/** What the groups of one stage share. */
export interface Roll {
  /** With the stage's settings. */
  session: LockedRun;
  limits: Limits;
  journal: Journal;
  watch: NodeWatch;
  /** VMs of other groups that count against the limits while they are down. */
  elsewhere: Member[];
  /** Aborts at the first failure, so that no further node is drained. Boots under way are still seen through. */
  halted: AbortController;
  /** Templates from which a VM has been seen to join. */
  proven: Set<string>;
  canaries: Canaries;
  /** Absent if the health gate is waived. */
  health?: RollHealth;
  outcome: NodesOutcome;
}

/** The session for work that ends at the first failure. */
export const untilHalted = ({ session, halted }: Roll): LockedRun => until(session, halted.signal);
