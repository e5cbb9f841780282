import { openReleases } from '../boot/releases.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { planAddons } from '../components/addons.ts';
import { unique, when } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { notice } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';
import type { Drafting } from '../machine/draft.ts';
import { ensureTemplate, TemplateNamer } from '../machine/template.ts';
import { checkUserMetadata, type Subject, userMetadata } from '../machine/user-metadata.ts';
import { observeControlPlane } from '../masters/observe.ts';
import { planMasterUpgrade } from '../masters/plan.ts';
import { planNodeUpgrade } from '../nodes/plan.ts';
import { draftTarget, targetEach } from '../nodes/targets.ts';
import type { NodePlan } from '../nodes/types.ts';
import { combine } from '../preflight/impact.ts';
import { impactOfTemplates } from '../preflight/impact/nodes.ts';
import { newerImages } from '../preflight/newer-images.ts';
import { type PlanFileOptions, withPlanFile } from '../run/plan-file.ts';
import { type Operation, type Planned, planOperation } from '../run/runner.ts';
import { storeApplied } from '../run/stored-spec.ts';
import type { UpgradeRecord } from '../state/masters.ts';
import type { ChainStep } from './chain-route.ts';
import { chained } from './chain.ts';
import { runOrRollBack } from './on-failure.ts';
import { describePlan, type Plan } from './roll-plan.ts';
import {
  type PlannedRoll,
  planRoll,
  rollBoth,
  type Rolled,
  rollOperation,
  type RollResult,
  type RunOptions,
} from './roll.ts';
import { recordIntent, versionToFollow } from './upgrade-intent.ts';
import {
  assertCompatible,
  includesMasters,
  isDeliberate,
  type PlanOptions,
  resumeCommand,
} from './upgrade-options.ts';

export type UpgradeOptions = PlanOptions & RunOptions;

interface Options extends UpgradeOptions {
  dryRun?: boolean;
  /** For a step of a chain: the command that carries the whole chain on. */
  resume?: string;
}

const NO_MASTERS = notice(
  'no-master',
  'The cluster has no master that kuberoll or kube-up made, so only its nodes are upgraded.',
);
const NODES_LATER = notice(
  'nodes-later',
  'The nodes are planned, checked and upgraded once the masters are healthy.',
);

/** What an upgrade would do, and everything that would stop it. */
export async function plan(
  given: PlanOptions & Pick<PlanFileOptions, 'out'>,
  runtime: Runtime,
): Promise<Plan> {
  const options = withPlanFile('upgrade', { ...given, dryRun: true }, runtime);
  const operation = wholeUpgrade(options, runtime);
  const { session, plan: parts, findings } = await planOperation(operation, options, runtime);
  return operation.describe?.(session.spec, parts, findings) as Plan;
}

/** Replaces the masters, then the nodes. Run again, it resumes. */
export async function upgrade(
  given: UpgradeOptions & Pick<PlanFileOptions, 'plan'>,
  runtime: Runtime,
): Promise<RollResult> {
  const options = withPlanFile('upgrade', given, runtime);
  return runOrRollBack(wholeUpgrade(options, runtime), options, runtime);
}

function wholeUpgrade(options: Options, runtime: Runtime): Operation<Planned, unknown, RollResult> {
  if (!options.chain) return upgradeOperation(options, runtime);
  if (!includesMasters(options))
    throw failure(
      'bad-flags',
      '--chain is for the masters, which this run leaves alone.',
      'Nodes may skip minor versions without it.',
    );
  return chained({
    last: () => upgradeOperation(options, runtime),
    step: (step, resume) => upgradeOperation({ ...options, ...stepOptions(step), resume }, runtime),
    stopped: (result) => result,
    resume: ({ file }, target) => `${resumeCommand(options, file)} --chain ${target}`,
    withNodes: !options.only,
  });
}

/** What is asked for once is left to the last step. */
export const stepOptions = (step: ChainStep) => ({
  ...step,
  force: false,
  renewCertificates: false,
  ...(step.only === 'nodes' && { allowEtcdUpgrade: false }),
});

