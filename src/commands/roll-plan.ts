import { groupBy } from '../core/collections.ts';
import type { Entry } from '../metadata/value.ts';
import type { Aim, Limits, NodePlan } from '../nodes/types.ts';
import { type Difference, differences } from '../machine/difference.ts';

// A plan as it is shown and exported: plain data, with no metadata value in it.

export interface TemplateSummary {
  role: 'master' | 'node';
  name: string;
  /** The template that it takes over from. */
  from: string;
  exists: boolean;
  version?: string;
  differences: Difference[];
  metadata: Omit<Entry, 'value' | 'set'>[];
}

export interface GroupSummary {
  name: string;
  template: string;
  size: number;
  /** The VMs to replace, in order. */
  replace: string[];
  /** Surge VMs that an earlier run left. */
  spares: number;
}

export interface NodesSummary extends Limits {
  groups: GroupSummary[];
}

export function summariseTemplates(aims: Aim[]): TemplateSummary[] {
  const firsts = [...groupBy(aims, ({ target }) => target.path).values()].flatMap((same) => same.slice(0, 1));
  return firsts.map(({ group, target: { body, exists, version, entries } }) => ({
    role: 'node',
    name: body.name,
    from: group.template.name,
    exists,
    version,
    differences: differences(group.template.properties, body.properties),
    metadata: entries.map(({ value, set, ...measured }) => measured),
  }));
}

export function summariseNodes({ groups, limits }: NodePlan): NodesSummary {
  return {
    ...limits,
    groups: groups.map(({ group, target, outdated, record }) => ({
      name: group.name,
      template: target.body.name,
      size: group.members.length - (record.surge?.spares ?? 0),
      replace: outdated.map(({ name }) => name),
      spares: record.surge?.spares ?? 0,
    })),
  };
}
