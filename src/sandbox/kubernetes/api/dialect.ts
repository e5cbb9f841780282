// Objects are stored as today's API has them. An old server reads and writes them in its own way.
import { controllerOf } from '../model/facts.ts';
import { merged } from '../model/merge.ts';
import type { Budget, KubeObject, Node, Pod } from '../model/objects.ts';
import type { Resource } from './resources.ts';
import { invalid } from './status.ts';

/** Before 1.6, taints and tolerations were annotations, and few controllers set an owner reference. */
const FIELDS_SINCE = 6;
const CREATED_BY_UNTIL = 8;
const CREATED_BY = 'kubernetes.io/created-by';
const ALPHA_FIELDS: Record<string, string> = { Node: 'taints', Pod: 'tolerations' };
const EARLY_OWNERS = ['ReplicaSet', 'ReplicationController'];

const annotationFor = (field: string) => `scheduler.alpha.kubernetes.io/${field}`;

function withCreator(pod: Pod): Pod {
  const owner = controllerOf(pod);
  if (!owner || owner.kind === 'Node') return pod;
  const { kind, name, uid } = owner;
  const apiVersion = ['ReplicaSet', 'DaemonSet'].includes(kind)
    ? 'extensions'
    : owner.apiVersion.split('/')[0];
  const reference = { kind, namespace: pod.metadata.namespace, name, uid, apiVersion };
  const text = `${JSON.stringify({ kind: 'SerializedReference', apiVersion: 'v1', reference })}\n`;
  return merged(pod, { metadata: { annotations: { [CREATED_BY]: text } } });
}

function withAlphaAnnotation(object: KubeObject, field: string | undefined): KubeObject {
  const value = field && (object.spec as Record<string, unknown>)[field];
  if (!field || !value) return object;
  const annotations = { [annotationFor(field)]: JSON.stringify(value) };
  return merged(object, { metadata: { annotations }, spec: { [field]: null } });
}

function earlyOwners(object: KubeObject) {
  const owners = object.metadata.ownerReferences?.filter(({ kind }) => EARLY_OWNERS.includes(kind));
  const inTheirGroup = owners?.map((owner) => ({
    ...owner,
    apiVersion: owner.apiVersion.replace('apps/v1', 'extensions/v1beta1'),
  }));
  return inTheirGroup?.length ? inTheirGroup : null;
}

function earlyBudget(budget: Budget, minor: number): KubeObject {
  const { disruptionsAllowed, currentHealthy, desiredHealthy, expectedPods } = budget.status;
  if (minor >= 5) return merged(budget, { status: { conditions: null } });
  const status = { disruptionAllowed: disruptionsAllowed > 0, currentHealthy, desiredHealthy, expectedPods };
  return { ...budget, status };
}

export function toDialect(stored: KubeObject, { kind }: Resource, minor: number): KubeObject {
  const object = kind === 'Pod' && minor <= CREATED_BY_UNTIL ? withCreator(stored as Pod) : stored;
  if (minor >= FIELDS_SINCE) return object;
  if (kind === 'PodDisruptionBudget') return earlyBudget(object as Budget, minor);
  const early = merged(object, { metadata: { ownerReferences: earlyOwners(object), managedFields: null } });
  return withAlphaAnnotation(early, ALPHA_FIELDS[kind]);
}

/** An old server silently drops a field that it does not know, such as a Node's `spec.taints`. */
export function fromDialect(
  sent: KubeObject,
  resource: Resource,
  minor: number,
  former?: KubeObject,
): KubeObject {
  if (minor >= FIELDS_SINCE) return sent;
  const ownerReferences = (former ?? sent).metadata.ownerReferences;
  const object = merged(sent, { metadata: { ownerReferences } });
  const field = ALPHA_FIELDS[resource.kind];
  if (!field) return object;
  const annotation = annotationFor(field);
  const text = sent.metadata.annotations?.[annotation];
  try {
    const value = text ? (JSON.parse(text) as Node['spec']['taints']) : null;
    return merged(object, { metadata: { annotations: { [annotation]: null } }, spec: { [field]: value } });
  } catch {
    throw invalid(
      resource,
      sent.metadata.name,
      `metadata.annotations.${annotation}: Invalid value: not JSON`,
    );
  }
}
