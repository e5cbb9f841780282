import type { SpecOptions } from '../config/spec.ts';
import type { Runtime } from '../core/runtime.ts';
import { openAsGiven } from '../run/open.ts';
import { type Outcome, type PastRun, readHistory } from '../state/history.ts';
import type { Position } from '../state/lock.ts';

export type HistoryOptions = Pick<SpecOptions, 'config' | 'state'>;

/** One invocation that took the lock. */
export interface Run {
  id: string;
  command: string;
  /** `USER@HOST` */
  by: string;
  startedAt: string;
  /** Null while it runs. For a run that was killed, when it was last seen alive, if that is known. */
  endedAt: string | null;
  outcome: Outcome;
  summary?: string;
  version?: string;
  /** The id of the saved plan that it carried out. */
  plan?: string;
  /** Where it is, or where it stopped. */
  position?: Position;
  reason?: { code?: string; message: string };
}

export interface History {
  /** Newest first. */
  runs: Run[];
}

export function describeRun(run: PastRun): Run {
  const {
    id,
    command,
    by,
    startedAt,
    endedAt = null,
    outcome,
    summary,
    version,
    plan,
    position,
    reason,
  } = run;
  return { id, command, by, startedAt, endedAt, outcome, summary, version, plan, position, reason };
}

/** It reads only the state, so it works while the cluster is down. */
export async function history(options: HistoryOptions, runtime: Runtime): Promise<History> {
  const { store, clock } = await openAsGiven('history', options, runtime);
  await store.inspect();
  return { runs: (await readHistory(store, clock.now())).map(describeRun) };
}
