import { sum } from '../core/collections.ts';
import { report } from '../core/report.ts';
import { counted, listed } from '../core/words.ts';
import { rememberSpec } from './open.ts';
import { describe, type Plan, type Prepared } from '../commands/upgrade-plan.ts';
import type { Session } from '../session/session.ts';
import { expectUnlocked } from '../state/lock.ts';
import { confirmOrStop, type Locked, withLock } from './lock.ts';
import { rollMasters } from '../masters/roll.ts';
import { nothingRolled, rollNodes } from '../nodes/run.ts';
import type { RollResult, RunOptions } from '../commands/roll.ts';

type Command = 'upgrade' | 'rollback' | 'abort';
type Outcome = Pick<RollResult, 'plan' | 'masters' | 'nodes'>;

/** Check, confirm, lock, apply: the same for an upgrade, a rollback and an abort. */
export async function carryOut(
  command: Command,
  prepared: Prepared,
  options: RunOptions,
): Promise<RollResult> {
  const { session, plan, masters, nodes } = prepared;
  const started = session.clock.now();
  // Before the findings: a run that is under way makes a cluster look unwell.
  await expectUnlocked(session.store, started);
  present(session, plan, options);

  const changed = Boolean(masters?.upgrade ?? nodes?.groups.length);
  if (changed) await confirmOrStop(session, question(command, prepared));
  const outcome = changed
    ? await withLock(session, command, (locked) =>
        command === 'upgrade' ? goForward(locked, prepared, options) : goBack(locked, prepared),
      )
    : { plan, masters: { replaced: [] }, nodes: nothingRolled(nodes) };
  const status = outcome.nodes.deferred.length + outcome.nodes.down.length > 0 ? 'partial' : 'done';
  return { status, changed, ...outcome, elapsedMs: session.clock.now() - started };
}

function present(session: Session, plan: Plan, { onPlan }: RunOptions): void {
  onPlan?.(plan);
  report(session, plan.findings);
}

async function goForward(locked: Locked, prepared: Prepared, options: RunOptions): Promise<Outcome> {
  let { plan, nodes } = prepared;
  const masters = await rollMasters(locked, prepared.masters);
  if (prepared.nodesLater) {
    nodes = await prepared.nodesLater();
    const later = describe({ session: locked, aims: nodes.aims, nodes }, nodes.findings, plan.version).plan;
    present(locked, later, options);
    plan = { ...later, masters: plan.masters, templates: [...plan.templates, ...later.templates] };
  }
  const rolled = nodes ? await rollNodes(locked, nodes) : nothingRolled();
  await rememberSpec(locked);
  return { plan, masters, nodes: rolled };
}

async function goBack(locked: Locked, { plan, masters, nodes }: Prepared): Promise<Outcome> {
  const rolled = nodes ? await rollNodes(locked, nodes) : nothingRolled();
  // A node that was deferred still needs the newer masters.
  return {
    plan,
    nodes: rolled,
    masters: await rollMasters(locked, rolled.deferred.length > 0 ? undefined : masters),
  };
}

function question(command: Command, { plan: { cluster, masters }, nodes, nodesLater }: Prepared): string {
  if (command === 'abort') return `Stop the upgrade of ${cluster} where it stands?`;
  const groups = nodes?.groups ?? [];
  const counts = {
    master: masters?.replace.length ?? 0,
    node: sum(groups, ({ outdated }) => outdated.length),
  };
  const machines = Object.entries(counts).flatMap(([role, count]) => (count > 0 ? counted(count, role) : []));
  const then = nodesLater ? ', then upgrade its nodes' : '';
  if (machines.length > 0) return `Replace ${listed(machines)} of ${cluster}${then}?`;
  return masters
    ? `Finish the ${command} of ${cluster}${then}?`
    : `Change ${counted(groups.length, 'group')} of ${cluster}?`;
}
