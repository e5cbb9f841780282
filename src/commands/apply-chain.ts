import { when } from '../core/collections.ts';
import type { Runtime } from '../core/runtime.ts';
import { asFlags } from '../run/flags.ts';
import type { PlanFile } from '../run/plan-file.ts';
import type { Operation, Planned } from '../run/runner.ts';
import { refuseOtherRolls, RESUME, type StageOptions } from './apply-stages.ts';
import { listedGroups } from './chain-route.ts';
import { chained } from './chain.ts';
import type { RollResult, RunOptions } from './roll.ts';
import { stepOptions, upgradeOperation } from './upgrade.ts';

/** `apply --chain`: the machines that exist are upgraded as far as they must be, and `last` does all the rest. */
export function chainedApply<Result>(
  options: StageOptions & RunOptions & { planFile?: PlanFile },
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
        async plan(cluster) {
          await refuseOtherRolls(cluster);
          // A pool that the file adds has no group yet.
          return upgrade.plan({ ...cluster, groups: () => listedGroups(cluster) });
        },
      };
    },
    resume: ({ file }) =>
      [RESUME, ...asFlags({ config: file }, ['config']), ...when(options.prune, '--prune'), '--chain'].join(
        ' ',
      ),
    withNodes: true,
    planFile: options.planFile,
  });
}
