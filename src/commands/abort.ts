import type { SpecOptions } from '../config/spec.ts';
import type { Runtime } from '../core/runtime.ts';
import { hasApi } from '../masters/api-server.ts';
import { isUnderWay, MasterRecord } from '../state/masters.ts';
import { locateMasters } from '../masters/survey.ts';
import { planNodeAbort } from '../nodes/undo.ts';
import { openCluster } from '../run/open.ts';
import type { PlanOptions } from './upgrade-options.ts';
import { describe } from './upgrade-plan.ts';
import { prepareRollback } from './rollback.ts';
import type { Session } from '../session/session.ts';
import { assertWaivable } from '../preflight/waivers.ts';
import { expectUnlocked } from '../state/lock.ts';
import { carryOut } from '../run/runner.ts';
import { confirmOrStop, withLock } from '../run/lock.ts';
import { abortMasters } from '../masters/abort.ts';
import { nothingRolled, rollNodes } from '../nodes/run.ts';
import type { RollResult, RunOptions } from './roll.ts';

export interface UndoOptions
  extends Omit<SpecOptions, 'version'>, Pick<PlanOptions, 'only' | 'pools'>, RunOptions {}

/** Undoes the last upgrade, finished or not. Run again, it resumes. */
export async function rollback(options: UndoOptions, runtime: Runtime): Promise<RollResult> {
  const session = await openCluster(options, runtime);
  assertWaivable(session.spec.upgrade.waive);
  return carryOut('rollback', await prepareRollback(session, options), options);
}

/** Leaves a stopped upgrade or removal tidy where it stands. */
export async function abort(options: UndoOptions, runtime: Runtime): Promise<RollResult> {
  const session = await openCluster(options, runtime);
  if (!options.pools?.length && (await MasterRecord.read(session.store)).unfinished())
    return abortAll(session);
  const nodes = await planNodeAbort(session, options.pools);
  return carryOut('abort', describe({ session, aims: [], nodes }, nodes.findings), options);
}

/** The masters come first: until they are back, the nodes cannot even be looked at. */
async function abortAll(session: Session): Promise<RollResult> {
  const started = session.clock.now();
  const { record, places } = await locateMasters(session);
  record.assertAtRest('upgrade', 'removal');
  await expectUnlocked(session.store, started);
  const isRemoval = isUnderWay(record.content.removal);
  const what = isRemoval ? 'the removal' : `the upgrade of ${session.spec.name}`;
  await confirmOrStop(session, `Stop ${what} where it stands?`);
  const outcome = await withLock(session, 'abort', async (locked) => {
    const masters = await abortMasters(locked, record, places);
    const nodes =
      !isRemoval && (await hasApi(locked))
        ? await rollNodes(locked, await planNodeAbort(locked))
        : nothingRolled();
    return { masters, nodes };
  });
  const isWell = !record.content.upgrade?.masters.some(({ failed }) => failed);
  const { plan } = describe({ session, aims: [] }, []);
  return {
    status: isWell ? 'done' : 'partial',
    changed: true,
    plan,
    ...outcome,
    elapsedMs: session.clock.now() - started,
  };
}
