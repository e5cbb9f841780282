import { ignoredVariables } from '../config/ignored.ts';
import type { Spec, SpecOptions } from '../config/spec.ts';
import { failure, refuseOnErrors } from '../core/errors.ts';
import { report } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { homeOf } from '../kube/entries.ts';
import { assertWritable } from '../kube/kubeconfig-file.ts';
import type { Change } from '../infrastructure/change.ts';
import { changesOf } from '../infrastructure/changes.ts';
import { checkCreation } from '../preflight/up/index.ts';
import { type CreatePlan, planCreation } from '../infrastructure/plan.ts';
import { checkShape, checkSizes, subjectsOf } from '../infrastructure/offline.ts';
import { checkVersion } from '../infrastructure/version.ts';
import { readPinnedChecksums } from '../boot/kubeadm/mirror.ts';
import { openCluster, rememberSpec, specToStore } from '../run/open.ts';
import { userMetadata } from '../machine/user-metadata.ts';
import type { Session } from '../session/session.ts';
import { Boots } from '../boot/sources-of-release.ts';
import { applyWaivers, assertWaivable } from '../preflight/waivers.ts';
import { contextName } from './kubeconfig.ts';
import { confirmOrStop, withLock } from '../run/lock.ts';
import { type Arrival, awaitCluster, type Patience } from '../infrastructure/arrival.ts';
import { build, type Sources } from '../infrastructure/build.ts';

export interface UpOptions
  extends
    Patience,
    Pick<SpecOptions, 'config' | 'version' | 'limit' | 'state' | 'context' | 'bootTimeout' | 'waive'> {
  /** `KEY=FILE,…`, as gcloud takes it. */
  metadataFromFile?: string[];
  /** Plan and check, and stop there. */
  dryRun?: boolean;
  /** Called with what will be done, before it is refused or confirmed. */
  onPlan?: (changes: Change[]) => void;
}

export interface UpResult extends Partial<Arrival> {
  status: 'done' | 'partial' | 'planned';
  name: string;
  version: string;
  changes: Change[];
}

/** Makes whatever the cluster lacks, and returns once it is seen to work. */
export async function up(options: UpOptions, runtime: Runtime): Promise<UpResult> {
  const session = await openCluster(options, runtime, (spec) => checkLocal(spec, options, runtime));
  const checked = await planAndCheck(session, options);
  const { plan, changes } = checked;
  const summary = { name: session.spec.name, version: plan.version, changes };
  if (options.dryRun) return { status: 'planned', ...summary };
  const arrival = await carryOut(session, checked, options);
  return { status: arrival.notReady.length > 0 ? 'partial' : 'done', ...summary, ...arrival };
}

/** Sizes for every role come before any request, so that nothing is made for nodes whose masters cannot be. */
async function checkLocal(spec: Spec, options: UpOptions, runtime: Runtime): Promise<void> {
  assertWaivable(spec.upgrade.waive);
  const variables = ignoredVariables(runtime.env, 'up');
  const sizes = await checkSizes(spec, subjectsOf(spec), userMetadata(spec, options, runtime.cwd));
  refuseOnErrors([...variables, ...checkShape(spec), ...sizes]);
  // Warnings about sizes come later, for the templates that turn out to be needed.
  report(runtime, variables);
}

interface Checked {
  plan: CreatePlan;
  changes: Change[];
  sources: Sources;
}

async function planAndCheck(session: Session, options: UpOptions): Promise<Checked> {
  const { spec, cwd } = session;
  await assertWritable((await homeOf(session, contextName(session))).path);
  const wanted = await (await Boots.open(session)).wantedVersion();
  const plan = await planCreation(session, wanted);
  const changes = changesOf(spec, plan);
  options.onPlan?.(changes);

  const read = userMetadata(spec, options, cwd);
  const drafted = [plan.masters, ...plan.pools]
    .filter(({ running }) => !running)
    .map(({ subject }) => subject);
  const findings = [
    ...checkVersion(plan, wanted, options.version !== undefined),
    ...(await checkSizes(spec, drafted, read, plan.version)),
    ...(await checkCreation(session, plan)),
  ];
  report(session, applyWaivers(findings, spec.upgrade.waive));
  const checksums =
    drafted.length > 0 ? await readPinnedChecksums(session, plan.artifacts, plan.live?.record) : {};
  return { plan, changes, sources: { checksums, userMetadata: read } };
}

async function carryOut(
  session: Session,
  { plan, changes, sources }: Checked,
  patience: Patience,
): Promise<Arrival> {
  const { name, project } = session.spec;
  if (changes.length > 0) {
    await confirmOrStop(session, `Bring up cluster ${name} in project ${project}?`);
  } else if (!(await specToStore(session, 'ready')).differs) {
    // A whole cluster is only looked at, and even a lock would be a write.
    return awaitCluster(session, await build(session, plan, sources), patience);
  }
  return withLock(session, 'up', async (locked) => {
    const current = await replan(locked, plan, changes);
    await rememberSpec(locked, plan.site.stored?.phase ?? (plan.live ? 'ready' : 'creating'));
    const arrival = await awaitCluster(locked, await build(locked, current, sources), patience);
    await rememberSpec(locked, 'ready');
    return arrival;
  });
}

/** Under the lock, the plan may have shrunk since it was checked, but it must not have grown. */
async function replan(session: Session, plan: CreatePlan, checked: Change[]): Promise<CreatePlan> {
  const current = await planCreation(session, plan.version);
  const known = new Set(checked.map(({ kind, name }) => `${kind} ${name}`));
  const isNews = ({ kind, name }: Change) => !known.has(`${kind} ${name}`);
  const holds =
    current.version === plan.version &&
    current.site.stored?.phase === plan.site.stored?.phase &&
    !changesOf(session.spec, current).some(isNews);
  if (holds) return current;
  throw failure(
    'plan-stale',
    'The cluster changed after this plan was made.',
    'Nothing was changed. Run the same command again.',
  );
}
