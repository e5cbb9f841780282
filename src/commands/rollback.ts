import type { Cluster } from '../cluster/cluster.ts';
import { hasChangedNothing } from '../cluster/unfinished.ts';
import { planAddonRollback } from '../components/addons.ts';
import type { SpecOptions } from '../config/spec.ts';
import { failure } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { planMasterRollback } from '../masters/undo.ts';
import { planNodeRollback } from '../nodes/undo.ts';
import { type Operation, runOperation } from '../run/runner.ts';
import { storeRolledBack } from '../run/stored-spec.ts';
import type { UpgradeRecord } from '../state/masters.ts';
import { isUnfinished } from '../state/progress.ts';
import {
  type PlannedRoll,
  planRoll,
  rollBoth,
  type Rolled,
  rollOperation,
  type RollResult,
  type RunOptions,
} from './roll.ts';
import type { PlanOptions } from './upgrade-options.ts';

export interface UndoOptions
  extends Omit<SpecOptions, 'version'>, Pick<PlanOptions, 'only' | 'pools'>, RunOptions {}

/** Undoes the last upgrade, finished or not. Run again, it resumes. */
export function rollback(options: UndoOptions, runtime: Runtime): Promise<RollResult> {
  const shared = rollOperation(options, runtime);
  const operation: Operation<PlannedRoll, Rolled, RollResult> = {
    ...shared,
    command: 'rollback',
    resumes: ['nodes', 'masters-upgrade', 'masters-rollback'],
    plan: (cluster) => planRollback(cluster, options),
    apply: (run, parts, checkLater) =>
      rollBoth(run, parts, { store: storeRolledBack, show: shared.show, checkLater }),
  };
  return runOperation(operation, options, runtime);
}

async function planRollback(cluster: Cluster, options: UndoOptions): Promise<PlannedRoll> {
  const { upgrade: ofMasters, addons: ofAddons } = (await cluster.masterRecord()).content;
  const { upgrade: intent } = (await cluster.journal()).content;
  // The upgrade before it is not to be undone.
  if (await hasChangedNothing(cluster)) return { ...(await planRoll(cluster, {})), writes: true };
  const upgrade = ofAddons && ofAddons.startedAt > (ofMasters?.startedAt ?? '') ? ofAddons : ofMasters;
  const parts = await partsOfLast(cluster, upgrade, options);
  const nodes = parts.nodes ? await planNodeRollback(cluster, options.pools) : undefined;
  if (
    !(parts.masters && upgrade) &&
    !nodes?.groups.length &&
    Object.keys(nodes?.journal.content.groups ?? {}).length === 0
  ) {
    const remedy =
      'If it kept its state elsewhere, pass --state. Or upgrade to the old version, with --waive downgrade.';
    throw failure(
      'no-upgrade',
      `No upgrade of ${cluster.spec.name} is on record in ${cluster.store.location}.`,
      remedy,
    );
  }
  const plan = await planRoll(cluster, {
    nodes,
    ...(parts.masters &&
      (upgrade && 'former' in upgrade
        ? { addons: await planAddonRollback(cluster, upgrade) }
        : { masters: await planMasterRollback(cluster) })),
    nodesLater: parts.nodesLater ? planNodeRollback : undefined,
  });
  // A target that is left on record would be carried on by the next upgrade.
  return plan.question || !intent ? plan : { ...plan, writes: true };
}

async function partsOfLast(
  cluster: Cluster,
  upgrade: Pick<UpgradeRecord, 'state' | 'startedAt'> | undefined,
  { only, pools }: UndoOptions,
) {
  if (only === 'masters') return { masters: true, nodes: false };
  if (only || pools?.length || !upgrade) return { masters: false, nodes: true };
  const groups = Object.values((await cluster.journal()).content.groups);
  const wereLast = groups.every(({ startedAt }) => startedAt <= upgrade.startedAt);
  // The masters may have taken the API with them. Only in a downgrade have the nodes moved before them.
  const nodesLater = groups.some(
    ({ state, startedAt }) => state === 'done' && startedAt === upgrade.startedAt,
  );
  if (isUnfinished(upgrade)) return { masters: true, nodes: false, nodesLater };
  return {
    masters: wereLast,
    nodes: groups.some((group) => isUnfinished(group) || group.startedAt >= upgrade.startedAt),
  };
}
