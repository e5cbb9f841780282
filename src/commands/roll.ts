import type { Plan } from './upgrade-plan.ts';
import type { MastersOutcome } from '../masters/roll.ts';
import type { NodesOutcome } from '../nodes/roll.ts';

/** What a run was seen to do. A failure is an error instead. */
export interface RollResult {
  /** `partial`: some nodes were deferred, or are not Ready. */
  status: 'done' | 'partial';
  /** False if there was nothing to do. */
  changed: boolean;
  plan: Plan;
  masters: MastersOutcome;
  nodes: NodesOutcome;
  elapsedMs: number;
}

export interface RunOptions {
  /** Called with the plan, before it is refused or confirmed. */
  onPlan?: (plan: Plan) => void;
}
