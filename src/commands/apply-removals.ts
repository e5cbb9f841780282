import { addonIn } from '../boot/addons.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { removeComponents } from '../components/install.ts';
import { changesToRemove, checkUnused, type ComponentPlan, type Removal } from '../components/plan.ts';
import { droppedAddons, objectsToPrune, pruneAddons } from '../components/prune.ts';
import { warning } from '../core/findings.ts';
import { counted } from '../core/words.ts';
import { awaitServing } from '../infrastructure/arrival.ts';
import { type Change, changeTo } from '../infrastructure/change.ts';
import { planShrink, type Shrink } from '../nodes/shrink-plan.ts';
import { shrinkGroups } from '../nodes/shrink.ts';
import { combine, findEach } from '../preflight/impact.ts';
import { impactOfMetadata, impactOfRemovingComponents } from '../preflight/impact/components.ts';
import { impactOfShrink, lossOf } from '../preflight/impact/shrink.ts';
import { unlistedPool } from '../preflight/unapplied/checks.ts';
import type { LockedRun } from '../session/session.ts';
import { type Done, situationOf, type Stage, type Step } from './apply-step.ts';

// The stages of `apply` that take away.

export const removeAddons: Stage = async ({ cluster, options, isServing, read, up }) => {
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

export const removeNodes: Stage = async (situation) => {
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
    const inUse = ({ kube }: Cluster) => findEach(removal.removed, ({ name }) => checkUnused(kube, name));
    const findings = await inUse(cluster);
    const step: Step = {
      impact: impactOfRemovingComponents(cluster.spec, removal, findings),
      changes,
      run: (run) => removeComponents(run, removal).then(() => ({})),
      refresh: async (now) => ((await inUse(now)).length > findings.length ? undefined : step),
    };
    return step;
  };

/** Before any drain, or it would go on sizing its groups by their former bounds. */
export const removeAutoscaler = removing(({ removed }) => ({
  removed: removed.filter(({ name }) => name === 'autoscaler'),
  revocations: [],
}));

/** Last, since the nodes that were replaced before may have needed them. */
export const removeOtherComponents = removing(({ removed, roles }) => ({
  removed: removed.filter(({ name }) => name !== 'autoscaler'),
  revocations: roles.revocations,
}));
