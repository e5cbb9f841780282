import pMap from 'p-map';
import type { Cluster } from '../cluster/cluster.ts';
import type { Code } from '../core/codes.ts';
import { sum } from '../core/collections.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { counted, grouped } from '../core/words.ts';
import { zonesOf } from '../gce/groups.ts';
import { quotaLeft, quotaUse } from '../machine/quota.ts';
import type { GroupPlan, Limits } from './types.ts';

/** How many surge VMs of a group the tightest quota allows, counting those it has. */
async function surgeAllowedBy(cluster: Cluster, { group, target, record }: GroupPlan) {
  const use = Object.entries(
    await quotaUse(cluster, zonesOf(group.manager)[0] ?? '', target.body.properties),
  );
  const allowances = await pMap(
    use.filter(([, each]) => each > 0),
    async ([metric, each]) => ({ metric, count: Math.floor((await quotaLeft(cluster, metric)) / each) }),
  );
  const tightest = allowances.reduce((a, b) => (b.count < a.count ? b : a));
  return { ...tightest, count: tightest.count + (record.surge?.spares ?? 0) };
}

/** Cuts the surge down to what each group and the quota allow. */
export async function fitSurge(cluster: Cluster, plans: GroupPlan[], wanted: Limits) {
  const findings: Finding[] = [];
  let { maxSurge } = wanted;
  // The groups surge side by side, out of the same quota.
  const needed = Math.min(
    maxSurge,
    sum(plans, ({ outdated }) => outdated.length),
  );
  const stuck = (code: Code, message: string, remedy: string) =>
    findings.push({ severity: wanted.maxUnavailable === 0 ? 'error' : 'warning', code, message, remedy });

  const fit = async (plan: GroupPlan): Promise<GroupPlan> => {
    const { name, manager } = plan.group;
    if (wanted.maxSurge === 0 || plan.outdated.length === 0) return plan;
    if (manager.status?.stateful?.hasStatefulConfig) {
      stuck(
        'stateful-group',
        `${name} is stateful, so it cannot surge: deleting a VM would lose its state.`,
        'It is replaced in place, which needs --max-unavailable 1 or more.',
      );
      return { ...plan, noSurge: 'it is stateful' };
    }
    const { metric, count } = await surgeAllowedBy(cluster, plan);
    if (count >= needed || cluster.spec.upgrade.waive.includes('quota')) return plan;
    if (count === 0) {
      stuck(
        'quota',
        `The ${metric} quota allows no surge VM in ${name}.`,
        'Ask for more quota, or replace in place with --max-unavailable 1 or more.',
      );
      return { ...plan, noSurge: `the ${metric} quota is used up` };
    }
    maxSurge = Math.min(maxSurge, count);
    const message = `The ${metric} quota allows ${counted(count, 'surge VM')} in ${name}, not ${wanted.maxSurge}, so the surge is ${count}.`;
    findings.push(warning('quota', message, 'With more quota the roll would be quicker.'));
    return plan;
  };
  const groups = await pMap(plans, fit, { concurrency: 1 });
  return { groups, limits: { ...wanted, maxSurge }, findings };
}

/** Blue-green has no smaller surge to fall back on. */
export async function checkSecondSet(cluster: Cluster, plans: GroupPlan[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  const used = new Map<string, number>();
  for (const plan of plans) {
    const { group, target, outdated, record } = plan;
    const count = outdated.length - (record.surge?.spares ?? 0);
    if (count <= 0) continue;
    if (group.manager.status?.stateful?.hasStatefulConfig) {
      const message = `${group.name} is stateful, so blue-green would lose its VMs' state.`;
      findings.push(
        error('stateful-group', message, 'Use --strategy rolling, with --max-unavailable 1 or more.'),
      );
    }
    const use = await quotaUse(cluster, zonesOf(group.manager)[0] ?? '', target.body.properties);
    for (const [metric, each] of Object.entries(use))
      used.set(metric, (used.get(metric) ?? 0) + each * count);
  }
  for (const [metric, needed] of used) {
    const left = await quotaLeft(cluster, metric);
    const message = `Blue-green needs ${grouped(needed)} more of the ${metric} quota, which has ${grouped(left)} left.`;
    if (needed > left)
      findings.push(error('quota', message, 'Ask for more quota, or use --strategy rolling.'));
  }
  return findings;
}
