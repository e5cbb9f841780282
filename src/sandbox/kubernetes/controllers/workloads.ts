import { deletePod } from '../model/deletion.ts';
import { isActive, isFinished, isHealthy, isReady, ownedBy } from '../model/facts.ts';
import { merged } from '../model/merge.ts';
import { hashOf } from '../model/names.ts';
import type { Pod, Workload } from '../model/objects.ts';
import type { Store } from '../model/store.ts';
import type { Table } from '../model/table.ts';
import { control, type World } from '../world.ts';
import { requestPod } from './templates.ts';

/** Asks for one more pod of the workload. */
type AddPod = (overrides?: Parameters<typeof requestPod>[4]) => void;

function replicaStatus(workload: Workload, pods: Pod[]) {
  // Like the real API, leave out counts that are zero.
  const ready = pods.filter(isHealthy).length || undefined;
  return {
    observedGeneration: workload.metadata.generation,
    replicas: pods.filter(isActive).length,
    readyReplicas: ready,
    availableReplicas: ready,
  };
}

function keepRunning(store: Store, workload: Workload, addPod: AddPod, wanted: number): void {
  const active = store.podsOf(workload.metadata.uid).filter(isActive);
  for (let count = active.length; count < wanted; count++) addPod();
  const readyFirst = active.toSorted((a, b) => Number(isReady(b)) - Number(isReady(a)));
  for (const pod of readyFirst.slice(wanted)) deletePod(store, pod);
}

function keepReplicas(store: Store, set: Workload, addPod: AddPod): object {
  keepRunning(store, set, addPod, set.spec.replicas ?? 1);
  return replicaStatus(set, store.podsOf(set.metadata.uid));
}

function runJob(store: Store, job: Workload, addPod: AddPod): object {
  const { parallelism = 1, completions = parallelism } = job.spec;
  const pods = store.podsOf(job.metadata.uid);
  const succeeded = pods.filter((pod) => pod.status.phase === 'Succeeded').length;
  const failed = pods.filter((pod) => pod.status.phase === 'Failed').length;
  const active = failed > 0 ? 0 : Math.max(0, Math.min(parallelism, completions - succeeded));
  keepRunning(store, job, addPod, active);
  return { active: active || undefined, succeeded: succeeded || undefined, failed: failed || undefined };
}

function createMember(store: Store, set: Workload, name: string, addPod: AddPod): void {
  const { namespace } = set.metadata;
  const claimed = (set.spec.volumeClaimTemplates ?? []).map(({ metadata, spec }) => {
    const claimName = `${metadata.name}-${name}`;
    if (!store.claims.get(claimName, namespace))
      store.claims.create({ metadata: { name: claimName, namespace }, spec, status: { phase: 'Pending' } });
    return { name: metadata.name, persistentVolumeClaim: { claimName } };
  });
  const volumes = [...claimed, ...(set.spec.template.spec.volumes ?? [])];
  addPod({ metadata: { name }, spec: claimed.length > 0 ? { volumes } : {} });
}

/** A member comes back under its own name, so only once the former pod has gone. */
function keepMembers(store: Store, set: Workload, addPod: AddPod): object {
  const { name, namespace, uid } = set.metadata;
  const names = Array.from({ length: set.spec.replicas ?? 1 }, (_, ordinal) => `${name}-${ordinal}`);
  for (const member of names)
    if (!store.pods.get(member, namespace)) createMember(store, set, member, addPod);
  for (const pod of store.podsOf(uid)) if (!names.includes(pod.metadata.name)) deletePod(store, pod);
  return replicaStatus(set, store.podsOf(uid));
}

/** A changed template replaces all pods at once: rollouts are not what the sandbox judges. */
function keepReplicaSet(store: Store, deployment: Workload): object {
  const { namespace, uid } = deployment.metadata;
  const { replicas = 1, selector } = deployment.spec;
  const hash = { 'pod-template-hash': hashOf(deployment.spec.template) };
  const name = `${deployment.metadata.name}-${hash['pod-template-hash']}`;
  const template = merged(deployment.spec.template, { metadata: { labels: hash } });
  const ownerReferences = ownedBy('apps/v1', 'Deployment', deployment);
  store.replicaSets.upsert({
    metadata: { name, namespace, generation: 1, labels: template.metadata?.labels, ownerReferences },
    spec: { replicas, selector: merged(selector, { matchLabels: hash }), template },
  });
  const sets = store.replicaSetsOf(uid);
  for (const set of sets)
    if (set.metadata.name !== name) store.replicaSets.update(set, { spec: { replicas: 0 } });
  const pods = sets.flatMap((set) => store.podsOf(set.metadata.uid)).filter((pod) => !isFinished(pod));
  const updated = pods.filter((pod) => isActive(pod) && pod.metadata.generateName === `${name}-`);
  return { ...replicaStatus(deployment, pods), updatedReplicas: updated.length || undefined };
}

function collectGarbage({ store, loop }: World, table: Table<Workload>): void {
  table.onChange(({ type, object: { metadata } }) => {
    if (type !== 'DELETED') return;
    loop.soon(`collect ${metadata.uid}`, () => {
      for (const set of store.replicaSetsOf(metadata.uid)) store.replicaSets.remove(set);
      for (const pod of store.podsOf(metadata.uid)) deletePod(store, pod);
    });
  });
}

export function runWorkloads(world: World): void {
  const { store } = world;
  const controllers = [
    ['Deployment', store.deployments, keepReplicaSet],
    ['ReplicaSet', store.replicaSets, keepReplicas],
    ['ReplicationController', store.replicationControllers, keepReplicas],
    ['StatefulSet', store.statefulSets, keepMembers],
    ['Job', store.jobs, runJob],
  ] as const;
  for (const [kind, table, reconcile] of controllers) {
    const revisit = control(world, kind, table, (workload) => {
      const addPod: AddPod = (overrides) =>
        requestPod(world, kind, workload, () => revisit(workload), overrides);
      table.update(workload, { status: reconcile(store, workload, addPod) });
    });
    const owned = kind === 'Deployment' ? store.replicaSets : store.pods;
    owned.onChange(({ object }) => {
      const owner = store.ownerOf(object);
      revisit(owner && table.latest(owner));
    });
    collectGarbage(world, table);
  }
  collectGarbage(world, store.daemonSets);
}
