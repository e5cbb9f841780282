import { groupBy, unique } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import { admits, type NodeRules, nodeRulesOf } from '../kube/placement.ts';
import type { Index } from '../kube/watch.ts';
import type { Node, ObjectMeta, Pod } from '../kube/types.ts';
import { isDaemon, type Replica, type ReplicaIndex } from './replicas.ts';

export interface DaemonSet {
  metadata: ObjectMeta;
  spec: { template: Pick<Pod, 'spec'> };
}

export interface Daemon {
  /** `namespace/name`. */
  id: string;
  /** Absent while it is being deleted. */
  rules?: NodeRules;
}

export function summariseDaemon({ metadata, spec }: DaemonSet): Daemon {
  const id = `${metadata.namespace}/${metadata.name}`;
  return metadata.deletionTimestamp ? { id } : { id, rules: nodeRulesOf(spec.template.spec) };
}

export class DaemonIndex extends Map<string, Daemon> implements Index<Daemon> {
  reset(daemons: Daemon[]): void {
    this.clear();
    for (const daemon of daemons) this.put(daemon);
  }

  put(daemon: Daemon): void {
    this.set(daemon.id, daemon);
  }

  remove({ id }: Daemon): void {
    this.delete(id);
  }
}

/** A DaemonSet that is not Ready on a node. Its pod may not have been made yet. */
export interface MissingDaemon {
  id: string;
  pod?: Replica;
}

/** A pod that was last up before `bootedAt` is the former VM's, on a Node that kept its name. */
export function missingDaemons(
  node: Node,
  pods: ReplicaIndex,
  daemons: DaemonIndex,
  bootedAt = 0,
): MissingDaemon[] {
  const here = groupBy(pods.on(node).filter(isDaemon), ({ workload }) => workload.id);
  const expected = [...daemons.values()].filter(({ rules }) => rules && admits(node, rules));
  // Kubernetes gives whole seconds.
  const isUp = ({ isReady, upSince }: Replica) => isReady && !(upSince && upSince + SECOND <= bootedAt);
  return unique([...here.keys(), ...expected.map(({ id }) => id)])
    .filter((id) => !here.get(id)?.some(isUp))
    .map((id) => ({ id, pod: here.get(id)?.[0] }));
}

export const EVERYWHERE = '*';

/** By DaemonSet, those of these Nodes on which it is not Ready, or `EVERYWHERE` if that is most of its Nodes. */
export function brokenDaemonSets(
  nodes: Node[],
  pods: ReplicaIndex,
  daemons: DaemonIndex,
): Record<string, string[]> {
  const missing = nodes.flatMap((node) =>
    missingDaemons(node, pods, daemons).map(({ id }) => ({ id, node: node.metadata.name })),
  );
  const healthy = groupBy(
    nodes.flatMap((node) => pods.on(node).filter((pod) => isDaemon(pod) && pod.isReady)),
    ({ workload }) => workload.id,
  );
  return Object.fromEntries(
    [...groupBy(missing, ({ id }) => id)].map(([id, places]) => [
      id,
      places.length > (healthy.get(id)?.length ?? 0) ? [EVERYWHERE] : places.map(({ node }) => node),
    ]),
  );
}
