import type { SpecOptions } from '../config/spec.ts';
import { KuberollError } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { planNodeAbort, planNodeRollback } from '../plan/nodes/undo.ts';
import { describe } from '../plan/plan.ts';
import { openCluster } from '../plan/open.ts';
import { assertWaivable } from '../plan/waivers.ts';
import { carryOut } from './carry-out.ts';
import type { RollResult, RunOptions } from './result.ts';

export interface UndoOptions extends Omit<SpecOptions, 'version'>, RunOptions {
  /** The names of pools or groups. Default: all. */
  pools?: string[];
}

/** Undoes the last upgrade, finished or not. Run again, it resumes. */
export async function rollback(options: UndoOptions, runtime: Runtime): Promise<RollResult> {
  const session = await openCluster(options, runtime);
  assertWaivable(session.spec.upgrade.waive);
  const nodes = await planNodeRollback(session, options.pools);
  if (nodes.groups.length === 0 && Object.keys(nodes.journal.content.groups).length === 0) {
    throw new KuberollError(
      'no-upgrade',
      `No upgrade of ${session.spec.name} is on record in ${session.store.location}.`,
      {
        remedy:
          'If it kept its state elsewhere, pass --state. Or upgrade to the old version, with --waive downgrade.',
      },
    );
  }
  return carryOut('rollback', describe({ session, aims: nodes.aims, nodes }, nodes.findings), options);
}

/** Leaves a stopped upgrade tidy where it stands. */
export async function abort(options: UndoOptions, runtime: Runtime): Promise<RollResult> {
  const session = await openCluster(options, runtime);
  const nodes = await planNodeAbort(session, options.pools);
  return carryOut('abort', describe({ session, aims: [], nodes }, nodes.findings), options);
}
