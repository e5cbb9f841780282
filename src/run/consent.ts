import { failure } from '../core/errors.ts';
import { listed } from '../core/words.ts';
import type { Impact } from '../preflight/impact.ts';
import type { Session } from '../session/session.ts';
import type { PlanFile } from './plan-file.ts';
import { expectWithinPlan } from './saved-plan.ts';

/** What the user agreed to before the run began. */
export interface Consent {
  losses?: string[];
  /** Whether the plan could show all of the run. */
  isWhole: boolean;
  planFile?: PlanFile;
}

/** A part that is planned again in mid-run, perhaps hours after the question, takes nothing away unasked. */
export async function expectConsent(session: Session, impact: Impact, consent: Consent): Promise<void> {
  const { losses = [], isWhole, planFile } = consent;
  if (planFile?.saved) return expectWithinPlan(planFile, impact);
  const added = impact.losses.filter((loss) => !losses.includes(loss));
  if (added.length === 0) return;
  if (isWhole)
    throw failure(
      'plan-stale',
      `The cluster has changed since the plan was made: this run would now also ${listed(added)}.`,
      'That was not done. If it is what you want, run the same command again.',
    );
  if (!(await session.confirm(`Also ${listed(added)}?`)))
    throw failure('declined', 'The run stopped before that.', 'Run the same command again to carry on.');
}
