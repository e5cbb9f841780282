import { type Cluster, observe } from '../cluster/cluster.ts';
import {
  unfinishedError,
  unfinishedRoll,
  type UnfinishedRun,
  unfinishedRuns,
} from '../cluster/unfinished.ts';
import { ignoredVariables } from '../config/ignored.ts';
import type { Spec, SpecOptions } from '../config/spec.ts';
import { omit, uniqueBy, when } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import { failure } from '../core/errors.ts';
import type { Event } from '../core/events.ts';
import { errorsIn, type Finding } from '../core/findings.ts';
import { report, warn } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import type { Change } from '../infrastructure/change.ts';
import { hasApi } from '../kube/nodes.ts';
import { combine, type Impact, usesKubernetes } from '../preflight/impact.ts';
import { assertWaivable, preflight } from '../preflight/registry.ts';
import { type LockedRun, revise, type Session } from '../session/session.ts';
import { BucketStore } from '../state/bucket.ts';
import { expectUnlocked, type Holder, Lock } from '../state/lock.ts';
import { asFlags, MANNER } from './flags.ts';
import { HistoryEntry, type Intention, recordKilled } from './history.ts';
import { type CheckLater, laterChecks } from './later-parts.ts';
import { openCluster } from './open.ts';
import type { PlanFile } from './plan-file.ts';
import { Presence } from './presence.ts';
import { expectSavedPlan, savePlan } from './saved-plan.ts';

export interface Planned {
  impact: Impact;
  /** Asked once, before the lock is taken. The project and the cluster are added to it. */
  question?: string;
  /** Whether there is anything to do under the lock. Default: if there is a question. */
  writes?: boolean;
  /** What it does besides machines, in its own words. A saved plan is held to these too. */
  changes?: Change[];
  /** The impacts of the steps that follow, as far as they can be foreseen. They are checked now too. */
  later?: Impact[];
  /** False if some of the run can be planned only once it is under way. */
  isWhole?: boolean;
  /** The command that carries it on, for `status`, where no record of its own would tell. */
  resume?: string;
}

/** A command that changes a cluster. The runner gives it every rule: it only says what it will do, and does it. */
export interface Operation<Plan extends Planned, Applied, Result> {
  command: string;
  /** The unfinished runs that it carries on, or may run beside. Any other refuses it. */
  resumes: UnfinishedRun['kind'][] | 'any';
  /** It resumes only runs of its own command, and a stopped roll of any group concerns it. */
  resumesOwnOnly?: boolean;
  /** Variables of the originals that it reads itself. */
  variables?: string[];
  /** Judges the user's own input, before any request. */
  read?(spec: Spec): Promise<Finding[]>;
  /** Throws if another operation is to run in its place. */
  divert?(cluster: Cluster): Promise<void>;
  plan(cluster: Cluster): Promise<Plan>;
  /** Called before the plan is refused or confirmed. */
  show?(spec: Spec, plan: Plan, findings: Finding[]): void;
  /** The plan as plain data with no secret in it, for a saved plan. */
  describe?(spec: Spec, plan: Plan, findings: Finding[]): unknown;
  /** Under the lock: the plan as it is now, or `undefined` if the one that was checked no longer holds. */
  refresh?(now: Cluster, plan: Plan): Promise<Plan | undefined>;
  apply(run: LockedRun, plan: Plan, checkLater: CheckLater): Promise<Applied>;
  /** With the lock released. `applied` is absent after a dry run, and if there was nothing to do under it. */
  finish(session: Session, plan: Plan, applied?: Applied): Result | Promise<Result>;
}

/** `planFile` comes from `withPlanFile`. */
type Options = SpecOptions & { dryRun?: boolean; metadataFromFile?: string[]; planFile?: PlanFile };

/** Read, observe, plan and preflight: all that comes before the first write. */
export async function planOperation<Plan extends Planned>(
  operation: Operation<Plan, unknown, unknown>,
  options: Options,
  runtime: Runtime,
) {
  const { command, resumes, resumesOwnOnly, variables = [] } = operation;
  report(runtime, ignoredVariables(omit(runtime.env, ...variables), command));
  const session = await openCluster(command, options, runtime, async (spec) => {
    assertWaivable(spec.upgrade.waive);
    return operation.read?.(spec) ?? [];
  });
  const cluster = observe(session);
  // Another run may only look unfinished, or a saved plan stale, because that run is still at work.
  const refuseIfLocked = async (otherwise: unknown) => {
    await expectUnlocked(session.store, session.clock.now());
    throw otherwise;
  };
  const refuseBeside = async (unfinished: () => Promise<(UnfinishedRun | undefined)[]>) => {
    if (resumes === 'any') return;
    const isResumed = (run: UnfinishedRun) =>
      resumes.includes(run.kind) && (!resumesOwnOnly || run.command.startsWith(`kuberoll ${command}`));
    const other = (await unfinished()).find((run) => run && !isResumed(run));
    if (other) await refuseIfLocked(unfinishedError(other));
  };
  const refuseBesideRoll = (groups: string[]) =>
    refuseBeside(async () => [await unfinishedRoll(cluster, groups)]);
  await operation.divert?.(cluster);
  await refuseBeside(() => unfinishedRuns(cluster));
  if (resumesOwnOnly) await refuseBesideRoll((await cluster.existingGroups()).map(({ path }) => path));
  const plan = await operation.plan(cluster);
  await refuseBesideRoll(plan.impact.resizes);

  // Drains and rights are planned from the Nodes, which has proven the context already.
  if (plan.impact.usesContext)
    await ((await hasApi(cluster.kube)) ? cluster.kubernetes() : cluster.assertOwnContext());

  const writes = plan.writes ?? plan.question !== undefined;
  // The first run to take the lock makes the bucket for it.
  const makesBucket = writes && session.store instanceof BucketStore && !(await session.store.exists());
  const impact = combine(plan.impact, { permissions: when(makesBucket, 'storage.buckets.create') });
  const { planFile } = options;
  const impacts = [plan.impact, ...(plan.later ?? [])];
  const subject = {
    command,
    cluster,
    impacts,
    changes: plan.changes,
    writes,
    options,
  };
  if (planFile?.saved) await expectSavedPlan(subject, planFile.name, planFile.saved).catch(refuseIfLocked);

  const found: Finding[] = [];
  for (const one of [impact, ...(plan.later ?? [])]) found.push(...(await preflight(one, cluster)));
  const findings = uniqueBy(found, (finding) => JSON.stringify(finding));
  if (planFile && !planFile.saved && errorsIn(findings).length === 0)
    await savePlan(subject, planFile, operation.describe?.(session.spec, plan, findings));
  return { session, cluster, plan, impacts, writes, findings };
}

