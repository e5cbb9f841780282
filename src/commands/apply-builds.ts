import type { Group } from '../cluster/groups.ts';
import { allowJoining, awaitCluster, awaitFleet } from '../infrastructure/arrival.ts';
import { build, machinesOf } from '../infrastructure/build.ts';
import { prepareBalancer } from '../infrastructure/growth.ts';
import { isReachable } from '../infrastructure/plan.ts';
import { restate } from '../infrastructure/restate.ts';
import { asFlags } from '../run/flags.ts';
import type { Situation, Stage, StageOptions, Step } from './apply-step.ts';
import { type PlannedUp, refreshUp, storingPhases } from './up.ts';
import { upgradeOperation } from './upgrade.ts';

// The stages of `apply` that make and replace.

export const resumeApply = (config: string | undefined, { prune }: StageOptions) =>
  ['kuberoll apply', ...asFlags({ config, prune }, ['config', 'prune'])].join(' ');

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
export const finishMasters: Stage = async (situation) => {
  const stopped = await situation.stopped();
  if (!stopped) return undefined;
  const step = await rollStep(situation, 'masters');
  // The nodes follow in a stage of their own, and a rollback is still to take both back.
  if (step.roll?.masters) step.roll.masters.upgrade.withNodes = stopped.withNodes;
  return step;
};

export const addBalancer: Stage = async (situation) => {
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
export const replaceLoneMaster: Stage = async (situation) =>
  !situation.isPreview && (await situation.up()).creation.isGrowing
    ? rollStep(situation, 'masters')
    : undefined;

export const makeMissing: Stage = async (situation) => {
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

export const replaceMachines: Stage = async (situation) =>
  (await situation.isServing()) ? rollStep(situation) : undefined;
