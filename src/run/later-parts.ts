import type { Cluster } from '../cluster/cluster.ts';
import { failure } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { report } from '../core/report.ts';
import { listed } from '../core/words.ts';
import type { Impact } from '../preflight/impact.ts';
import { preflight } from '../preflight/registry.ts';
import type { PlanFile } from './plan-file.ts';
import { expectWithinPlan } from './saved-plan.ts';

interface LaterPart {
  /** Gets all its findings, before any refuses. */
  show?: (findings: Finding[]) => void;
  /** Whether a plan that was checked had all of this part. Default: that of the run. */
  isWhole?: boolean;
}

/** Checks a part of a run that is planned again under the lock, perhaps hours after the question. */
export type CheckLater = (cluster: Cluster, impact: Impact, part: LaterPart) => Promise<void>;

/** What the user saw and agreed to before the run began. */
interface Agreed {
  impacts: Impact[];
  findings: Finding[];
  /** Whether the plan could show all of the run. */
  isWhole: boolean;
  planFile?: PlanFile;
}

/** A later part gets the same preflight, repeats no warning, and takes nothing away unasked. */
export function laterChecks({ impacts, findings, planFile, ...run }: Agreed): CheckLater {
  const said = new Set(findings.map(({ message }) => message));
  const agreed = new Set(impacts.flatMap(({ losses }) => losses));
  return async (cluster, impact, { show, isWhole = run.isWhole }) => {
    const found = await preflight(impact, cluster);
    show?.(found);
    report(
      cluster,
      found.filter(({ severity, message }) => severity === 'error' || !said.has(message)),
    );
    for (const { message } of found) said.add(message);

    if (planFile?.saved) return expectWithinPlan(planFile, impact);
    const added = impact.losses.filter((loss) => !agreed.has(loss));
    if (added.length === 0) return;
    if (isWhole)
      throw failure(
        'plan-stale',
        `The cluster has changed since the plan was made: this run would now also ${listed(added)}.`,
        'That was not done. If it is what you want, run the same command again.',
      );
    if (!(await cluster.confirm(`Also ${listed(added)}?`)))
      throw failure('declined', 'The run stopped before that.', 'Run the same command again to carry on.');
    for (const loss of added) agreed.add(loss);
  };
}