export function upgradeOperation(
  options: Options,
  runtime: Runtime,
): Operation<PlannedRoll, Rolled, RollResult> {
  assertCompatible(options);
  const { only, toGroupTemplate } = options;
  const shared = rollOperation(options, runtime);
  return {
    ...shared,
    command: 'upgrade',
    resumes:
      only === 'templates' ? 'any' : ['nodes', ...when(includesMasters(options), 'masters-upgrade' as const)],
    variables: options.kubeUp?.variables,
    read(spec) {
      const pools = only === 'masters' ? [] : spec.nodePools.map((pool): Subject => ({ role: 'node', pool }));
      const subjects = [...pools, ...when<Subject>(includesMasters(options), { role: 'master' })];
      return checkUserMetadata(
        spec,
        toGroupTemplate ? [] : subjects,
        userMetadata(spec, options, runtime.cwd),
      );
    },
    async plan(cluster) {
      const parts = await planUpgrade(cluster, options);
      if (!options.dryRun) return parts;
      const machines = [
        ...(parts.masters?.due.map(({ body }) => body) ?? []),
        ...((parts.nodes ?? parts).groupTargets?.map(({ target }) => target.body.properties) ?? []),
      ];
      const findings = [...parts.impact.findings, ...(await newerImages(cluster, machines))];
      return { ...parts, impact: { ...parts.impact, findings } };
    },
    describe: describePlan,
    async apply(run, parts, checkLater) {
      await recordIntent(run, parts, options);
      return rollBoth(run, parts, { store: storeApplied, show: shared.show, checkLater });
    },
    async finish(session, parts, rolled) {
      // Nothing uses a new template yet, so making one needs neither a question nor the lock.
      const targets = unique(parts.groupTargets?.map(({ target }) => target) ?? []);
      for (const target of targets) await ensureTemplate(session, target);
      return {
        ...shared.finish(session, parts, rolled),
        ...(targets.some(({ exists }) => !exists) && { changed: true }),
      };
    },
  };
}

async function planUpgrade(cluster: Cluster, options: Options): Promise<PlannedRoll> {
  const { spec, cwd } = cluster;
  const { only, refreshImage } = options;
  const releases = await openReleases(cluster, options.kubeUp);
  const { version } = releases;
  const intent = only === 'templates' ? undefined : (await cluster.journal()).content.upgrade;
  const deliberate = isDeliberate(options, cluster, intent);
  const drafting: Drafting = {
    cluster,
    releases,
    namer: new TemplateNamer(cluster),
    userMetadata: userMetadata(spec, options, cwd),
    version,
    refreshImage,
    force: options.force,
    isBare: !spec.file && !deliberate,
    restate: options.forApply?.restate,
  };
  if (only === 'templates') {
    const groupTargets = await targetEach(await cluster.groups(options.pools), (group) =>
      draftTarget(drafting, group),
    );
    return { version, groupTargets, impact: combine(impactOfTemplates(groupTargets)) };
  }

  const plane = includesMasters(options) ? await observeControlPlane(cluster) : undefined;
  const ofNodes = {
    ...drafting,
    version: version ?? (intent ? undefined : versionToFollow(plane?.record.content.upgrade)),
  };
  const planNodes = (now: Cluster) => planNodeUpgrade({ ...ofNodes, cluster: now }, options, deliberate);
  if (!plane || (plane.masters.length === 0 && !only)) {
    return planRoll(cluster, { version, nodes: await planNodes(cluster) }, when(plane, NO_MASTERS));
  }
  // Masters that this upgrade has begun on have their targets.
  const haveBegun =
    intent?.masters !== undefined && intent.masters === plane.record.content.upgrade?.startedAt;
  const wish = {
    ...options,
    force: options.force && !haveBegun,
    withNodes: !only,
    carriesOn: deliberate ? undefined : intent,
  };
  const masters = await planMasterUpgrade(drafting, plane, wish);
  const addons = masters || !plane.kubernetes ? undefined : await planAddons(cluster, drafting.userMetadata);
  if (only) return planRoll(cluster, { version, masters, addons });
  const together = async (now: Cluster) =>
    asOneUpgrade(masters?.upgrade ?? plane.record.content.upgrade, await planNodes(now));
  if (addons) {
    const nodes = await together(cluster);
    // A rollback knows by this time that they belong together.
    addons.update.startedAt = nodes.groups[0]?.record.startedAt ?? addons.update.startedAt;
    return planRoll(cluster, { version, addons, nodes });
  }
  return masters && (plane.open || !plane.kubernetes)
    ? planRoll(cluster, { version, masters, nodesLater: together }, [NODES_LATER])
    : planRoll(cluster, { version, masters, nodes: await together(cluster) });
}

/** Masters and nodes that go up together come back together, even if the run was killed between the two. */
function asOneUpgrade(masters: UpgradeRecord | undefined, nodes: NodePlan): NodePlan {
  const { startedAt = '', withNodes, state } = masters ?? {};
  const haveFollowed = Object.values(nodes.journal.content.groups).some(
    (group) => group.startedAt >= startedAt,
  );
  if (!withNodes || haveFollowed || (state !== 'rolling' && state !== 'done')) return nodes;
  for (const group of nodes.groups) group.record.startedAt = startedAt;
  return nodes;
}
