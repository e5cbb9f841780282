export interface Resource {
  /** The plural, as in a path. */
  name: string;
  kind: string;
  apiVersion: string;
  namespaced: boolean;
  /** The first minor version that no longer serves it. */
  removedIn?: number;
}

/** The first and last minor version that serves an API version. */
type Span = [first: number, last?: number];

const CORE: Record<string, Span> = { v1: [0] };
const EXTENSIONS: Record<string, Span> = { 'apps/v1': [9], 'extensions/v1beta1': [0, 15] };
const POLICY: Record<string, Span> = {
  'policy/v1': [21],
  'policy/v1beta1': [5, 24],
  'policy/v1alpha1': [0, 4],
};
const RBAC: Record<string, Span> = { 'rbac.authorization.k8s.io/v1': [8] };
const ADMISSION: Record<string, Span> = {
  'admissionregistration.k8s.io/v1': [16],
  'admissionregistration.k8s.io/v1beta1': [9, 21],
};
const FLOW_CONTROL: Record<string, Span> = {
  'flowcontrol.apiserver.k8s.io/v1': [29],
  'flowcontrol.apiserver.k8s.io/v1beta3': [26, 31],
};

/** Kind, whether it lives in a namespace, and its API versions, the preferred one first. */
const CATALOGUE: [string, boolean, Record<string, Span>][] = [
  ['ComponentStatus', false, CORE],
  ['ConfigMap', true, CORE],
  ['Event', true, CORE],
  ['Namespace', false, CORE],
  ['Node', false, CORE],
  ['PersistentVolume', false, CORE],
  ['PersistentVolumeClaim', true, CORE],
  ['Pod', true, CORE],
  ['ReplicationController', true, CORE],
  ['Secret', true, CORE],
  ['Service', true, CORE],
  ['ServiceAccount', true, CORE],
  ['DaemonSet', true, EXTENSIONS],
  ['Deployment', true, EXTENSIONS],
  ['ReplicaSet', true, EXTENSIONS],
  ['StatefulSet', true, { 'apps/v1': [9], 'apps/v1beta1': [5, 15] }],
  ['Job', true, { 'batch/v1': [0] }],
  ['PodDisruptionBudget', true, POLICY],
  ['Ingress', true, { 'networking.k8s.io/v1': [19], 'extensions/v1beta1': [0, 21] }],
  ['HorizontalPodAutoscaler', true, { 'autoscaling/v2': [23], 'autoscaling/v1': [0] }],
  ['Lease', true, { 'coordination.k8s.io/v1': [14] }],
  ['StorageClass', false, { 'storage.k8s.io/v1': [6], 'storage.k8s.io/v1beta1': [0, 21] }],
  ['CSIDriver', false, { 'storage.k8s.io/v1': [18] }],
  ['VolumeAttachment', false, { 'storage.k8s.io/v1': [13] }],
  ['MutatingWebhookConfiguration', false, ADMISSION],
  ['ValidatingWebhookConfiguration', false, ADMISSION],
  ['FlowSchema', false, FLOW_CONTROL],
  ['PriorityLevelConfiguration', false, FLOW_CONTROL],
  ['ClusterRole', false, RBAC],
  ['ClusterRoleBinding', false, RBAC],
  ['Role', true, RBAC],
  ['RoleBinding', true, RBAC],
  [
    'SelfSubjectAccessReview',
    false,
    { 'authorization.k8s.io/v1': [6], 'authorization.k8s.io/v1beta1': [5, 21] },
  ],
];

/** Later than any release, for the newest form of each resource. */
export const LATEST = Infinity;

export function resourcesAt(minor: number): Resource[] {
  return CATALOGUE.flatMap(([kind, namespaced, versions]) => {
    const name = kind.toLowerCase() + (kind.endsWith('s') ? 'es' : 's');
    return Object.entries(versions)
      .filter(([, [first, last = LATEST]]) => first <= minor && minor <= last)
      .map(([apiVersion, [, last]]) => ({ name, kind, apiVersion, namespaced, removedIn: last && last + 1 }));
  });
}

/** The version of the policy group that an Eviction is announced in, which moved a release after budgets. */
export function evictionVersionAt(minor: number): string {
  if (minor < 5) return 'v1alpha1';
  return minor < 22 ? 'v1beta1' : 'v1';
}
