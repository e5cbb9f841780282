import type { SpecOptions } from '../config/spec.ts';
import { byName } from '../core/collections.ts';
import type { Runtime } from '../core/runtime.ts';
import { nameOf } from '../gce/paths.ts';
import type { Instance } from '../gce/types.ts';
import { isReady, kubeletVersion } from '../kube/types.ts';
import { readDocument } from '../state/document.ts';
import { describeHolder, isAlive, LOCK } from '../state/lock.ts';
import { hasApi } from '../masters/api-server.ts';
import { findNamedMasters } from '../cluster/masters.ts';
import { MasterRecord } from '../state/masters.ts';
import { placesOf } from '../masters/survey.ts';
import { isOpen, surveyNodes } from '../nodes/survey.ts';
import type { ClusterView } from '../cluster/kubernetes.ts';
import { observeGroups } from '../cluster/groups.ts';
import { openCluster } from '../run/open.ts';

export interface MasterStatus {
  name: string;
  /** Null where nothing reports it. */
  version: string | null;
  ready: boolean;
}

export interface NodeStatus extends MasterStatus {
  group: string;
  template: string;
  schedulable: boolean;
}

export interface Status {
  masters: MasterStatus[];
  nodes: NodeStatus[];
  /** Groups that a run has left half-way, or is working on. */
  unfinished: string[];
  /** An unfinished upgrade of the masters, removal or restore, and the way on. */
  stopped?: string;
  /** Who holds the lock, if anyone does. */
  lockedBy?: string;
}

export type StatusOptions = Pick<SpecOptions, 'config' | 'state' | 'context'>;

export async function status(options: StatusOptions, runtime: Runtime): Promise<Status> {
  const session = await openCluster(options, runtime);
  const [vms, record, { content: holder }] = await Promise.all([
    findNamedMasters(session),
    MasterRecord.read(session.store),
    readDocument(session.store, LOCK),
  ]);
  const stopped = record.unfinished();
  // With a reason for the API to be down, there is still Compute Engine's side to show.
  const mayBeDown = stopped || (vms.length > 0 && !vms.some((vm) => vm.status === 'RUNNING'));
  const survey = mayBeDown && !(await hasApi(session)) ? undefined : await surveyNodes(session);
  const groups = survey?.groups ?? (await observeGroups(session));
  const cluster = survey?.cluster;
  const places = placesOf(vms, record);
  const masters = places.map(({ path }) => masterStatus(path, vms, cluster, places.length === 1));
  const nodes = groups.flatMap((group) =>
    group.members.toSorted(byName).map(({ name, path, template }) => {
      const node = cluster?.nodes.of(path);
      const schedulable = node !== undefined && !node.spec?.unschedulable;
      return {
        name,
        group: group.name,
        template: nameOf(template),
        version: kubeletVersion(node) ?? null,
        ready: isReady(node),
        schedulable,
      };
    }),
  );
  const unfinished = groups.filter((group) => survey && isOpen(survey, group)).map(({ name }) => name);
  return {
    masters,
    nodes,
    unfinished,
    stopped: stopped && `${stopped.what} is unfinished. ${stopped.remedy}`,
    lockedBy: holder && isAlive(holder, runtime.clock.now()) ? describeHolder(holder) : undefined,
  };
}

function masterStatus(
  path: string,
  vms: Instance[],
  cluster: ClusterView | undefined,
  isAlone: boolean,
): MasterStatus {
  const name = nameOf(path);
  if (!cluster || vms.find((vm) => vm.name === name)?.status !== 'RUNNING')
    return { name, version: null, ready: false };
  const node = cluster.nodes.of(path);
  // A lone master need not register as a Node, but it has just answered.
  if (!node && isAlone) return { name, version: cluster.version, ready: true };
  return { name, version: kubeletVersion(node) ?? null, ready: isReady(node) };
}
