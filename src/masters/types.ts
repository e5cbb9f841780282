import type { LocalBuild } from '../boot/kube-env/local-build.ts';
import type { Finding } from '../core/findings.ts';
import type { TemplateSummary } from '../commands/roll-plan.ts';
import type { NamedTemplate } from '../machine/template.ts';
import type { MasterRecord, UpgradeRecord } from '../state/masters.ts';

/** What a plan shows of the masters: plain data, with no metadata value in it. */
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

export interface MasterPlan {
  kind: 'upgrade' | 'rollback';
  record: MasterRecord;
  /** What the record is to say, with the masters in their order. Absent if there is nothing to do. */
  upgrade?: UpgradeRecord;
  templates: (NamedTemplate & { summary: TemplateSummary })[];
  /** A local build, to upload first. */
  build?: LocalBuild;
  /** An earlier run left it half-way. */
  resumed: boolean;
  /** The paths of the masters that have a VM. */
  present: string[];
  /** Whether any API server is ready now. */
  hasApi: boolean;
  /** Of the oldest master, once the plan is carried out. */
  version?: string;
  summary?: MastersSummary;
  findings: Finding[];
}
