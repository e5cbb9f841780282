import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { tryJson } from '../core/json.ts';
import type { Kube } from '../kube/client.ts';
import {
  CORDON,
  type CordonAnnotation,
  cordonAnnotation,
  encodeAnnotation,
  hasAnnotation,
  isCordonedByOperator,
  OUTDATED,
  readAnnotation,
  SURGE,
} from '../kube/annotations.ts';
import { editNode, type NodePatch } from '../kube/nodes.ts';
import { bootId, kubeletVersion, type Node, type Taint } from '../kube/types.ts';
import { minorOf } from '../release/version.ts';
import type { GroupRecord } from '../state/journal.ts';

// Each change to a Node is one patch with the annotation that says it is ours, so any run can undo it.

const LEGACY_TAINTS = 'scheduler.alpha.kubernetes.io/taints';
export const NO_SCALE_DOWN = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';

const NO_LOAD_BALANCERS = 'node.kubernetes.io/exclude-from-external-load-balancers';

type Patch = NodePatch & Required<Omit<NodePatch, 'labels'>>;

/** A patch that sets or lifts our taint. Before 1.6, taints were kept in an annotation. */
function tainted(node: Node, on: boolean): Patch {
  const legacy = node.metadata.annotations?.[LEGACY_TAINTS];
  const isLegacy = legacy !== undefined || minorOf(kubeletVersion(node) ?? 'v1.6.0') < 6;
  const revised = (taints: Taint[] = []) => [
    ...taints.filter(({ key }) => key !== OUTDATED),
    ...(on ? [{ key: OUTDATED, effect: 'PreferNoSchedule' }] : []),
  ];
  const old = revised(tryJson(legacy ?? '[]') as Taint[] | undefined);
  return {
    annotations: isLegacy ? { [LEGACY_TAINTS]: old.length > 0 ? JSON.stringify(old) : null } : {},
    spec: { taints: revised(node.spec?.taints) },
  };
}

/** Steers evicted pods away from a node that is itself to be drained. */
export async function taintOutdated(kube: Kube, name: string, record: GroupRecord): Promise<void> {
  const annotation = encodeRecord(record);
  await editNode(kube, name, (node) => {
    if (node.metadata.annotations?.[OUTDATED] === annotation) return undefined;
    const { annotations, spec } = tainted(node, true);
    return { annotations: { ...annotations, [OUTDATED]: annotation }, spec };
  });
}

/** Keeps the cluster autoscaler from taking a surge VM away for being empty. */
export async function annotateSurge(kube: Kube, name: string, record: GroupRecord): Promise<void> {
  await editNode(kube, name, (node) => {
    if (hasAnnotation(node, SURGE)) return undefined;
    const wasShielded = node.metadata.annotations?.[NO_SCALE_DOWN] === 'true';
    return { annotations: { [SURGE]: encodeRecord(record, { wasShielded }), [NO_SCALE_DOWN]: 'true' } };
  });
}

// Without the lists of VMs, which would grow with the cluster on every Node.
const encodeRecord = ({ cordoned, failed, forced, ...record }: GroupRecord, more?: object) =>
  encodeAnnotation({ ...record, ...more });

/**
 * Cordons a Node, or finds it cordoned for the same purpose by an earlier run. `changes` override either.
 * With `now`, it also takes the Node out of load balancers, unless it is out already.
 */
export async function cordon(
  kube: Kube,
  name: string,
  purpose: Pick<CordonAnnotation, 'vm' | 'template'>,
  changes?: Partial<CordonAnnotation>,
  now?: Date,
) {
  return editNode(kube, name, (node) => {
    const earlier = cordonAnnotation(node);
    const resumed = earlier?.template === purpose.template ? earlier : undefined;
    const excludes = now !== undefined && node.metadata.labels?.[NO_LOAD_BALANCERS] === undefined;
    if (resumed && !changes && !excludes && node.spec?.unschedulable) return undefined;
    const fresh = {
      ...purpose,
      bootId: bootId(node) ?? '',
      requestId: randomUUID(),
      wasCordoned: isCordonedByOperator(node),
    };
    const excludedAt = excludes ? now.toISOString() : earlier?.excludedAt;
    return {
      annotations: { [CORDON]: encodeAnnotation({ ...fresh, ...resumed, ...changes, excludedAt }) },
      labels: excludes ? { [NO_LOAD_BALANCERS]: 'true' } : undefined,
      spec: { unschedulable: true },
    };
  });
}

/** Takes these annotations off a Node, with what each stands for. A cordon that was there before ours stays. */
export async function removeAnnotations(kube: Kube, name: string, keys: string[]): Promise<void> {
  await editNode(kube, name, (node) => {
    const present = keys.filter((key) => hasAnnotation(node, key));
    if (present.length === 0) return undefined;
    const { annotations, spec }: Patch = present.includes(OUTDATED)
      ? tainted(node, false)
      : { annotations: {}, spec: {} };
    for (const key of present) annotations[key] = null;
    if (present.includes(CORDON)) spec.unschedulable = isCordonedByOperator(node);
    if (
      present.includes(SURGE) &&
      !readAnnotation(node, SURGE, z.object({ wasShielded: z.boolean() }))?.wasShielded
    ) {
      annotations[NO_SCALE_DOWN] = null;
    }
    const wasExcluded = present.includes(CORDON) && cordonAnnotation(node)?.excludedAt;
    return { annotations, spec, labels: wasExcluded ? { [NO_LOAD_BALANCERS]: null } : undefined };
  });
}

/** Gives an operator's cordon to the Node that took the place of the one they had cordoned. */
export async function passCordonOn(kube: Kube, name: string, formerUid: string): Promise<void> {
  await editNode(kube, name, ({ metadata, spec }) =>
    metadata.uid === formerUid || spec?.unschedulable ? undefined : { spec: { unschedulable: true } },
  );
}
