import type { Group } from '../cluster/groups.ts';
import type { KubernetesView } from '../cluster/kubernetes.ts';
import type { Spec } from '../config/spec.ts';
import type { Finding } from '../core/findings.ts';
import type { Member } from '../gce/groups.ts';
import type { Target } from '../machine/draft.ts';
import type { GroupRecord, Journal } from '../state/journal.ts';

export interface GroupTarget {
  group: Group;
  target: Target;
}

/** A group's members by what they need. The others are done. */
export interface RemainingWork {
  /** To be replaced, in this order. */
  outdated: Member[];
  /** Made from the target, and not yet seen to join. */
  arriving: Member[];
}

export interface GroupPlan extends GroupTarget, RemainingWork {
  /** What the journal is to say of it. */
  record: GroupRecord;
  /** An earlier run left it half-way. */
  resumed: boolean;
  /** Why it can have no surge VM, if it cannot. */
  noSurge?: string;
  /** VMs with a pod that is annotated as not to be evicted. */
  last?: string[];
  /** How many of its nodes may be taken before the run pauses. Default: all. */
  allowance?: number;
}

export interface Limits {
  maxSurge: number;
  maxUnavailable: number;
}

export type Settings = Spec['upgrade'];

/** Groups that share their settings, and so one window. */
export interface Stage {
  settings: Settings;
  limits: Limits;
  groups: GroupPlan[];
}

export interface NodePlan {
  kind: 'upgrade' | 'rollback' | 'abort';
  /** Every group that was looked at. */
  groupTargets: GroupTarget[];
  /** Those with something to do. */
  groups: GroupPlan[];
  /** The same groups, in the order in which they roll. */
  stages: Stage[];
  /** VMs of the other groups that are not Ready. */
  downElsewhere: Member[];
  /** Those of the first stage. */
  limits: Limits;
  journal: Journal;
  /** The Nodes, as they were when this was planned. */
  kubernetes: KubernetesView;
  /** Whether templates may be made and deleted. */
  managesTemplates: boolean;
  findings: Finding[];
}
