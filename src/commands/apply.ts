import { type Cluster, observe } from '../cluster/cluster.ts';
import { changedKeys } from '../config/changed-keys.ts';
import { shareable } from '../config/shareable.ts';
import type { Spec, SpecOptions } from '../config/spec.ts';
import { when } from '../core/collections.ts';
import { refuseOnErrors } from '../core/errors.ts';
import { error, errorsIn, type Finding, notice } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';
import { listed } from '../core/words.ts';
import { awaitServing } from '../infrastructure/arrival.ts';
import type { Change } from '../infrastructure/change.ts';
import type { KubeconfigResult } from '../infrastructure/kubeconfig.ts';
import type { MastersOutcome } from '../masters/roll.ts';
import type { NodesOutcome } from '../nodes/roll.ts';
import { nothingRolled } from '../nodes/run.ts';
import { combine } from '../preflight/impact.ts';
import type { CheckLater } from '../run/later-parts.ts';
import { type PlanFileOptions, withPlanFile } from '../run/plan-file.ts';
import type { Operation, Planned } from '../run/runner.ts';
import { closeUpgrade, specAfterUp } from '../run/stored-spec.ts';
import { connectionTo, type LockedRun, revise, type Session } from '../session/session.ts';
import { CLUSTER } from '../state/cluster.ts';
import {
  addBalancer,
  finishMasters,
  makeMissing,
  replaceLoneMaster,
  replaceMachines,
} from './apply-builds.ts';
import { chainedApply } from './apply-chain.ts';
import { removeAddons, removeAutoscaler, removeNodes, removeOtherComponents } from './apply-removals.ts';
import { type Done, situationOf, type Stage, type Step } from './apply-step.ts';
import { runOrRollBack } from './on-failure.ts';
import { describePlan, type Plan } from './roll-plan.ts';
import type { RollResult } from './roll.ts';
import { checkInput } from './up.ts';

export interface ApplyOptions extends Omit<SpecOptions, 'version'>, PlanFileOptions {
  /** Reach a version that is several minors away, step by step. */
  chain?: boolean;
  /** Plan and check, and stop there. */
  dryRun?: boolean;
  /** Delete the pools and add-ons that the file no longer names. */
  prune?: boolean;
  /** Let etcd change its minor version, which cannot be undone. */
  allowEtcdUpgrade?: boolean;
  /** How many nodes may stay not Ready. The result is then `partial`. */
  allowedNotReady?: number;
  /** Called with the plan before it is refused or confirmed, and with any part that could only be planned later. */
  onPlan?: (plan: ApplyPlan) => void;
}

/** The machines that are replaced, as in the plan of an upgrade, and every other change. */
export interface ApplyPlan extends Plan {
  changes: Change[];
}

export interface ApplyResult {
  /** `partial`: some nodes were deferred or are not Ready. `paused`: it stopped where it was asked to. */
  status: 'done' | 'partial' | 'paused' | 'planned';
  paused?: { reason: string };
  /** Whether there was anything to do. */
  changed: boolean;
  plan: ApplyPlan;
  masters: MastersOutcome;
  nodes: NodesOutcome & { removed: string[] };
  /** If this run wrote one, as it does for a new cluster. */
  kubeconfig?: KubeconfigResult;
  elapsedMs: number;
}

interface PlannedApply extends Planned {
  /** One for each stage. */
  steps: (Step | undefined)[];
  changes: Change[];
  version?: string;
  isNew: boolean;
}

