import type { Cluster } from '../cluster/cluster.ts';
import { revokeRoles } from '../components/roles.ts';
import type { SpecOptions } from '../config/spec.ts';
import { unique } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { warn } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { counted, listed } from '../core/words.ts';
import type { InstanceGroupManager } from '../gce/types.ts';
import { type Change, changeTo, inWords, isWithin } from '../infrastructure/change.ts';
import { whoseBalancer } from '../infrastructure/delete/made-by-kubernetes.ts';
import { type DeleteOptions, type DeletePlan, planDeletion } from '../infrastructure/delete/plan.ts';
import { observeRemains, type Remains } from '../infrastructure/delete/remains.ts';
import { deleteResources } from '../infrastructure/delete/resources.ts';
import { deleteEmptyBuckets, deleteRemains } from '../infrastructure/delete/state.ts';
import { contextName } from '../infrastructure/kubeconfig.ts';
import { removeEntry } from '../kube/entries.ts';
import { impactOfDeletion } from '../preflight/impact/infrastructure.ts';
import { type Operation, type Planned, runOperation } from '../run/runner.ts';
import { storeDeleting } from '../run/stored-spec.ts';
import type { LockedRun, Session } from '../session/session.ts';

export interface DownOptions extends DeleteOptions, Pick<SpecOptions, 'config' | 'state' | 'waive'> {
  /** Plan and check, and stop there. */
  dryRun?: boolean;
  /** Called with what will be deleted and kept, before it is refused or confirmed. */
  onPlan?: (changes: Change[]) => void;
}

export interface DownResult {
  status: 'done' | 'planned';
  name: string;
  deleted: Change[];
  kept: Change[];
}

/** Deletes what is provably this cluster's, and returns once it is seen to be gone. */
export function down(options: DownOptions, runtime: Runtime): Promise<DownResult> {
  const operation: Operation<PlannedDown, void, DownResult> = {
    command: 'down',
    resumes: 'any',
    plan: (cluster) => planDown(cluster, options),
    show: (_, { deleted, kept }) => options.onPlan?.([...deleted, ...kept]),
    async refresh(now, plan) {
      const current = await planDown(now, options);
      // Taking the lock has made a state to delete, if there was none.
      return isWithin(
        current.deleted.filter(({ kind }) => kind !== 'state'),
        plan.deleted,
      )
        ? current
        : undefined;
    },
    async apply(run, { deletion, remains }) {
      if (deletion.isOurs) await storeDeleting(run);
      // First, so that no component makes again what is being deleted.
      await revokeRoles(run, remains.revocations);
      await deleteAndVerify(run, deletion, options);
      if (!deletion.isWhole) return;
      // Where only adopted groups were, the cluster lives on, and its credentials are still needed.
      if (deletion.toDelete.length + remains.accounts.length > 0) await forget(run);
      await deleteRemains(run, remains);
    },
    async finish(session, { deleted, kept, remains }) {
      const buckets =
        options.dryRun || deleted.length === 0 ? [] : await deleteEmptyBuckets(session, remains);
      return {
        status: options.dryRun ? 'planned' : 'done',
        name: session.spec.name,
        deleted,
        kept: [...kept, ...buckets],
      };
    },
  };
  return runOperation(operation, options, runtime);
}

type PlannedDown = Planned &
  Pick<DownResult, 'deleted' | 'kept'> & { deletion: DeletePlan; remains: Remains };

async function planDown(cluster: Cluster, options: DownOptions): Promise<PlannedDown> {
  const deletion = await planDeletion(cluster, options);
  const remains = await observeRemains(cluster, deletion);
  const changes = [...changesOf(deletion), ...remains.changes];
  const [deleted = [], kept = []] = ['delete', 'keep'].map((wanted) =>
    changes.filter(({ action }) => action === wanted),
  );
  const question = deleted.length > 0 ? 'delete it, with all its data?' : undefined;
  return { deletion, remains, deleted, kept, question, impact: impactOfDeletion(cluster, deletion, remains) };
}

function changesOf({ toDelete, kept }: DeletePlan): Change[] {
  const sizeOf = ({ targetSize }: InstanceGroupManager) =>
    targetSize === undefined ? undefined : counted(targetSize, 'VM');
  return [
    ...toDelete.map((resource) =>
      changeTo('delete', resource.selfLink, sizeOf(resource), whoseBalancer(resource)),
    ),
    ...kept.map(([resource, why]) => changeTo('keep', resource.selfLink, why)),
  ];
}

async function deleteAndVerify(session: LockedRun, plan: DeletePlan, options: DownOptions): Promise<void> {
  const failures = await deleteResources(session, plan.toDelete);
  const again = await planDeletion(session, options);
  // An unmarked leftover can no longer be proven to be the cluster's, but it was.
  const left = [...plan.toDelete.filter(({ selfLink }) => again.inventory.find(selfLink)), ...again.toDelete];
  if (left.length === 0) return;
  const names = unique(left.map(({ selfLink }) => inWords(selfLink)));
  throw failure(
    'not-deleted',
    [`Still there: ${listed(names, 20)}.`, ...failures.map(({ message }) => `  ${message}`)].join('\n'),
    failures.find(({ remedy }) => remedy)?.remedy ??
      'Fix the cause, if one is given, and run the same command again.',
  );
}

/** The cluster is gone either way, so a kubeconfig that cannot be edited only warns. */
async function forget(session: Session): Promise<void> {
  const context = contextName(session);
  await removeEntry(session, context).catch((error: unknown) =>
    warn(session, 'bad-kubeconfig', error, `Remove the context ${context} by hand.`),
  );
}
