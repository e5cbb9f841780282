import type { Cluster } from '../cluster/cluster.ts';
import type { Code } from '../core/codes.ts';
import { pick } from '../core/collections.ts';
import { failure, KuberollError, orFailure } from '../core/errors.ts';
import { warn } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { RollbackDue } from '../machine/rollback-due.ts';
import { type Operation, type Planned, runOperation } from '../run/runner.ts';
import type { Intent } from '../state/journal.ts';
import type { RollResult } from './roll.ts';
import { rollback, type UndoOptions } from './rollback.ts';

/** Runs an operation that upgrades. After a failure under `--on-failure rollback` it rolls back, and then fails all the same. */
export async function runOrRollBack<Plan extends Planned, Applied, Result>(
  operation: Operation<Plan, Applied, Result>,
  options: UndoOptions & { dryRun?: boolean },
  runtime: Runtime,
): Promise<Result> {
  let scope: Intent['scope'];
  const divert = async (cluster: Cluster) => {
    const stopped =
      options.dryRun || options.only === 'templates' ? undefined : await stoppedRollback(cluster);
    if (!stopped) return;
    // This command may be for other pools than the upgrade that failed.
    scope = { only: undefined, pools: undefined, ...stopped.scope };
    throw new RollbackDue(stopped.code as Code, stopped.message);
  };
  try {
    return await runOperation({ ...operation, divert }, options, runtime);
  } catch (error) {
    if (!(error instanceof RollbackDue)) throw error;
    warn(runtime, error.code, error, 'Rolling the upgrade back.');
    // Whoever agreed to the upgrade agreed to this.
    const undoing = rollback(
      { ...pick(options, isForRollback), ...scope },
      { ...runtime, confirm: async () => true },
    );
    const undone = await orFailure(undoing);
    throw failure(error.code, error.message, outcomeOf(undone));
  }
}

const NOT_FOR_ROLLBACK = ['version', 'strict', 'out', 'plan', 'planFile', 'chain', 'detailedExitcode'];
const isForRollback = (option: string) => !NOT_FOR_ROLLBACK.includes(option);

function outcomeOf(undone: RollResult | KuberollError): string {
  if (undone instanceof KuberollError)
    return `The rollback failed too: ${undone.message} ${undone.remedy ?? ''} Then run \`kuberoll rollback\`.`;
  return undone.status === 'done'
    ? 'The upgrade was rolled back. Fix the cause before you run it again.'
    : 'The upgrade was rolled back in part. See `kuberoll status`, and run `kuberoll rollback`.';
}

/** A run that was killed while it rolled a failure back goes on with that, rather than upgrade again. */
async function stoppedRollback(cluster: Cluster) {
  const { upgrade, nodePools } = cluster.spec;
  const { rollbackFor, upgrade: intent } = (await cluster.journal()).content;
  const isAsked = [upgrade, ...nodePools.map((pool) => pool.upgrade)].some(
    (one) => one?.onFailure === 'rollback',
  );
  return rollbackFor && isAsked ? { ...rollbackFor, scope: intent?.scope } : undefined;
}
