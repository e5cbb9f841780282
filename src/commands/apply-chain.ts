import type { Runtime } from '../core/runtime.ts';
import type { Operation, Planned } from '../run/runner.ts';
import { resumeApply } from './apply-builds.ts';
import type { StageOptions } from './apply-step.ts';
import { listedGroups } from './chain-route.ts';
import { chained } from './chain.ts';
import type { RollResult, RunOptions } from './roll.ts';
import { stepOptions, upgradeOperation } from './upgrade.ts';

/** `apply --chain`: the machines that exist are upgraded as far as they must be, and `last` does all the rest. */
export function chainedApply<Result>(
  options: StageOptions & RunOptions,
  runtime: Runtime,
  last: () => Operation<Planned, unknown, Result>,
  stopped: (result: RollResult) => Result,
): Operation<Planned, unknown, Result> {
  return chained({
    last,
    stopped,
    step(step, resume) {
      const upgrade = upgradeOperation({ ...options, ...stepOptions(step), resume }, runtime);
      return {
        ...upgrade,
        // A pool that the file adds has no group yet.
        plan: (cluster) => upgrade.plan({ ...cluster, groups: () => listedGroups(cluster) }),
      };
    },
    resume: ({ file }) => `${resumeApply(file, options)} --chain`,
    withNodes: true,
  });
}
