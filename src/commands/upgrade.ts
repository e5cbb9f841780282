import { unique } from '../core/collections.ts';
import { report } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import type { PlanOptions } from './upgrade-options.ts';
import { type Prepared, prepareUpgrade } from './upgrade-plan.ts';
import { carryOut } from '../run/runner.ts';
import { nothingRolled } from '../nodes/run.ts';
import { ensureTemplate } from '../nodes/templates.ts';
import type { RollResult, RunOptions } from './roll.ts';

export type UpgradeOptions = PlanOptions & RunOptions;

export async function upgrade(options: UpgradeOptions, runtime: Runtime): Promise<RollResult> {
  const prepared = await prepareUpgrade(options, runtime);
  return options.only === 'templates'
    ? makeTemplates(prepared, options)
    : carryOut('upgrade', prepared, options);
}

/** Nothing uses a new template yet, so this needs neither a question nor the lock. */
async function makeTemplates({ session, plan, aims }: Prepared, { onPlan }: RunOptions): Promise<RollResult> {
  const started = session.clock.now();
  onPlan?.(plan);
  report(session, plan.findings);
  const targets = unique(aims.map(({ target }) => target));
  for (const target of targets) await ensureTemplate(session, target);
  const changed = targets.some(({ exists }) => !exists);
  return {
    status: 'done',
    changed,
    plan,
    masters: { replaced: [] },
    nodes: nothingRolled(),
    elapsedMs: session.clock.now() - started,
  };
}
