import type { Code } from '../core/codes.ts';
import { sum } from '../core/collections.ts';
import { type Finding, warning } from '../core/findings.ts';
import { counted } from '../core/words.ts';
import { machineOf, type ProjectView } from '../cluster/project.ts';
import { quotaLeft, quotaUse } from '../machine/quota.ts';
import type { GroupPlan, Limits } from './types.ts';

/** How many surge VMs of a group the tightest quota has room for, counting those it has. */
function roomFor({ group, target, record }: GroupPlan, project: ProjectView) {
  const { properties } = target.body;
  const use = Object.entries(quotaUse(properties, machineOf(project, group, properties), project));
  const rooms = use
    .filter(([, each]) => each > 0)
    .map(([metric, each]) => ({ metric, count: Math.floor(quotaLeft(project, metric) / each) }));
  const tightest = rooms.reduce((a, b) => (b.count < a.count ? b : a));
  return { ...tightest, count: tightest.count + (record.surge?.spares ?? 0) };
}

/** Cuts the surge down to what each group and the quota allow. */
export function fitSurge(plans: GroupPlan[], wanted: Limits, project: ProjectView, waived: string[]) {
  const findings: Finding[] = [];
  let { maxSurge } = wanted;
  // The groups surge side by side, out of the same quota.
  const needed = Math.min(
    maxSurge,
    sum(plans, ({ outdated }) => outdated.length),
  );
  const stuck = (code: Code, message: string, remedy: string) =>
    findings.push({ severity: wanted.maxUnavailable === 0 ? 'error' : 'warning', code, message, remedy });

  const groups = plans.map((plan) => {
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
    const { metric, count } = roomFor(plan, project);
    if (count >= needed || waived.includes('quota')) return plan;
    if (count === 0) {
      stuck(
        'quota',
        `The ${metric} quota has no room for a surge VM in ${name}.`,
        'Ask for more quota, or replace in place with --max-unavailable 1 or more.',
      );
      return { ...plan, noSurge: `the ${metric} quota is used up` };
    }
    maxSurge = Math.min(maxSurge, count);
    const message = `The ${metric} quota has room for ${counted(count, 'surge VM')} in ${name}, not ${wanted.maxSurge}, so the surge is ${count}.`;
    findings.push(warning('quota', message, 'With more quota the roll would be quicker.'));
    return plan;
  });
  return { groups, limits: { ...wanted, maxSurge }, findings };
}
