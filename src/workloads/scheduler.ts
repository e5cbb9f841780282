import { memoize } from '../core/collections.ts';
import { isCordonedByOperator, OUTDATED } from '../kube/annotations.ts';
import { isFinished, type PodSummary, type Resources } from '../kube/pods.ts';
import { thousandths } from '../kube/quantity.ts';
import { selects, selectsNode, tolerates } from '../kube/selectors.ts';
import { isReady, type Labels, type Node, type NodeSelector } from '../kube/types.ts';
import { volumesOf, type Workloads } from './workloads.ts';

const ZONE_LABELS = ['topology.kubernetes.io/zone', 'failure-domain.beta.kubernetes.io/zone'];

export const zoneIn = (labels: Labels = {}) => labels[ZONE_LABELS[0] ?? ''] ?? labels[ZONE_LABELS[1] ?? ''];

/** A node, with what its pods leave unrequested. */
export interface Host {
  node: Node;
  free: Resources;
}

export function hostOf(node: Node, pods: PodSummary[]): Host {
  const free = Object.fromEntries(
    Object.entries(node.status?.allocatable ?? {}).map(([name, quantity]) => [name, thousandths(quantity)]),
  );
  const host = { node, free };
  for (const pod of pods) if (!isFinished(pod)) charge(host, pod, 1);
  return host;
}

export function charge({ free }: Host, { requests }: PodSummary, sign: 1 | -1): void {
  for (const name in requests) free[name] = (free[name] ?? 0) - sign * (requests[name] ?? 0);
}

export function fits({ free }: Host, { requests }: PodSummary): boolean {
  for (const name in requests) if (requests[name] && (free[name] ?? 0) < requests[name]) return false;
  return true;
}

/** Whether selectors, taints and volumes let a pod run on a node. Affinity between pods is not modelled. */
export function mayRun(pod: PodSummary, workloads: Workloads): (node: Node) => boolean {
  const { nodeSelector, affinity, tolerations = [] } = pod.placement;
  const volumes = volumesOf(workloads, pod);
  const required = [affinity, ...volumes.map(({ spec }) => spec.nodeAffinity?.required)].filter(
    (selector): selector is NodeSelector => !!selector,
  );
  // A regional disk's label joins its zones with two underscores.
  const zones = volumes.map(({ metadata }) => zoneIn(metadata.labels)?.split('__'));
  return ({ metadata: { labels }, spec }) =>
    selects({ matchLabels: nodeSelector }, labels) &&
    required.every((selector) => selectsNode(selector, labels)) &&
    zones.every((allowed) => !allowed || !zoneIn(labels) || allowed.includes(zoneIn(labels) ?? '')) &&
    (spec?.taints ?? []).every(
      (taint) => isPassing(taint.key) || taint.effect === 'PreferNoSchedule' || tolerates(tolerations, taint),
    );
}

/** Taints that only restate a node's condition or cordon, and that its replacement will not have. */
const isPassing = (key: string) => key === OUTDATED || key.startsWith('node.kubernetes.io/');

/** The nodes that can take pods, and a quick way to find one for a pod. */
export class Scheduler {
  readonly hosts: Host[];
  readonly #eligible: (signature: string) => { hosts?: Host[]; cursor: number } = memoize(() => ({
    cursor: 0,
  }));

  constructor(
    nodes: Node[],
    private readonly workloads: Workloads,
  ) {
    const open = nodes.filter((node) => isReady(node) && !isCordonedByOperator(node));
    this.hosts = open.map((node) => hostOf(node, workloads.podsOn.get(node.metadata.name) ?? []));
  }

  /** Pods that are alike share one list of nodes, and each search starts where the last one ended. */
  find(pod: PodSummary, except: Node): Host | undefined {
    const volumes = volumesOf(this.workloads, pod).map(({ metadata, spec }) => [
      zoneIn(metadata.labels),
      spec.nodeAffinity,
    ]);
    const eligible = this.#eligible(JSON.stringify([pod.placement, volumes]));
    if (!eligible.hosts) {
      const allowed = mayRun(pod, this.workloads);
      eligible.hosts = this.hosts.filter(({ node }) => allowed(node));
    }
    for (let tried = 0; tried < eligible.hosts.length; tried++) {
      const host = eligible.hosts[eligible.cursor];
      if (host && host.node !== except && fits(host, pod)) return host;
      eligible.cursor = (eligible.cursor + 1) % eligible.hosts.length;
    }
    return undefined;
  }
}
