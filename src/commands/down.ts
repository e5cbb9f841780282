import { ignoredVariables } from '../config/ignored.ts';
import type { SpecOptions } from '../config/spec.ts';
import { unique } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import { report, warn } from '../core/report.ts';
import type { Runtime } from '../core/runtime.ts';
import { counted, listed } from '../core/words.ts';
import type { InstanceGroupManager } from '../gce/types.ts';
import { removeEntry } from '../kube/entries.ts';
import { type Change, changeTo, inWords } from '../infrastructure/change.ts';
import { checkDeletion } from '../infrastructure/delete/checks.ts';
import { type DeleteOptions, type DeletePlan, planDeletion } from '../infrastructure/delete/plan.ts';
import { observeRemains } from '../infrastructure/delete/remains.ts';
import { openCluster, rememberSpec } from '../run/open.ts';
import type { Session } from '../session/session.ts';
import { applyWaivers, assertWaivable } from '../preflight/waivers.ts';
import { contextName } from './kubeconfig.ts';
import { confirmOrStop, type Locked, withLock } from '../run/lock.ts';
import { deleteResources } from '../infrastructure/delete/resources.ts';
import { deleteEmptyBuckets, deleteRemains } from '../infrastructure/delete/state.ts';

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
export async function down(options: DownOptions, runtime: Runtime): Promise<DownResult> {
  report(runtime, ignoredVariables(runtime.env, 'down'));
  const session = await openCluster(options, runtime);
  const { name, project, upgrade } = session.spec;
  assertWaivable(upgrade.waive);
  const plan = await planDeletion(session, options);
  const remains = await observeRemains(session, plan);
  const changes = [...changesOf(plan), ...remains.changes];
  const [deleted = [], kept = []] = ['delete', 'keep'].map((wanted) =>
    changes.filter(({ action }) => action === wanted),
  );
  options.onPlan?.([...deleted, ...kept]);
  report(session, applyWaivers(await checkDeletion(session, plan, remains), upgrade.waive));
  if (options.dryRun) return { status: 'planned', name, deleted, kept };

  if (deleted.length > 0) {
    await confirmOrStop(session, `Delete cluster ${name} in project ${project}, with all its data?`);
    await withLock(session, 'down', async (locked) => {
      // So that `up` does not take what a stopped run leaves for a cluster to mend.
      if (plan.isOurs) await rememberSpec(locked, 'deleting');
      await deleteAndVerify(locked, plan, options);
      if (!plan.isWhole) return;
      // Where only adopted groups were, the cluster lives on, and its credentials are still needed.
      if (plan.doomed.length + remains.accounts.length > 0) await forget(locked);
      await deleteRemains(locked, remains);
    });
  }
  kept.push(...(await deleteEmptyBuckets(session, remains, deleted.length > 0)));
  return { status: 'done', name, deleted, kept };
}

function changesOf({ doomed, kept }: DeletePlan): Change[] {
  const sizeOf = ({ targetSize }: InstanceGroupManager) =>
    targetSize === undefined ? undefined : counted(targetSize, 'VM');
  return [
    ...doomed.map((resource) => changeTo('delete', resource.selfLink, sizeOf(resource))),
    ...kept.map(([resource, why]) => changeTo('keep', resource.selfLink, why)),
  ];
}

async function deleteAndVerify(session: Locked, plan: DeletePlan, options: DownOptions): Promise<void> {
  const failures = await deleteResources(session, plan.doomed);
  const again = await planDeletion(session, options);
  // An unmarked leftover can no longer be proven to be the cluster's, but it was.
  const left = [...plan.doomed.filter(({ selfLink }) => again.inventory.find(selfLink)), ...again.doomed];
  if (left.length === 0) return;
  const names = unique(left.map(({ selfLink }) => inWords(selfLink)));
  throw failure(
    'not-deleted',
    [`Still there: ${listed(names, 20)}.`, ...failures.map(({ message }) => `  ${message}`)].join('\n'),
    failures.find(({ remedy }) => remedy)?.remedy ??
      'Mend the cause, if one is given, and run the same command again.',
  );
}

/** The cluster is gone either way, so a kubeconfig that cannot be edited only warns. */
async function forget(session: Session): Promise<void> {
  const context = contextName(session);
  await removeEntry(session, context).catch((error: unknown) =>
    warn(session, 'bad-kubeconfig', error, `Remove the context ${context} by hand.`),
  );
}
