import { sum } from '../core/collections.ts';
import { refuseOnErrors } from '../core/errors.ts';
import { counted } from '../core/words.ts';
import type { NodePlan } from '../plan/nodes/types.ts';
import { rememberSpec } from '../plan/open.ts';
import type { Prepared } from '../plan/plan.ts';
import { expectUnlocked } from '../state/lock.ts';
import { confirmOrStop, withLock } from './locked.ts';
import { nothingRolled, rollNodes } from './nodes/run.ts';
import type { RollResult, RunOptions } from './result.ts';

/** Check, confirm, lock, apply: the same for an upgrade, a rollback and an abort. */
export async function carryOut(
  command: string,
  { session, plan, nodes }: Prepared,
  { onPlan }: RunOptions,
): Promise<RollResult> {
  const started = session.clock.now();
  // Before the findings: a run that is under way makes a cluster look unwell.
  await expectUnlocked(session.store, started);
  onPlan?.(plan);
  refuseOnErrors(plan.findings);
  for (const finding of plan.findings) session.emit({ kind: 'finding', finding });

  const changed = nodes !== undefined && nodes.groups.length > 0;
  if (changed) await confirmOrStop(session, question(nodes, plan.cluster));
  const outcome = changed
    ? await withLock(session, command, async (locked) => {
        const rolled = await rollNodes(locked, nodes);
        if (nodes.kind === 'upgrade') await rememberSpec(locked);
        return rolled;
      })
    : nothingRolled(nodes);
  const status = outcome.deferred.length + outcome.down.length > 0 ? 'partial' : 'done';
  return { status, changed, plan, nodes: outcome, elapsedMs: session.clock.now() - started };
}

function question({ kind, groups }: NodePlan, cluster: string): string {
  if (kind === 'abort') return `Stop the upgrade of ${cluster} where it stands?`;
  const count = sum(groups, ({ outdated }) => outdated.length);
  return count > 0
    ? `Replace ${counted(count, 'node')} of ${cluster}?`
    : `Change ${counted(groups.length, 'group')} of ${cluster}?`;
}
