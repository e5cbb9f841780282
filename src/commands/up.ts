import { isDeepStrictEqual } from 'node:util';
import { pinDownloads } from '../boot/new-cluster.ts';
import { openReleases } from '../boot/releases.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { planComponents } from '../components/plan.ts';
import type { Spec, SpecOptions } from '../config/spec.ts';
import { error, errorsIn, type Finding, warning } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';
import { type Arrival, awaitCluster, type Timeouts } from '../infrastructure/arrival.ts';
import { asBuilt, build, type Sources } from '../infrastructure/build.ts';
import { type Change, isWithin } from '../infrastructure/change.ts';
import { changesOf } from '../infrastructure/changes.ts';
import { surroundingsOf } from '../infrastructure/components.ts';
import { contextName } from '../infrastructure/kubeconfig.ts';
import { checkShape, checkSizes } from '../infrastructure/offline.ts';
import { type CreatePlan, isReachable, planCreation } from '../infrastructure/plan.ts';
import { homeOf } from '../kube/entries.ts';
import { assertWritable } from '../kube/kubeconfig-file.ts';
import { setName, subjectsOf, userMetadata } from '../machine/user-metadata.ts';
import { combine } from '../preflight/impact.ts';
import { impactOfComponents } from '../preflight/impact/components.ts';
import { impactOfCreation } from '../preflight/impact/infrastructure.ts';
import { compareVersions } from '../release/version.ts';
import { type Operation, type Planned, runOperation } from '../run/runner.ts';
import { type Roles, specAfterUp } from '../run/stored-spec.ts';
import type { Session } from '../session/session.ts';
import type { StoredCluster } from '../state/cluster.ts';

export interface UpOptions
  extends
    Timeouts,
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

export interface PlannedUp extends Planned {
  creation: CreatePlan;
  changes: Change[];
  sources: Sources;
}

/** Makes whatever the cluster lacks, and returns once it is seen to work. */
export function up(options: UpOptions, runtime: Runtime): Promise<UpResult> {
  const operation: Operation<PlannedUp, Arrival, UpResult> = {
    command: 'up',
    resumes: [],
    read: (spec) => checkInput(spec, options, runtime.cwd),
    plan: (cluster) => planUp(cluster, options),
    show: (_, { changes }) => options.onPlan?.(changes),
    refresh: refreshUp,
    apply: (run, { creation, sources }) =>
      storingPhases(run, creation, async () =>
        awaitCluster(run, await build(run, creation, sources), options),
      ),
    async finish(session, plan, applied) {
      const summary = { name: session.spec.name, version: plan.creation.version, changes: plan.changes };
      if (options.dryRun) return { status: 'planned', ...summary };
      // A whole cluster is only looked at, and even a lock would be a write.
      const arrival = applied ?? (await awaitCluster(session, asBuilt(plan.creation, plan.sources), options));
      return { status: arrival.notReady.length > 0 ? 'partial' : 'done', ...summary, ...arrival };
    },
  };
  return runOperation(operation, options, runtime);
}

/** Sizes for every role come before any request, so that nothing is made for nodes whose masters cannot be. */
export async function checkInput(spec: Spec, options: UpOptions, cwd: string): Promise<Finding[]> {
  const sizes = await checkSizes(spec, subjectsOf(spec), userMetadata(spec, options, cwd));
  return [...checkShape(spec), ...errorsIn(sizes)];
}

export async function refreshUp(now: Cluster, plan: PlannedUp): Promise<PlannedUp | undefined> {
  const { version, isExact } = plan.creation;
  const creation = await planCreation(now, version, isExact);
  const holds = creation.version === version && isWithin(changesOf(now.spec, creation), plan.changes);
  return holds ? { ...plan, creation } : undefined;
}

/** Stores the spec before the work, and says only after it that the cluster is ready. */
export async function storingPhases<T>(
  run: Session,
  creation: CreatePlan,
  work: () => Promise<T>,
): Promise<T> {
  const { stored, phase: before } = creation.existing;
  const store = async (phase: StoredCluster['phase']) => {
    stored.content = await specAfterUp(run.spec, phase, runningRoles(creation), stored.content);
    await stored.save(run.store);
  };
  await store(before ?? (creation.live ? 'ready' : 'creating'));
  const result = await work();
  await store('ready');
  return result;
}

/** With `isExact`, it is the part of `apply` that replaces and removes no machine. */
export async function planUp(
  cluster: Cluster,
  options: UpOptions & { prune?: boolean },
  isExact = false,
): Promise<PlannedUp> {
  const { spec, cwd } = cluster;
  const { version: wanted } = await openReleases(cluster);
  const creation = await planCreation(cluster, wanted, isExact);
  const { version, masters, pools, live, existing } = creation;
  if (!isExact || !isReachable(creation))
    await assertWritable((await homeOf(cluster, contextName(cluster))).path);
  const components = await planComponents(cluster, {
    ...surroundingsOf(cluster, creation),
    prune: options.prune,
  });
  const changes = [...changesOf(spec, creation), ...(components?.changes ?? [])];

  const read = userMetadata(spec, options, cwd);
  const drafted = [masters, ...pools].filter(({ running }) => !running);
  const { checksums, findings } = await pinDownloads(
    cluster,
    drafted.flatMap(({ artifacts }) => artifacts),
    live?.record,
  );
  findings.push(
    ...(await checkSizes(
      spec,
      drafted.map(({ subject }) => subject),
      read,
      version,
    )),
  );
  if (!isExact && wanted !== undefined && wanted !== version) {
    // A file may lag behind `kuberoll upgrade VERSION`, which is no reason to refuse. An argument is meant.
    const message = `The cluster exists and runs ${version}, not ${wanted}. \`up\` never changes that.`;
    findings.push(
      (options.version ? error : warning)(
        'version',
        message,
        compareVersions(wanted, version) < 0
          ? `Write ${version} there, or leave the version out.`
          : `Leave the version out, or run \`kuberoll upgrade ${wanted}\`.`,
      ),
    );
  }
  const stored = existing.stored.content;
  return {
    creation,
    changes,
    sources: { checksums, userMetadata: read, components },
    impact: combine({ findings }, impactOfCreation(cluster, creation), impactOfComponents(spec, components)),
    question: changes.length > 0 ? 'bring it up?' : undefined,
    writes:
      changes.length > 0 ||
      !isDeepStrictEqual(stored, await specAfterUp(spec, 'ready', runningRoles(creation), stored)),
  };
}

const runningRoles = ({ masters, pools }: CreatePlan): Roles => ({
  masters: masters.running !== undefined,
  pools: pools.flatMap(({ running, subject }) => (running ? setName(subject) : [])),
});
