import { isFinished } from '../model/facts.ts';
import type { Node, Pod, PodSpec, Taint, Volume } from '../model/objects.ts';
import { admits, selects, tolerates } from '../model/selectors.ts';
import type { Store } from '../model/store.ts';

export const ZONE_LABELS = ['topology.kubernetes.io/zone', 'failure-domain.beta.kubernetes.io/zone'] as const;

const UNITS: Record<string, number> = {
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
};

/** In thousandths, so that sums of CPU requests are exact. */
function amountOf(quantity: string | number = 0): number {
  const unit = /[a-zA-Z]*$/.exec(String(quantity))?.[0] ?? '';
  return Math.round(Number.parseFloat(String(quantity)) * (UNITS[unit] ?? 1) * 1000);
}

function requestOf({ spec }: Pod, resource: string): number {
  const asked = spec.containers.map(
    ({ resources }) => resources?.requests?.[resource] ?? resources?.limits?.[resource],
  );
  return asked.reduce<number>((sum, quantity) => sum + amountOf(quantity), 0);
}

export function hasRoom(store: Store, pod: Pod, { metadata, status }: Node): boolean {
  const pods = [pod, ...store.podsOn(metadata.name).filter((other) => !isFinished(other))];
  const fits = (resource: string) =>
    pods.reduce((sum, each) => sum + requestOf(each, resource), 0) <=
    amountOf(status.allocatable?.[resource]);
  return pods.length <= Number(status.allocatable?.pods) && fits('cpu') && fits('memory');
}

export function matchesNode({ nodeSelector, affinity }: PodSpec, { metadata }: Node): boolean {
  return (
    selects({ matchLabels: nodeSelector }, metadata.labels) &&
    admits(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution, metadata.labels)
  );
}

/** The node's taints that the pod does not tolerate. */
export function repelling({ tolerations }: PodSpec, node: Node): Taint[] {
  return (node.spec.taints ?? []).filter((taint) => !tolerates(tolerations, taint));
}

export function zoneOf({ metadata }: Node | Volume): string | undefined {
  return ZONE_LABELS.map((label) => metadata.labels?.[label]).find(Boolean);
}

export function reaches(node: Node, volume: Volume): boolean {
  const zones = zoneOf(volume)?.split('__');
  const isInZone = !zones || zones.includes(zoneOf(node) ?? '');
  return isInZone && admits(volume.spec.nodeAffinity?.required, node.metadata.labels);
}
