import type { Cluster } from '../cluster/cluster.ts';
import { once } from '../core/collections.ts';
import type { Runtime } from '../core/runtime.ts';
import type { Timeouts } from '../infrastructure/arrival.ts';
import type { Change } from '../infrastructure/change.ts';
import { ownSize, planGroups } from '../infrastructure/groups.ts';
import type { KubeconfigResult } from '../infrastructure/kubeconfig.ts';
import { observeProject } from '../infrastructure/observe.ts';
import { subjectsOf, userMetadata } from '../machine/user-metadata.ts';
import type { Shrink } from '../nodes/shrink-plan.ts';
import type { ShrinkOutcome } from '../nodes/shrink.ts';
import type { Impact } from '../preflight/impact.ts';
import type { CheckLater } from '../run/later-parts.ts';
import type { LockedRun } from '../session/session.ts';
import { isUnfinished } from '../state/progress.ts';
import type { PlannedRoll, RollResult } from './roll.ts';
import { planUp } from './up.ts';
import type { UpgradeOptions } from './upgrade.ts';

// What the stages of `apply` share.

export interface StageOptions extends Omit<UpgradeOptions, 'onPlan'>, Timeouts {
  prune?: boolean;
}

/** What one step was seen to do. */
export interface Done {
  kubeconfig?: KubeconfigResult;
  roll?: RollResult;
  shrink?: ShrinkOutcome;
  /** The steps after it have to wait for another run. */
  isPartial?: boolean;
}

/** What one stage finds to do. */
export interface Step {
  impact: Partial<Impact>;
  changes: Change[];
  roll?: PlannedRoll;
  /** Absent if it has nothing to do, and only findings. */
  run?: (run: LockedRun, checkLater: CheckLater) => Promise<Done>;
  /** As an Operation's, for the first step to be run. */
  refresh?: (now: Cluster) => Promise<Step | undefined>;
}

export type Situation = ReturnType<typeof situationOf>;
export type Stage = (situation: Situation) => Promise<Step | undefined>;

/**
 * What the stages share while the cluster stays as it is. A preview is of all stages at once, though each but the
 * first will meet a cluster that those before it have changed.
 */
export function situationOf(cluster: Cluster, options: StageOptions, runtime: Runtime, isPreview: boolean) {
  const { spec, cwd } = cluster;
  const stopped = once(async () => {
    const { upgrade } = (await cluster.masterRecord()).content;
    return isUnfinished(upgrade) ? upgrade : undefined;
  });
  const project = once(() => observeProject(cluster));
  const up = once(() => planUp(cluster, { prune: options.prune }, true));
  /** Whether Kubernetes can be asked about what comes after the build. */
  const isServing = once(async () => {
    if (await stopped()) return false;
    const { live, existing, missing, repairs, isGrowing } = (await up()).creation;
    const lacksMaster =
      (missing.masters.length > 0 && !isGrowing) || repairs.some(({ method }) => method === 'reset');
    return live !== undefined && existing.phase !== 'creating' && !lacksMaster;
  });
  const shrinks = once(async (): Promise<Shrink[]> => {
    const [existing, groups] = await Promise.all([project(), cluster.existingGroups()]);
    const wanted = subjectsOf(spec).flatMap(({ pool }) =>
      pool ? planGroups(spec, pool, existing, true) : [],
    );
    return groups.flatMap((group) => {
      const { manager, isUnlisted = false } = group;
      const { size = Infinity, isSurplus = isUnlisted && options.prune } =
        wanted.find(({ path }) => path === group.path) ?? {};
      const from = ownSize(manager, existing.journal);
      const to = isSurplus ? 0 : from - Math.max(0, (manager.targetSize ?? 0) - size);
      return isSurplus || to < from ? { group, from, to, isDeleted: Boolean(isSurplus) } : [];
    });
  });
  const read = userMetadata(spec, {}, cwd);
  return { cluster, options, runtime, isPreview, stopped, up, isServing, shrinks, read };
}
