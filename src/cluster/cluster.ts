import { memoize, once } from '../core/collections.ts';
import { unless } from '../core/errors.ts';
import { inProject, inRegion, inZone, nameOf, regionOf } from '../gce/paths.ts';
import type { Instance, MachineType, Quota } from '../gce/types.ts';
import type { Reader } from '../session/session.ts';
import { CLUSTER, type StoredCluster } from '../state/cluster.ts';
import { type Journal, readJournal } from '../state/journal.ts';
import { type MasterRecord, readMasterRecord } from '../state/masters.ts';
import { Progress } from '../state/progress.ts';
import { observeWorkloads, type Workloads } from '../workloads/workloads.ts';
import { type Group, Groups } from './groups.ts';
import { assertOwnContext, type KubernetesView, observeKubernetes } from './kubernetes.ts';
import { findVms, type Master, mastersOf } from './masters.ts';

/** The read-only view that every plan and check shares. Each part is read once, when it is first asked for. */
export interface Cluster extends Reader {
  /** In the order of their pools. `chosen` names pools or groups, each of which must exist. */
  groups: (chosen?: string[]) => Promise<Group[]>;
  /** Every group that is the cluster's, whether or not the spec names its pool. */
  existingGroups: () => Promise<Group[]>;
  /** Every VM that has a master's name. */
  masterVms: () => Promise<Instance[]>;
  /** The masters that kuberoll can replace, those that a stopped run left without a VM included. */
  masters: () => Promise<Master[]>;
  /** Fails if the kubeconfig context is another cluster's. */
  kubernetes: () => Promise<KubernetesView>;
  /** The same test, for when no API server answers. */
  assertOwnContext: () => Promise<void>;
  workloads: () => Promise<Workloads>;
  /** The region's and the project's, by metric. Those that cannot be read are taken to be enough. */
  quotas: () => Promise<Map<string, Quota>>;
  /** `undefined` where the zone does not offer it. */
  machineType: (zone: string, name: string) => Promise<MachineType | undefined>;
  journal: () => Promise<Journal>;
  masterRecord: () => Promise<MasterRecord>;
  stored: () => Promise<Progress<StoredCluster | undefined>>;
  /** Whether another run has written a record since this view read it. */
  isStale: () => Promise<boolean>;
}

export function observe(reader: Reader): Cluster {
  const { compute, kube, spec, store } = reader;
  const records: Pick<Progress<unknown>, 'isCurrent'>[] = [];
  const inspect = once(() => store.inspect());
  const record = <Content>(read: () => Promise<Progress<Content>>) =>
    once(async () => {
      const progress = await inspect().then(read);
      records.push(progress);
      return progress;
    });
  const groups = new Groups(reader);
  const masterVms = once(() => findVms(reader, `${spec.name}-master(-[a-z0-9]{1,3})?`));
  const masterRecord = record(() => readMasterRecord(store));
  const context = { members: () => groups.members(), masterVms };
  // A zone that does not exist is refused as a bad value, not as a missing thing.
  const machineType = memoize((path: string) => unless(['rejected'], compute.find<MachineType>(path)));
  return {
    ...reader,
    groups: (chosen) => groups.chosen(chosen),
    existingGroups: () => groups.existing(),
    masterVms,
    masters: once(async () => mastersOf(await masterVms(), await masterRecord())),
    kubernetes: once(() => observeKubernetes(reader, context)),
    assertOwnContext: () => assertOwnContext(reader, context),
    workloads: once(() => observeWorkloads(kube)),
    quotas: once(() => observeQuotas(reader)),
    machineType: (zone, name) => machineType(inZone(spec.project, zone, 'machineTypes', nameOf(name))),
    journal: record(() => readJournal(store)),
    masterRecord,
    stored: record(() => Progress.read(store, CLUSTER, undefined)),
    isStale: async () => (await Promise.all(records.map((one) => one.isCurrent(store)))).includes(false),
  };
}

async function observeQuotas({ compute, spec: { project, zone } }: Reader): Promise<Map<string, Quota>> {
  const read = async (path: string) =>
    (await unless(['forbidden', 'rejected'], compute.find<{ quotas?: Quota[] }>(path)))?.quotas ?? [];
  const quotas = await Promise.all([inProject(project), inRegion(project, regionOf(zone))].map(read));
  return new Map(quotas.flat().map((quota) => [quota.metric, quota]));
}
