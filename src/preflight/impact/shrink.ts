import { bootOf } from '../../boot/boot.ts';
import { when } from '../../core/collections.ts';
import { MINUTE } from '../../core/duration.ts';
import { error } from '../../core/findings.ts';
import { listed } from '../../core/words.ts';
import { templateOf, zonesOf } from '../../gce/groups.ts';
import type { Right } from '../../kube/rights.ts';
import type { Shrink, ShrinkPlan } from '../../nodes/shrink-plan.ts';
import type { Impact } from '../impact.ts';

// A drain and a deletion on Compute Engine, with some margin.
const TIME_PER_NODE = 3 * MINUTE;

export function lossOf({ group, to, isDeleted }: Shrink): string {
  const name = `${group.name} in ${listed(zonesOf(group.manager), Infinity)}`;
  return isDeleted ? `delete ${name}` : `shrink ${name} to ${to}`;
}

export function impactOfShrink({ shrinks, leaving, strays }: ShrinkPlan): Partial<Impact> {
  const deleted = shrinks.filter(({ isDeleted }) => isDeleted).map(({ group }) => group);
  return {
    drains: leaving.flatMap(({ node, settings }) =>
      node ? { node, role: 'node', isPermanent: true, settings } : [],
    ),
    resizes: shrinks.map(({ group }) => group.path),
    resources: [
      ...shrinks.map(({ group }) => ({ path: group.path, verb: 'update' })),
      ...deleted
        .flatMap(({ path, manager }) => [path, templateOf(manager)])
        .map((path) => ({ path, verb: 'delete' })),
    ],
    losses: shrinks.map(lossOf),
    rights: [
      ...when<Right>(strays.length > 0, 'delete nodes'),
      ...when<Right>(
        deleted.some(({ template }) => bootOf(template.properties).secret),
        'delete secrets in kube-system',
      ),
    ],
    durationMs: leaving.length * TIME_PER_NODE,
    ...(leaving.length > 0 && { runsHooks: true }),
    findings: deleted.flatMap(({ name, autoscaler }) =>
      when(
        autoscaler,
        error(
          'autoscaler',
          `${name} cannot be deleted while autoscaler ${autoscaler?.name} is attached to it.`,
          'Delete the autoscaler first.',
        ),
      ),
    ),
  };
}
