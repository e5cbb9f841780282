import type { AddonPlan } from '../components/addons.ts';
import type { Spec } from '../config/spec.ts';
import { uniqueBy } from '../core/collections.ts';
import { errorsIn, type Finding } from '../core/findings.ts';
import { summariseTemplate, type TemplateSummary } from '../machine/difference.ts';
import type { MasterPlan } from '../masters/assess.ts';
import type { GroupTarget, Limits, NodePlan } from '../nodes/types.ts';
import type { Planned } from '../run/runner.ts';
import type { ChainStep } from './chain-route.ts';

// A plan as it is shown and exported: plain data, with no script or secret in it.

/** What a run would do, and everything that would stop it. */
export interface Plan {
  ok: boolean;
  /** False if there is nothing to do. */
  changed: boolean;
  cluster: string;
  project: string;
  version?: string;
  /** With `--chain`, the steps before the last. The rest of the plan says where the last one ends. */
  chain?: ChainStep[];
  /** A rough allowance for its machines. */
  estimateMs?: number;
  templates: TemplateSummary[];
  masters?: MastersSummary;
  /** The add-ons that are applied with no master replaced. */
  addons?: string[];
  nodes?: NodesSummary;
  findings: Finding[];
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

export interface MastersSummary {
  /** The VMs to replace, in order. */
  replace: { name: string; from?: string; to?: string }[];
  etcd: { from?: string; to?: string };
  /** Whether the API is down while a master is replaced. */
  downtime: boolean;
  /** What is backed up first. */
  backup: ('disks' | 'etcd')[];
  /** Addresses that are reserved first. */
  reserve: string[];
  /** What becomes of a replacement that never gets healthy. */
  onFailure: 'put-back' | 'stop';
}

/** What an upgrade, a rollback or an abort will do, secrets included. */
export interface RollParts {
  version?: string;
  masters?: MasterPlan;
  /** Only where no master is replaced. */
  addons?: AddonPlan;
  nodes?: NodePlan;
  /** The groups whose templates are shown. Default: those of `nodes`. */
  groupTargets?: GroupTarget[];
}

export function describePlan(
  { name: cluster, project }: Spec,
  parts: RollParts & Partial<Planned> & Pick<Plan, 'chain'>,
  findings: Finding[],
): Plan {
  const {
    version,
    masters,
    nodes,
    groupTargets = nodes?.kind === 'abort' ? [] : (nodes?.groupTargets ?? []),
  } = parts;
  const templates = [
    ...(masters?.templates.map(({ summary }) => summary) ?? []),
    ...uniqueBy(groupTargets, ({ target }) => target.path).map(({ group, target }) =>
      summariseTemplate('node', group.template, target),
    ),
  ];
  const summaries = { masters: masters && summariseMasters(masters), nodes: nodes && summariseNodes(nodes) };
  return {
    ok: errorsIn(findings).length === 0,
    changed:
      Boolean(masters ?? parts.addons ?? nodes?.groups.length) || templates.some(({ exists }) => !exists),
    cluster,
    project,
    version,
    chain: parts.chain,
    estimateMs: parts.impact?.durationMs || undefined,
    templates,
    ...summaries,
    addons: parts.addons?.addons.map(({ name }) => name),
    findings,
  };
}

function summariseMasters({
  kind,
  due,
  etcd,
  etcds,
  plane,
  reserve,
  canPutBack,
}: MasterPlan): MastersSummary {
  return {
    replace: due.map(({ master, entry, version }) => ({
      name: master.name,
      from: kind === 'upgrade' ? entry.formerVersion : entry.version,
      to: version,
    })),
    etcd,
    downtime: plane.masters.length === 1,
    backup: etcds.length > 0 ? ['disks', 'etcd'] : ['disks'],
    reserve: reserve.map(({ address }) => address),
    onFailure: canPutBack ? 'put-back' : 'stop',
  };
}

function summariseNodes({ groups, limits }: NodePlan): NodesSummary {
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
