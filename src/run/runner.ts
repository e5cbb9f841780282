import { type Cluster, observe } from '../cluster/cluster.ts';
import {
  unfinishedError,
  unfinishedRoll,
  type UnfinishedRun,
  unfinishedRuns,
} from '../cluster/unfinished.ts';
import { ignoredVariables } from '../config/ignored.ts';
import type { Spec, SpecOptions } from '../config/spec.ts';
import { omit, when } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import { failure } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { report, warn } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { contextName } from '../infrastructure/kubeconfig.ts';
import { combine, type Impact } from '../preflight/impact.ts';
import { assertWaivable, preflight } from '../preflight/registry.ts';
import { connectionTo, type LockedRun, revise, type Session } from '../session/session.ts';
import { BucketStore } from '../state/bucket.ts';
import { expectUnlocked, type Holder, Lock } from '../state/lock.ts';
import { openCluster } from './open.ts';
import { expectNoOtherRun, withPresence } from './presence.ts';

export interface Planned {
  impact: Impact;
  /** Asked once, before the lock is taken. The project and the cluster are added to it. */
  question?: string;
  /** Whether there is anything to do under the lock. Default: if there is a question. */
  writes?: boolean;
}

/** A command that changes a cluster. The runner gives it every rule: it only says what it will do, and does it. */
export interface Operation<Plan extends Planned, Applied, Result> {
  command: string;
  /** The unfinished runs that it carries on, or may run beside. Any other refuses it. */
  resumes: UnfinishedRun['kind'][] | 'any';
  /** Variables of the originals that it reads itself. */
  variables?: string[];
  /** Judges the user's own input, before any request. */
  read?(spec: Spec): Promise<Finding[]>;
  plan(cluster: Cluster): Promise<Plan>;
  /** Called before the plan is refused or confirmed. */
  show?(spec: Spec, plan: Plan, findings: Finding[]): void;
  /** Under the lock: the plan as it is now, or `undefined` if the one that was checked no longer holds. */
  refresh?(now: Cluster, plan: Plan): Promise<Plan | undefined>;
  apply(run: LockedRun, plan: Plan): Promise<Applied>;
  /** With the lock released. `applied` is absent after a dry run, and if there was nothing to do under it. */
  finish(session: Session, plan: Plan, applied?: Applied): Result | Promise<Result>;
}

type Options = SpecOptions & { dryRun?: boolean };

/** Read, observe, plan and preflight: all that comes before the first write. */
export async function planOperation<Plan extends Planned>(
  operation: Operation<Plan, unknown, unknown>,
  options: Options,
  runtime: Runtime,
) {
  const { command, resumes, variables = [] } = operation;
  report(runtime, ignoredVariables(omit(runtime.env, ...variables), command));
  const session = await openCluster(command, options, runtime, async (spec) => {
    assertWaivable(spec.upgrade.waive);
    return operation.read?.(spec) ?? [];
  });
  const cluster = observe(session);
  const refuseBeside = async (unfinished: () => Promise<(UnfinishedRun | undefined)[]>) => {
    const other = resumes !== 'any' && (await unfinished()).find((run) => run && !resumes.includes(run.kind));
    // It may only look unfinished because it is still at work.
    if (other)
      throw await expectUnlocked(session.store, session.clock.now()).then(() => unfinishedError(other));
  };
  await refuseBeside(() => unfinishedRuns(cluster));
  const plan = await operation.plan(cluster);
  await refuseBeside(async () => [await unfinishedRoll(cluster, plan.impact.resizes)]);

  const writes = plan.writes ?? plan.question !== undefined;
  // The first run to take the lock makes the bucket for it.
  const makesBucket = writes && session.store instanceof BucketStore && !(await session.store.exists());
  const impact = combine(plan.impact, { permissions: when(makesBucket, 'storage.buckets.create') });
  return { session, cluster, plan, writes, findings: await preflight(impact, cluster) };
}

export async function runOperation<Plan extends Planned, Applied, Result>(
  operation: Operation<Plan, Applied, Result>,
  options: Options,
  runtime: Runtime,
): Promise<Result> {
  const { session, cluster, plan, writes, findings } = await planOperation(operation, options, runtime);
  const { name, project } = session.spec;
  const proceeds = writes && !options.dryRun;
  // Before the findings: a run that is under way makes a cluster look unhealthy.
  const { drains, rights, masters } = plan.impact;
  const usesKubernetes = drains.length + rights.length > 0 || masters !== undefined;
  if (proceeds) {
    await expectUnlocked(session.store, session.clock.now());
    // A run that needs no Kubernetes must not log in to whichever context is current, so it tries the cluster's own.
    await expectNoOtherRun(
      usesKubernetes ? session : revise(session, { connection: connectionTo(session, contextName(session)) }),
    );
  }
  operation.show?.(session.spec, plan, findings);
  report(session, findings);
  if (!proceeds) return operation.finish(session, plan);
  if (plan.question && !(await session.confirm(`Cluster ${name} in project ${project}: ${plan.question}`))) {
    throw failure('declined', 'Nothing was changed.');
  }

  const applied = await withLock(session, async (run, holder) => {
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
    const apply = (locked: LockedRun) => operation.apply(locked, current);
    return usesKubernetes ? withPresence(run, holder, apply) : apply(run);
  });
  return operation.finish(session, plan, applied);
}

async function withLock<T>(
  session: Session,
  work: (run: LockedRun, holder: Holder) => Promise<T>,
): Promise<T> {
  await session.store.prepare();
  // The lock must outlive an interrupt, to be released after it.
  const ended = new AbortController();
  const lock = await Lock.acquire(revise(session, { signal: ended.signal }).store, session, session.command);
  try {
    const signal = AbortSignal.any([session.signal, lock.lost]);
    return await work(revise({ ...session, lock }, { signal }), lock.holder);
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
