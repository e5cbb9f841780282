import { isDeepStrictEqual } from 'node:util';
import { pinDownloads } from '../boot/new-cluster.ts';
import { openReleases } from '../boot/releases.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { SpecOptions } from '../config/spec.ts';
import { error, errorsIn, warning } from '../core/findings.ts';
import type { Runtime } from '../core/runtime.ts';
import { type Arrival, awaitCluster, type Timeouts } from '../infrastructure/arrival.ts';
import { build, type Sources } from '../infrastructure/build.ts';
import { type Change, isWithin } from '../infrastructure/change.ts';
import { changesOf } from '../infrastructure/changes.ts';
import { contextName } from '../infrastructure/kubeconfig.ts';
import { checkShape, checkSizes } from '../infrastructure/offline.ts';
import { type CreatePlan, planCreation } from '../infrastructure/plan.ts';
import { homeOf } from '../kube/entries.ts';
import { assertWritable } from '../kube/kubeconfig-file.ts';
import { setName, subjectsOf, userMetadata } from '../machine/user-metadata.ts';
import { combine } from '../preflight/impact.ts';
import { impactOfCreation } from '../preflight/impact/infrastructure.ts';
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

interface PlannedUp extends Planned {
  creation: CreatePlan;
  changes: Change[];
  sources: Sources;
}

/** Makes whatever the cluster lacks, and returns once it is seen to work. */
export function up(options: UpOptions, runtime: Runtime): Promise<UpResult> {
  const bringUp = async (session: Session, { creation, sources }: PlannedUp) =>
    awaitCluster(session, await build(session, creation, sources), options);
  const operation: Operation<PlannedUp, Arrival, UpResult> = {
    command: 'up',
    resumes: [],
    // Sizes for every role come before any request, so that nothing is made for nodes whose masters cannot be.
    read: async (spec) => [
      ...checkShape(spec),
      ...errorsIn(await checkSizes(spec, subjectsOf(spec), userMetadata(spec, options, runtime.cwd))),
    ],
    plan: (cluster) => planUp(cluster, options),
    show: (_, { changes }) => options.onPlan?.(changes),
    async refresh(now, plan) {
      const creation = await planCreation(now, plan.creation.version);
      const holds =
        creation.version === plan.creation.version && isWithin(changesOf(now.spec, creation), plan.changes);
      return holds ? { ...plan, creation } : undefined;
    },
    async apply(run, plan) {
      const {
        existing: { stored, phase: before },
        live,
      } = plan.creation;
      const store = async (phase: StoredCluster['phase']) => {
        stored.content = await specAfterUp(run.spec, phase, runningRoles(plan.creation), stored.content);
        await stored.save(run.store);
      };
      await store(before ?? (live ? 'ready' : 'creating'));
      const arrival = await bringUp(run, plan);
      await store('ready');
      return arrival;
    },
    async finish(session, plan, applied) {
      const summary = { name: session.spec.name, version: plan.creation.version, changes: plan.changes };
      if (options.dryRun) return { status: 'planned', ...summary };
      // A whole cluster is only looked at, and even a lock would be a write.
      const arrival = applied ?? (await bringUp(session, plan));
      return { status: arrival.notReady.length > 0 ? 'partial' : 'done', ...summary, ...arrival };
    },
  };
  return runOperation(operation, options, runtime);
}

async function planUp(cluster: Cluster, options: UpOptions): Promise<PlannedUp> {
  const { spec, cwd } = cluster;
  await assertWritable((await homeOf(cluster, contextName(cluster))).path);
  const { version: wanted } = await openReleases(cluster);
  const creation = await planCreation(cluster, wanted);
  const { version, masters, pools, live, existing } = creation;
  const changes = changesOf(spec, creation);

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
  if (wanted !== undefined && wanted !== version) {
    // A file may lag behind `kuberoll upgrade VERSION`, which is no reason to refuse. An argument is meant.
    const message = `The cluster exists and runs ${version}, not ${wanted}. \`up\` never changes that.`;
    findings.push(
      (options.version ? error : warning)(
        'version',
        message,
        `Leave the version out, or run \`kuberoll upgrade ${wanted}\`.`,
      ),
    );
  }
  const stored = existing.stored.content;
  return {
    creation,
    changes,
    sources: { checksums, userMetadata: read },
    impact: combine({ findings }, impactOfCreation(cluster, creation)),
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
