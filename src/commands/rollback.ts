import { failure } from '../core/errors.ts';
import { isUnfinished, Journal } from '../state/journal.ts';
import { isUnderWay, MasterRecord, type UpgradeRecord } from '../state/masters.ts';
import { surveyMasters } from '../masters/survey.ts';
import { planMasterRollback } from '../masters/undo.ts';
import { planNodeRollback } from '../nodes/undo.ts';
import type { PlanOptions } from './upgrade-options.ts';
import { describe, type Prepared } from './upgrade-plan.ts';
import type { Session } from '../session/session.ts';

type Scope = Pick<PlanOptions, 'only' | 'pools'>;

/** The last upgrade, backwards: its nodes first, since no kubelet may be newer than the masters. */
export async function prepareRollback(session: Session, scope: Scope): Promise<Prepared> {
  const { upgrade } = (await MasterRecord.read(session.store)).content;
  const parts = await partsOfLast(session, upgrade, scope);
  const nodes = parts.nodes ? await planNodeRollback(session, scope.pools) : undefined;
  const hasRecord =
    (parts.masters && upgrade) ||
    nodes?.groups.length ||
    Object.keys(nodes?.journal.content.groups ?? {}).length;
  if (!hasRecord) {
    throw failure(
      'no-upgrade',
      `No upgrade of ${session.spec.name} is on record in ${session.store.location}.`,
      'If it kept its state elsewhere, pass --state. Or upgrade to the old version, with --waive downgrade.',
    );
  }
  const leaving = nodes?.groups.flatMap(({ group }) => group.members.map(({ path }) => path)) ?? [];
  const masters = parts.masters
    ? await planMasterRollback(session, await surveyMasters(session), leaving)
    : undefined;
  return describe({ session, aims: nodes?.aims ?? [], masters, nodes }, [
    ...(nodes?.findings ?? []),
    ...(masters?.findings ?? []),
  ]);
}

async function partsOfLast({ store }: Session, upgrade: UpgradeRecord | undefined, { only, pools }: Scope) {
  if (only === 'masters') return { masters: true, nodes: false };
  if (only || pools?.length || !upgrade) return { masters: false, nodes: true };
  const groups = Object.values((await Journal.read(store)).content.groups);
  const wereLast = groups.every(({ startedAt }) => startedAt <= upgrade.startedAt);
  // Nodes move only while the masters are at rest, and those may have taken the API with them.
  if (isUnderWay(upgrade)) return { masters: true, nodes: false };
  return {
    masters: wereLast,
    nodes: groups.some((group) => isUnfinished(group) || group.startedAt >= upgrade.startedAt),
  };
}
