import type { SpecOptions } from '../config/spec.ts';
import { orWarn } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { counted } from '../core/words.ts';
import { nameOf } from '../gce/paths.ts';
import type { RestoredNodes } from '../masters/restore-nodes.ts';
import { planRestore, type RestorePlan } from '../masters/restore-plan.ts';
import { restoreMasters } from '../masters/restore.ts';
import { impactOfRestore } from '../preflight/impact/masters.ts';
import { type Operation, type Planned, runOperation } from '../run/runner.ts';
import { closeUpgrade, storeRolledBack } from '../run/stored-spec.ts';

export interface RestoreOptions extends Pick<
  SpecOptions,
  'config' | 'state' | 'context' | 'bootTimeout' | 'waive'
> {
  /** A backup's name, `latest`, or the path of a snapshot file. */
  backup: string;
  /** Also take the masters back to what they were before the last upgrade. */
  rollback?: boolean;
}

export interface RestoreResult {
  backup: string;
  /** The backup of what was replaced. */
  kept?: string;
  masters: string[];
  /** Absent if Kubernetes could not be asked. */
  nodes?: RestoredNodes;
}

/** Takes etcd back to a backup, and sees that every VM is a Ready Node again. Run again, it resumes. */
export function restoreEtcd(options: RestoreOptions, runtime: Runtime): Promise<RestoreResult> {
  const operation: Operation<RestorePlan & Planned, RestoredNodes | undefined, RestoreResult> = {
    command: 'etcd restore',
    resumes: 'any',
    async plan(cluster) {
      const plan = await planRestore(cluster, options.backup, options.rollback === true);
      const since = plan.file ? 'the snapshot was taken' : plan.backup.takenAt;
      const question = `replace ${counted(plan.restore.masters.length, 'master')} at once, undo every write since ${since}, and restart the nodes that have joined since?`;
      return { ...plan, impact: impactOfRestore(plan), question };
    },
    async apply(run, plan) {
      const nodes = await restoreMasters(run, plan);
      if (!plan.restore.rollback) return nodes;
      const remedy =
        'The masters are back. Their former settings were not stored, so pass --config to the next upgrade.';
      await orWarn(run, 'stored-spec', remedy, () =>
        storeRolledBack(run, { masters: true, pools: [] }).then(() => closeUpgrade(run)),
      );
      return nodes;
    },
    finish: (_, { backup, restore }, nodes) => ({
      backup: backup.name,
      kept: restore.kept,
      masters: restore.masters.map(({ path }) => nameOf(path)),
      nodes,
    }),
  };
  return runOperation(operation, options, runtime);
}
