import { addonIn } from '../boot/addons.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Group } from '../cluster/groups.ts';
import { removeComponents } from '../components/install.ts';
import { changesToRemove, type ComponentPlan, type Removal } from '../components/plan.ts';
import { droppedAddons, objectsToPrune, pruneAddons } from '../components/prune.ts';
import { once } from '../core/collections.ts';
import { warning } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';
import { counted } from '../core/words.ts';

import {
  allowJoining,
  awaitCluster,
  awaitFleet,
  awaitServing,
  type Timeouts,
} from '../infrastructure/arrival.ts';
import { build, machinesOf } from '../infrastructure/build.ts';
import { type Change, changeTo } from '../infrastructure/change.ts';
import { prepareBalancer } from '../infrastructure/growth.ts';
import { ownSize, planGroups } from '../infrastructure/groups.ts';
import type { KubeconfigResult } from '../infrastructure/kubeconfig.ts';
import { observeProject } from '../infrastructure/observe.ts';
import { isReachable } from '../infrastructure/plan.ts';
import { restate } from '../infrastructure/restate.ts';
import { subjectsOf, userMetadata } from '../machine/user-metadata.ts';
import { planShrink, type Shrink } from '../nodes/shrink-plan.ts';
import { shrinkGroups, type ShrinkOutcome } from '../nodes/shrink.ts';
import { combine, type Impact } from '../preflight/impact.ts';
import { impactOfMetadata, impactOfRemovingComponents } from '../preflight/impact/components.ts';
import { impactOfShrink, lossOf } from '../preflight/impact/shrink.ts';
import { unlistedPool } from '../preflight/unapplied/checks.ts';
import { asFlags } from '../run/flags.ts';
import type { CheckLater } from '../run/later-parts.ts';
import type { LockedRun } from '../session/session.ts';
import { isUnfinished } from '../state/progress.ts';
import type { PlannedRoll, RollResult } from './roll.ts';
import { type PlannedUp, planUp, refreshUp, storingPhases } from './up.ts';
import { upgradeOperation, type UpgradeOptions } from './upgrade.ts';

// `apply` is `up`, `upgrade` and a shrink, in an order in which capacity comes before any goes.

export const resumeApply = (config: string | undefined, { prune }: StageOptions) =>
  ['kuberoll apply', ...asFlags({ config, prune }, ['config', 'prune'])].join(' ');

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
type Stage = (situation: Situation) => Promise<Step | undefined>;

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

/** `upgrade`, to what the file says, of the groups that stay. */
async function rollStep(situation: Situation, only?: 'masters'): Promise<Step> {
  const { cluster, options, runtime, read } = situation;
  const isPreview = situation.isPreview && !only && (await situation.up()).creation.isGrowing;
  const { file = '', version } = cluster.spec;
  const forApply = {
    restate: restate(cluster, {
      userMetadata: read,
      prune: options.prune,
      isPreview,
      keepsAddons: only === 'masters',
    }),
    command: resumeApply(file, options),
  };
  const operation = upgradeOperation({ ...options, onPlan: undefined, version, only, forApply }, runtime);
  const going = (await situation.shrinks()).filter(({ isDeleted }) => isDeleted);
  const stays = (group: Group) => !group.isUnlisted && !going.some((shrink) => shrink.group === group);
  const roll = await operation.plan({
    ...cluster,
    groups: async () => (await cluster.existingGroups()).filter(stays),
  });
  const run: Step['run'] = async (locked, checkLater) => {
    operation.show?.(locked.spec, roll, []);
    const result = await operation.finish(locked, roll, await operation.apply(locked, roll, checkLater));
    return { roll: result, isPartial: result.status !== 'done' };
  };
  const step: Step = {
    impact: roll.impact,
    changes: [],
    roll,
    run: roll.question ? run : undefined,
    refresh: async (now) => ((await operation.refresh?.(now, roll)) ? step : undefined),
  };
  return step;
}

/** Nothing else can be planned while a master may be half replaced. */
const finishMasters: Stage = async (situation) => {
  const stopped = await situation.stopped();
  if (!stopped) return undefined;
  const step = await rollStep(situation, 'masters');
  // The nodes follow in a stage of their own, and a rollback is still to take both back.
  if (step.roll?.masters) step.roll.masters.upgrade.withNodes = stopped.withNodes;
  return step;
};

const addBalancer: Stage = async (situation) => {
  if (await situation.stopped()) return undefined;
  const plan = await situation.up();
  if (!plan.creation.isGrowing) return undefined;
  const stepOf = ({ creation }: PlannedUp): Step => ({
    // A preview has these from the stage that makes the other masters.
    impact: situation.isPreview ? {} : plan.impact,
    changes: [],
    run: (run) => prepareBalancer(run, creation).then(() => ({})),
    refresh: (now) => refreshUp(now, plan).then((current) => current && stepOf(current)),
  });
  return stepOf(plan);
};

/** A preview has this in the roll of all machines. */
const replaceLoneMaster: Stage = async (situation) =>
  !situation.isPreview && (await situation.up()).creation.isGrowing
    ? rollStep(situation, 'masters')
    : undefined;

