import pMap from 'p-map';
import { type Cluster, observe } from '../cluster/cluster.ts';
import type { Master } from '../cluster/masters.ts';
import { unfinishedRuns } from '../cluster/unfinished.ts';
import { when } from '../core/collections.ts';
import type { Runtime } from '../core/runtime.ts';
import { templateOf } from '../gce/groups.ts';
import { hasApi } from '../kube/nodes.ts';
import { isMadeFrom } from '../machine/body.ts';
import { abortMasters } from '../masters/abort.ts';
import { nothingRolled, rollNodes } from '../nodes/run.ts';
import { planNodeAbort } from '../nodes/undo.ts';
import { combine } from '../preflight/impact.ts';
import { type Operation, runOperation } from '../run/runner.ts';
import { closeUpgrade, storeApplied, storeRolledBack } from '../run/stored-spec.ts';
import type { LockedRun } from '../session/session.ts';
import type { MasterRecord } from '../state/masters.ts';
import { type PlannedRoll, planRoll, type Rolled, rollOperation, type RollResult } from './roll.ts';
import type { UndoOptions } from './rollback.ts';

type PlannedAbort = PlannedRoll & { stopped?: { record: MasterRecord; masters: Master[] } };

/** Ends a stopped upgrade or removal where it stands, and cleans up after it. */
export function abort(options: UndoOptions, runtime: Runtime): Promise<RollResult> {
  const operation: Operation<PlannedAbort, Rolled, RollResult> = {
    ...rollOperation(options, runtime),
    command: 'abort',
    resumes: ['nodes', 'masters-upgrade', 'masters-rollback', 'removal'],
    plan: (cluster) => planAbort(cluster, options.pools),
    apply: applyAbort,
  };
  return runOperation(operation, options, runtime);
}

async function planAbort(cluster: Cluster, pools?: string[]): Promise<PlannedAbort> {
  const [stopped] = pools?.length ? [] : await unfinishedRuns(cluster);
  const question = `stop the ${stopped?.kind === 'removal' ? 'removal' : 'upgrade'} where it stands?`;
  // The masters come first: until they are back, the nodes cannot even be looked at.
  if (stopped) {
    const nodesLater = stopped.kind === 'removal' ? undefined : planNodeAbort;
    const record = await cluster.masterRecord();
    const hasNoNode = stopped.kind === 'removal' && record.content.removal?.node === undefined;
    return {
      impact: combine(hasNoNode ? {} : { usesContext: true }),
      question,
      nodesLater,
      stopped: { record, masters: await cluster.masters() },
    };
  }
  const nodes = await planNodeAbort(cluster, pools);
  const isOpen = nodes.groups.length > 0 || (!pools?.length && nodes.journal.content.upgrade);
  return { ...(await planRoll(cluster, { nodes })), question: isOpen ? question : undefined };
}

async function applyAbort(run: LockedRun, { stopped, nodes, nodesLater }: PlannedAbort): Promise<Rolled> {
  const masters = stopped ? await abortMasters(run, stopped.record, stopped.masters) : { replaced: [] };
  if (stopped && nodesLater) await recordMasters(run, stopped.record);
  const plan = nodesLater && (await hasApi(run.kube)) ? await nodesLater(observe(run)) : nodes;
  const outcome = plan ? await rollNodes(run, plan) : nothingRolled();
  // A group that stays on the new template makes its VMs with the new settings.
  const moved = await pMap(plan?.groups ?? [], async ({ group, record }) =>
    when(templateOf(await run.compute.get(group.path)) === record.target, group.pool.name),
  );
  if (moved.flat().length > 0) await storeApplied(run, { masters: false, pools: moved.flat() });
  await closeUpgrade(run);
  return {
    masters,
    nodes: outcome,
    isPartial: stopped?.record.content.upgrade?.masters.some(({ failed }) => failed),
  };
}

/** Where the masters all ended on one side, `up` and an upgrade with no file must go on from that side. */
async function recordMasters(run: LockedRun, record: MasterRecord): Promise<void> {
  const { upgrade } = record.content;
  if (!upgrade) return;
  const masters = await observe(run).masters();
  const areOn = (side: 'former' | 'target') =>
    upgrade.masters.every((entry) =>
      masters.some(({ path, vm }) => path === entry.path && isMadeFrom(vm, entry[side])),
    );
  upgrade.reachedTarget = areOn('target');
  await record.save(run.store);
  const roles = { masters: true, pools: [] };
  if (upgrade.reachedTarget) await storeApplied(run, roles);
  else if (areOn('former')) await storeRolledBack(run, roles);
}
