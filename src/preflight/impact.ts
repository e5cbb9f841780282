import pMap from 'p-map';
import type { Boot } from '../boot/types.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { sum, unique } from '../core/collections.ts';
import type { Finding } from '../core/findings.ts';
import type { Instance, InstanceProperties } from '../gce/types.ts';
import type { CreatePlan } from '../infrastructure/plan.ts';
import { isFinished } from '../kube/pods.ts';
import type { Right } from '../kube/rights.ts';
import type { Node } from '../kube/types.ts';
import type { NamedTemplate } from '../machine/template.ts';
import type { MasterPlan } from '../masters/assess.ts';
import type { RemovalPlan } from '../masters/removal-plan.ts';
import type { RestorePlan } from '../masters/restore-plan.ts';
import type { NodePlan, Settings } from '../nodes/types.ts';
import type { Role } from '../release/artifacts/types.ts';
import type { PlannedPod } from '../workloads/placement.ts';

/** VMs of one kind that a run creates. */
export interface NewMachines {
  /** Of their template, or of the one VM. */
  name: string;
  zones: string[];
  count: number;
  properties: InstanceProperties;
  boot: Omit<Boot, 'change'>;
  /** Each takes the place of a VM with these. */
  replaces?: InstanceProperties;
  /** The path of the managed group that makes them. Otherwise kuberoll does. */
  group?: string;
  /** The group is given their template by this run. */
  setsTemplate?: boolean;
  /** This plan rendered their metadata, and probed the downloads that it named. */
  isRendered?: boolean;
}

export interface NodeDrain {
  node: Node;
  role: Role;
  /** It runs only pods that a drain leaves alone. */
  isEmpty?: boolean;
  /** Its Node is deleted, and its capacity does not come back. */
  isPermanent?: boolean;
  /** A surge VM relieves it, which is larger by so much. */
  surge?: { cpus: number; memoryMb: number; isInSameZone: boolean };
  /** Of its pool, for a node of a roll or a shrink. */
  settings?: Settings;
}

export interface VersionStep {
  role: Role;
  /** Starts a sentence: a group's name, or "The masters". */
  name: string;
  /** The newest version that it leaves behind, where that is known. */
  from?: string;
  to: string;
  isRollback: boolean;
  /** The workers that move. */
  nodes: Node[];
}

export interface ResourceChange {
  path: string;
  /** As in the name of its permission. */
  verb: string;
  /** What it takes of each quota. */
  quota?: Record<string, number>;
}

/** What a plan does to machines. Every check sees it, whichever command made the plan. */
export interface Impact {
  creates: NewMachines[];
  /** VMs that kuberoll deletes itself, rather than through their group. */
  deletes: Instance[];
  /** In order, with `maxUnavailable` of them out at once. */
  drains: NodeDrain[];
  maxUnavailable?: number;
  /** The paths of the groups whose size changes. */
  resizes: string[];
  /** In order. */
  versions: VersionStep[];
  resources: ResourceChange[];
  /** What it takes away for good, such as `shrink web to 3`. None is done that the user has not agreed to. */
  losses: string[];
  /** IAM permissions and RBAC rights that follow from nothing above. */
  permissions: string[];
  rights: Right[];
  /** How long its machines may take. */
  durationMs: number;
  runsHooks?: boolean;
  /** It writes through the user's kubeconfig context, though it names no drain and no right. */
  usesContext?: true;
  /** What planning itself found. */
  findings: Finding[];
  /** The plans themselves, for the checks that are about one scheduler's own state. */
  nodes?: NodePlan;
  masters?: MasterPlan;
  removal?: RemovalPlan;
  restore?: RestorePlan;
  infrastructure?: CreatePlan;
}

export type Check = (impact: Impact, cluster: Cluster) => Finding[] | Promise<Finding[]>;

/** The parts of a run, in the order in which they are carried out. */
export function combine(...parts: (Partial<Impact> | undefined)[]): Impact {
  const all = <T>(listOf: (part: Partial<Impact>) => T[] | undefined) =>
    parts.flatMap((part = {}) => listOf(part) ?? []);
  return {
    ...(Object.assign({}, ...parts) as Partial<Impact>),
    creates: all(({ creates }) => creates),
    deletes: all(({ deletes }) => deletes),
    drains: all(({ drains }) => drains),
    resizes: all(({ resizes }) => resizes),
    versions: all(({ versions }) => versions),
    resources: all(({ resources }) => resources),
    losses: all(({ losses }) => losses),
    permissions: all(({ permissions }) => permissions),
    rights: all(({ rights }) => rights),
    findings: all(({ findings }) => findings),
    durationMs: sum(parts, (part) => part?.durationMs ?? 0),
  };
}

export const usesKubernetes = ({ drains, rights, masters, usesContext }: Impact) =>
  usesContext ?? (drains.length + rights.length > 0 || masters !== undefined);

/** A rollback, or the resumption of a stopped run. */
export function isRecovery({ nodes, masters }: Impact): boolean {
  const isUndoing = [nodes, masters].some((plan) => plan && plan.kind !== 'upgrade');
  return (
    isUndoing || masters?.plane.open !== undefined || (nodes?.groups.some(({ resumed }) => resumed) ?? false)
  );
}

/** A rollback of nodes deletes a pod that is not Ready, whatever protects it: the upgrade may have broken it. */
export const deletesUnready = ({ nodes }: Impact, { role }: NodeDrain) =>
  nodes?.kind === 'rollback' && role === 'node';

/** Only a node of a roll or a shrink can be left for later. */
export const mayDefer = ({ settings }: NodeDrain) => settings?.onBlocked === 'defer';

export const newTemplates = (templates: NamedTemplate[]): ResourceChange[] =>
  unique(templates).flatMap(({ path, exists }) =>
    exists ? [] : { path, verb: 'create', quota: { INSTANCE_TEMPLATES: 1 } },
  );

/** The pods that each drain evicts. A cluster whose masters run none of the user's is not listed for them. */
export async function evictions(
  { drains }: Impact,
  cluster: Cluster,
): Promise<(NodeDrain & { pods: PlannedPod[] })[]> {
  if (drains.every(({ isEmpty }) => isEmpty)) return [];
  const { podsOn } = await cluster.workloads();
  return drains.map((drain) => ({
    ...drain,
    pods: podsOn.get(drain.node.metadata.name)?.filter((pod) => !pod.stays && !isFinished(pod)) ?? [],
  }));
}

export async function findEach<T>(
  items: T[],
  check: (item: T) => Finding[] | Promise<Finding[]>,
): Promise<Finding[]> {
  return (await pMap(items, check)).flat();
}