const makeMissing: Stage = async (situation) => {
  if (await situation.stopped()) return undefined;
  const { cluster, options } = situation;
  const plan = await situation.up();
  const [isServing, hasContext] = [await situation.isServing(), isReachable(plan.creation)];
  if (hasContext) await (isServing ? cluster.kubernetes() : cluster.assertOwnContext());
  const earlier = (await cluster.existingGroups()).flatMap(({ members }) => members.map(({ path }) => path));

  const stepOf = ({ creation, sources, impact, changes }: PlannedUp): Step => ({
    impact,
    changes,
    refresh: (now) => refreshUp(now, plan).then((current) => current && stepOf(current)),
    ...((changes.length > 0 || !hasContext) && {
      run: (run) =>
        storingPhases(run, creation, async () => {
          if (!hasContext) {
            const { kubeconfig } = await awaitCluster(run, await build(run, creation, sources), options);
            return { kubeconfig };
          }
          const built = await build(
            run,
            creation,
            sources,
            isServing ? (nodes) => allowJoining(run, nodes) : undefined,
          );
          // A node that was down before may be the very one that a later stage replaces or removes.
          await awaitFleet(run, machinesOf(built), options, earlier);
          return {};
        }),
    }),
  });
  return stepOf(plan);
};

const removeAddons: Stage = async ({ cluster, options, isServing, read, up }) => {
  const keys = [...(await droppedAddons(cluster)).keys()];
  const names = keys.flatMap((key) => addonIn(key) ?? []);
  if (!options.prune) {
    const findings = names.map((name) =>
      warning(
        'not-applied',
        `The cluster file no longer names the add-on ${name}, which stays.`,
        'Put it back, or delete its objects with --prune.',
      ),
    );
    return { impact: { findings }, changes: [] };
  }
  if (keys.length === 0 || !(await isServing())) return undefined;
  const objects = await objectsToPrune(cluster, read, (await up()).creation.version);
  const masters = (await cluster.masters()).map(({ path }) => path);
  const empty = names.filter((name) => !objects.some(({ addon }) => addon === name));
  return {
    impact: {
      ...impactOfMetadata(masters),
      losses: objects.map(({ kind, name }) => `delete ${kind} ${name}`),
    },
    changes: [
      ...objects.map(({ addon, kind, name }): Change => ({
        action: 'delete',
        kind,
        name,
        detail: `add-on ${addon}`,
      })),
      ...empty.map((name): Change => ({ action: 'delete', kind: 'add-on', name })),
    ],
    run: (run) => pruneAddons(run, objects, { masters, keys }).then(() => ({})),
  };
};

const replaceMachines: Stage = async (situation) =>
  (await situation.isServing()) ? rollStep(situation) : undefined;

const removeNodes: Stage = async (situation) => {
  const { cluster, options } = situation;
  const shrinks = await situation.shrinks();
  const changes = shrinks.map(({ group, from, to, isDeleted }) =>
    isDeleted
      ? changeTo('delete', group.path, `drain and delete ${counted(from, 'node')}`)
      : changeTo('change', group.path, `shrink from ${from} to ${to}`),
  );
  const unlisted = (await cluster.existingGroups()).filter(({ isUnlisted }) => isUnlisted && !options.prune);
  const findings = unlisted.map(unlistedPool);
  if (!(await situation.isServing())) return { impact: { findings, losses: shrinks.map(lossOf) }, changes };
  const plan = await planShrink(cluster, shrinks);
  const { leaving, strays, spent } = plan;
  changes.push(
    ...strays.map(({ metadata: { name } }): Change => ({ action: 'delete', kind: 'Node', name })),
    ...spent.map((path) => changeTo('delete', path)),
  );
  const run = async (locked: LockedRun): Promise<Done> => {
    if (leaving.length > 0)
      await awaitServing(
        locked,
        options,
        leaving.map(({ member }) => member.path),
      );
    const shrink = await shrinkGroups(locked, plan);
    return { shrink, isPartial: shrink.deferred.length > 0 || shrink.paused !== undefined };
  };
  const step: Step = {
    impact: combine({ findings }, impactOfShrink(plan)),
    changes,
    run: changes.length > 0 ? run : undefined,
    async refresh(now) {
      const sizesOf = (some: Shrink[]) => some.map(({ group, from, to }) => [group.path, from, to]).join();
      const current = await situationOf(now, options, situation.runtime, false).shrinks();
      return sizesOf(current) === sizesOf(shrinks) ? step : undefined;
    },
  };
  return step;
};

const removing =
  (partOf: (plan: ComponentPlan) => Removal): Stage =>
  async ({ cluster, isServing, up }) => {
    const plan = (await isServing()) ? (await up()).sources.components : undefined;
    if (!plan) return undefined;
    const removal = partOf(plan);
    const changes = changesToRemove(removal);
    if (changes.length === 0) return undefined;
    return {
      impact: impactOfRemovingComponents(cluster.spec, removal),
      changes,
      run: (run) => removeComponents(run, removal).then(() => ({})),
    };
  };

/** Before any drain, or it would go on sizing its groups by their former bounds. */
const removeAutoscaler = removing(({ removed }) => ({
  removed: removed.filter(({ name }) => name === 'autoscaler'),
  revocations: [],
}));

/** Last, since the nodes that were replaced before may have needed them. */
const removeOtherComponents = removing(({ removed, roles }) => ({
  removed: removed.filter(({ name }) => name !== 'autoscaler'),
  revocations: roles.revocations,
}));

export const STAGES: Stage[] = [
  finishMasters,
  addBalancer,
  replaceLoneMaster,
  makeMissing,
  removeAutoscaler,
  removeAddons,
  replaceMachines,
  removeNodes,
  removeOtherComponents,
];