export async function runOperation<Plan extends Planned, Applied, Result>(
  operation: Operation<Plan, Applied, Result>,
  options: Options,
  runtime: Runtime,
): Promise<Result> {
  const { session, cluster, plan, impacts, writes, findings } = await planOperation(
    operation,
    options,
    runtime,
  );
  const { name, project } = session.spec;
  const proceeds = writes && !options.dryRun;
  // Before the findings: a run that is under way makes a cluster look unhealthy.
  const presence = proceeds ? await expectNoOtherRun(session, cluster, plan.impact) : undefined;
  operation.show?.(session.spec, plan, findings);
  report(session, findings);
  if (!presence) return operation.finish(session, plan);
  if (plan.question && !(await session.confirm(`Cluster ${name} in project ${project}: ${plan.question}`))) {
    throw failure('declined', 'Nothing was changed.');
  }

  const entry = new HistoryEntry(session, intentionOf(operation.command, plan, options));
  const apply = async (run: LockedRun) => {
    // The plan was made without the lock, and its question may have waited an hour for an answer.
    const current = (await cluster.isStale())
      ? undefined
      : await (operation.refresh?.(observe(run), plan) ?? plan);
    if (!current)
      throw failure(
        'plan-stale',
        'The cluster has changed since the plan was made.',
        'Nothing was changed. Run the same command again.',
      );
    entry.hasBegun = true;
    const { isWhole = true } = plan;
    return operation.apply(
      run,
      current,
      laterChecks({ impacts, findings, isWhole, planFile: options.planFile }),
    );
  };
  try {
    const applied = await withLock(session, entry, async (run, holder) => {
      if (plan.impact.infrastructure) await presence.prepareBucket();
      return presence.during(run, holder, apply);
    });
    const result = await operation.finish(session, plan, applied);
    await entry.succeed(result);
    return result;
  } catch (error) {
    await entry.fail(error);
    throw error;
  }
}

function intentionOf(
  command: string,
  { question, impact, later = [], resume }: Planned,
  options: Options,
): Intention {
  const { name, saved } = options.planFile ?? {};
  return {
    summary: question?.replace(/\?$/, ''),
    version: (later.at(-1) ?? impact).versions.at(-1)?.to,
    // A saved plan brings its own flags.
    ...(saved
      ? { plan: saved.id, resume: [`kuberoll ${command}`, ...asFlags({ plan: name }, ['plan'])].join(' ') }
      : { resume, flags: asFlags(options, MANNER).join(' ') || undefined }),
  };
}

async function expectNoOtherRun(session: Session, cluster: Cluster, impact: Impact): Promise<Presence> {
  await expectUnlocked(session.store, session.clock.now());
  const presence = await Presence.of(session, cluster, {
    usesKubernetes: usesKubernetes(impact),
    mayCreate: impact.infrastructure !== undefined,
  });
  await presence.expectNoOtherRun();
  return presence;
}

async function withLock<T>(
  session: Session,
  entry: HistoryEntry,
  work: (run: LockedRun, holder: () => Holder) => Promise<T>,
): Promise<T> {
  await session.store.prepare();
  // The lock must outlive an interrupt, to be released after it.
  const ended = new AbortController();
  const lock = await Lock.acquire(revise(session, { signal: ended.signal }).store, session, session.command, {
    onTakeover: (dead) => recordKilled(session, dead),
    position: () => entry.position,
  });
  const emit = (event: Event) => {
    entry.follow(event);
    session.emit(event);
  };
  try {
    await entry.start(lock.holder);
    const signal = AbortSignal.any([session.signal, lock.lost]);
    return await work(
      revise({ ...session, lock, startedAt: session.clock.now() }, { signal, emit }),
      () => lock.holder,
    );
  } catch (error) {
    throw lock.lost.aborted ? lock.lost.reason : error;
  } finally {
    const limit = session.clock.sleep(15 * SECOND, ended.signal).then(
      () => ended.abort(),
      () => undefined,
    );
    await lock
      .release()
      .catch((error: unknown) =>
        warn(session, 'lock-kept', error, 'Its lease will run out, or run `kuberoll unlock`.'),
      );
    ended.abort();
    await limit;
  }
}
