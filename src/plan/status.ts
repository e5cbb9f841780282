import type { SpecOptions } from '../config/spec.ts';
import type { Runtime } from '../core/runtime.ts';
import { nameOf, pathOf, regionOf } from '../gce/paths.ts';
import type { Instance } from '../gce/types.ts';
import { isReady, kubeletVersion } from '../kube/types.ts';
import { readDocument } from '../state/document.ts';
import { describeHolder, isAlive, LOCK } from '../state/lock.ts';
import { isOpen, surveyNodes } from './nodes/survey.ts';
import type { ClusterView } from './observe/cluster.ts';
import { openCluster } from './open.ts';
import type { Session } from './session.ts';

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
  /** Who holds the lock, if anyone does. */
  lockedBy?: string;
}

export type StatusOptions = Pick<SpecOptions, 'config' | 'state' | 'context'>;

export async function status(options: StatusOptions, runtime: Runtime): Promise<Status> {
  const session = await openCluster(options, runtime);
  const survey = await surveyNodes(session);
  const { groups, cluster } = survey;
  const [masters, { content: holder }] = await Promise.all([
    masterStatuses(session, cluster),
    readDocument(session.store, LOCK),
  ]);
  const nodes = groups.flatMap((group) =>
    group.members
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
      .map(({ name, path, template }) => {
        const node = cluster.nodes.of(path);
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
  const unfinished = groups.filter((group) => isOpen(survey, group)).map(({ name }) => name);
  return {
    masters,
    nodes,
    unfinished,
    lockedBy: holder && isAlive(holder, runtime.clock.now()) ? describeHolder(holder) : undefined,
  };
}

async function masterStatuses(
  { compute, spec }: Session,
  { nodes, version }: ClusterView,
): Promise<MasterStatus[]> {
  const vms = await compute.listEverywhere<Instance>(
    spec.project,
    'instances',
    `name eq "${spec.name}-master(-[a-z0-9]{1,3})?"`,
  );
  const masters = vms.filter(({ zone }) => regionOf(nameOf(zone)) === regionOf(spec.zone));
  return masters.map(({ name, selfLink }) => {
    const node = nodes.of(pathOf(selfLink));
    // A lone master need not register as a Node, but it has just answered.
    if (!node && masters.length === 1) return { name, version, ready: true };
    return { name, version: kubeletVersion(node) ?? null, ready: isReady(node) };
  });
}
