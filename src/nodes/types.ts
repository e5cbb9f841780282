import type { Boot } from '../boot/change.ts';
import type { Finding } from '../core/findings.ts';
import type { Member } from '../gce/groups.ts';
import type { Entry } from '../metadata/value.ts';
import type { GroupRecord, Journal } from '../state/journal.ts';
import type { Group } from '../cluster/groups.ts';
import type { NamedTemplate } from '../machine/template.ts';

/** The template that a group is to run. */
export interface Target extends NamedTemplate {
  boot: Boot;
  /** What its VMs must report, where that is known. */
  version?: string;
  /** Its metadata as measured, if this plan drafted it. */
  entries: Entry[];
  findings: Finding[];
}

export interface Aim {
  group: Group;
  target: Target;
}

/** A group's members by what they need. The others are done. */
export interface Standing {
  /** To be replaced, in this order. */
  outdated: Member[];
  /** Made from the target, and not yet seen to join. */
  arriving: Member[];
}

export interface GroupPlan extends Aim, Standing {
  /** What the journal is to say of it. */
  record: GroupRecord;
  /** An earlier run left it half-way. */
  resumed: boolean;
  /** Why it can have no surge VM, if it cannot. */
  noSurge?: string;
}

export interface Limits {
  maxSurge: number;
  maxUnavailable: number;
}

export interface NodePlan {
  kind: 'upgrade' | 'rollback' | 'abort';
  /** Every group that was looked at. */
  aims: Aim[];
  /** Those with something to do. */
  groups: GroupPlan[];
  /** VMs of the other groups that are not Ready. */
  downElsewhere: Member[];
  limits: Limits;
  journal: Journal;
  /** Whether templates may be made and deleted. */
  managesTemplates: boolean;
  findings: Finding[];
}
