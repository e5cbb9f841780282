import type { Cluster } from '../cluster/cluster.ts';
import type { Group } from '../cluster/groups.ts';
import { groupBy, omit, sum } from '../core/collections.ts';
import type { Finding } from '../core/findings.ts';
import { countOf, resolveLimits } from './limits.ts';
import { checkSecondSet, fitSurge } from './surge.ts';
import type { GroupPlan, NodePlan, Settings, Stage } from './types.ts';

// Pools with `upgrade` settings of their own roll by themselves, one after another. The rest share one window.

/** Settles each stage's limits, and cuts its surge down to what the groups and the quota allow. */
export async function planStages(cluster: Cluster, kind: NodePlan['kind'], plans: GroupPlan[]) {
  const settingsOf = ({ group, record }: GroupPlan): Settings => {
    const settings = { ...cluster.spec.upgrade, ...group.pool.upgrade };
    if (kind === 'upgrade') return { ...settings, strategy: settings.strategy ?? record.strategy };
    // A rollback goes all the way, and takes a blue-green set away as it does any surge.
    return omit(settings, 'strategy', 'soak', 'pauseAfter', 'maxDuration');
  };
  const keyOf = (plan: GroupPlan) => {
    const { name, upgrade = {} } = plan.group.pool;
    return `${Object.keys(upgrade).length > 0 ? name : ''} ${settingsOf(plan).strategy}`;
  };
  const stages: Stage[] = [];
  const findings: Finding[] = [];
  for (const members of groupBy(plans, keyOf).values()) {
    const settings = settingsOf(members[0] as GroupPlan);
    const size = sum(members, ({ group, record }) => group.members.length - (record.surge?.spares ?? 0));
    const limits = resolveLimits(settings, size);
    const isBlueGreen = settings.strategy === 'blue-green';
    const fitted = isBlueGreen
      ? { groups: members, limits, findings: await checkSecondSet(cluster, members) }
      : await fitSurge(cluster, members, limits);
    for (const { record } of members) record.strategy = isBlueGreen ? 'blue-green' : undefined;
    stages.push({ settings, limits: fitted.limits, groups: fitted.groups });
    findings.push(...fitted.findings);
  }
  allotPauses(stages);
  return { stages, findings };
}

/** Gives each group its share of the nodes that `pauseAfter` still allows. That counts what earlier runs replaced. */
function allotPauses(stages: Stage[]): void {
  const pausing = stages.flatMap(({ settings: { pauseAfter }, groups }) =>
    pauseAfter === undefined ? [] : groups.map((plan) => ({ plan, pauseAfter })),
  );
  const scopeOf = ({ pool }: Group) => (pool.upgrade?.pauseAfter === undefined ? '' : pool.name);
  const totalOf = ({ record, outdated }: GroupPlan) => Math.max(record.total ?? 0, outdated.length);
  for (const scope of groupBy(pausing, ({ plan }) => scopeOf(plan.group)).values()) {
    const plans = scope.map(({ plan }) => plan);
    const total = sum(plans, totalOf);
    const wanted = countOf(scope[0]?.pauseAfter ?? 0, total, Math.ceil);
    if (wanted > total) continue;
    let left = wanted - total + sum(plans, ({ outdated }) => outdated.length);
    for (const plan of plans) {
      const share = Math.max(0, Math.min(left, plan.outdated.length));
      left -= share;
      // Blue-green pauses even with every node drained: its deletion is still to come.
      if (share < plan.outdated.length || plan.record.strategy) plan.allowance = share;
    }
  }
}