/** `up`, `upgrade` and a shrink, in an order in which capacity comes before any goes. */
const STAGES: Stage[] = [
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

const NEEDS_FILE = error(
  'needs-file',
  '`apply` makes a cluster match a cluster file, and there is none.',
  'Write a cluster.yaml, or pass --config.',
);
const LATER = notice(
  'nodes-later',
  'Which machines are replaced is planned and checked once the masters are healthy.',
);

/** Makes the cluster match the file. Run again, it resumes. */
export async function apply(given: ApplyOptions, runtime: Runtime): Promise<ApplyResult> {
  const options = withPlanFile('apply', given, runtime);
  const make = () => applyOperation(options, runtime);
  const onPlan = (plan: Plan) => options.onPlan?.({ ...plan, changes: [] });
  const ofStep = ({ plan, nodes, ...rest }: RollResult): ApplyResult => ({
    ...rest,
    status: options.dryRun ? 'planned' : rest.paused ? 'paused' : 'partial',
    changed: true,
    plan: { ...plan, changes: [] },
    nodes: { ...nodes, removed: [] },
  });
  const operation = options.chain ? chainedApply({ ...options, onPlan }, runtime, make, ofStep) : make();
  return runOrRollBack(operation, { ...options, onPlan: undefined }, runtime);
}

function applyOperation(
  options: ApplyOptions,
  runtime: Runtime,
): Operation<PlannedApply, Done[], ApplyResult> {
  const started = runtime.clock.now();
  const shown: ApplyPlan[] = [];
  const show = (spec: Spec, plan: Shown, findings: Finding[]) => {
    shown.push(describeApply(spec, plan, findings));
    options.onPlan?.(shown.at(-1) as ApplyPlan);
  };

  /** Each stage after the first that has work is planned and checked again, on the cluster as it then is. */
  async function runStages(first: LockedRun, plan: PlannedApply, checkLater: CheckLater): Promise<Done[]> {
    const done: Done[] = [];
    let run = first;
    let situation = situationOf(observe(run), options, runtime, false);
    for (const [index, stage] of STAGES.entries()) {
      const step = done.length === 0 ? plan.steps[index] : await stage(situation);
      if (!step?.run) {
        if (done.length > 0) refuseOnErrors(errorsIn(step?.impact.findings ?? []));
        continue;
      }
      const shows = (findings: Finding[]) =>
        show(run.spec, { steps: [step], changes: step.changes, version: plan.version }, findings);
      if (done.length > 0)
        await checkLater(situation.cluster, combine(step.impact), {
          show: plan.isWhole ? undefined : shows,
          isWhole: plan.isWhole,
        });
      const outcome = await step.run(run, checkLater);
      done.push(outcome);
      if (outcome.isPartial || plan.isNew) return done;
      run = through(run, outcome.kubeconfig);
      situation = situationOf(observe(run), options, runtime, false);
    }
    await storeAll(run);
    return done;
  }

  return {
    command: 'apply',
    resumes: ['nodes', 'masters-upgrade'],
    // A file in a repository knows nothing of an upgrade that somebody began by hand, and would undo it.
    resumesOwnOnly: true,
    read: async (spec) => (spec.file ? checkInput(spec, {}, runtime.cwd) : [NEEDS_FILE]),
    plan: (cluster) => planApply(cluster, options, runtime),
    show,
    describe: describeApply,
    async refresh(now, plan) {
      const index = plan.steps.findIndex((step) => step?.run);
      const step = plan.steps[index];
      const current = await (step?.refresh ? step.refresh(now) : step);
      return step ? current && { ...plan, steps: plan.steps.with(index, current) } : plan;
    },
    apply: runStages,
    async finish(session, plan, done = []) {
      const { kubeconfig } = done.find((one) => one.kubeconfig) ?? {};
      const isStopped = done.some(({ isPartial }) => isPartial);
      const notReady =
        options.dryRun || isStopped ? [] : await awaitServing(through(session, kubeconfig), options);
      const outcomes = outcomesOf(done, notReady);
      const paused = done.at(-1)?.roll?.paused ?? done.at(-1)?.shrink?.paused;
      const ending = isStopped || notReady.length > 0 ? 'partial' : 'done';
      return {
        status: options.dryRun ? 'planned' : paused ? 'paused' : ending,
        paused,
        changed: plan.question !== undefined,
        plan: shown[0] as ApplyPlan,
        ...outcomes,
        kubeconfig,
        elapsedMs: runtime.clock.now() - started,
      };
    },
  };
}

type Shown = Pick<PlannedApply, 'steps' | 'changes' | 'version'> & Partial<Planned>;

function describeApply(spec: Spec, { steps, changes, ...rest }: Shown, findings: Finding[]): ApplyPlan {
  const roll = steps.find((step) => step?.roll)?.roll;
  const plan = describePlan(spec, { ...roll, ...rest }, findings);
  return { ...plan, changed: plan.changed || rest.question !== undefined, changes };
}

async function planApply(cluster: Cluster, options: ApplyOptions, runtime: Runtime): Promise<PlannedApply> {
  const situation = situationOf(cluster, options, runtime, true);
  const steps = [];
  for (const stage of STAGES) steps.push(await stage(situation));
  const creation = (await situation.stopped()) ? undefined : (await situation.up()).creation;
  const isNew = creation !== undefined && !creation.live;
  const isWhole = isNew || (await situation.isServing());

  const changes = steps.flatMap((step) => step?.changes ?? []);
  const hasWork = steps.some((step) => step?.run);
  if (!hasWork) changes.push(...(await changesToStored(cluster)));
  const roll = steps.find((step) => step?.roll)?.roll;
  const asked = [
    ...when(changes.length > 0 || !roll?.question, 'make these changes'),
    ...when(roll?.question, roll?.question?.slice(0, -1) ?? ''),
  ];
  return {
    steps,
    changes,
    version: roll?.version ?? creation?.version,
    isNew,
    isWhole,
    impact: combine({ findings: when(!isWhole, LATER) }, ...steps.map((step) => step?.impact)),
    question: hasWork || changes.length > 0 ? `${isNew ? 'bring it up' : asked.join(', and ')}?` : undefined,
  };
}

async function changesToStored({ spec, stored }: Cluster): Promise<Change[]> {
  const { content } = await stored();
  const keys = changedKeys(content?.spec, (await shareable(spec, content)).spec);
  return when(keys.length > 0, {
    action: 'change',
    kind: 'stored spec',
    name: CLUSTER.name,
    detail: listed(keys),
  });
}

/** Every machine is now as the file says. */
async function storeAll(run: LockedRun): Promise<void> {
  await closeUpgrade(run);
  const stored = await observe(run).stored();
  stored.content = await specAfterUp(run.spec, 'ready', { masters: false, pools: [] }, stored.content);
  await stored.save(run.store);
}

/** The same session, through the context that this run has written, if it has. */
const through = <Base extends Session>(session: Base, kubeconfig?: KubeconfigResult): Base =>
  kubeconfig ? revise(session, { connection: connectionTo(session, kubeconfig.context) }) : session;

function outcomesOf(done: Done[], notReady: string[]): Pick<ApplyResult, 'masters' | 'nodes'> {
  const rolls = done.flatMap(({ roll }) => roll ?? []);
  const nodes = rolls.at(-1)?.nodes ?? nothingRolled();
  const { removed = [], deferred = [] } = done.find(({ shrink }) => shrink)?.shrink ?? {};
  return {
    masters: {
      replaced: rolls.flatMap(({ masters }) => masters.replaced),
      backup: rolls.find(({ masters }) => masters.backup)?.masters.backup,
    },
    nodes: {
      ...nodes,
      removed,
      deferred: [...nodes.deferred, ...deferred],
      down: [...nodes.down, ...notReady],
    },
  };
}
