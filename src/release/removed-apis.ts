/** A version of a kind that Kubernetes stopped serving, and the version to use from then on, if there is one. */
export interface RemovedApi {
  apiVersion: string;
  kind: string;
  /** The plural, as in a path. */
  resource: string;
  /** The first minor version without it. */
  removedIn: number;
  successor?: string;
}

const NETWORKING = 'networking.k8s.io/v1';
const FLOW_CONTROL = 'FlowSchema PriorityLevelConfiguration';

/** The stored kinds that were served by default, after Kubernetes' Deprecated API Migration Guide. */
const REMOVALS: [removedIn: number, apiVersion: string, kinds: string, successor?: string][] = [
  [16, 'extensions/v1beta1', 'DaemonSet Deployment ReplicaSet', 'apps/v1'],
  [16, 'extensions/v1beta1', 'NetworkPolicy', NETWORKING],
  [16, 'extensions/v1beta1', 'PodSecurityPolicy', 'policy/v1beta1'],
  [16, 'apps/v1beta1', 'Deployment StatefulSet', 'apps/v1'],
  [16, 'apps/v1beta2', 'DaemonSet Deployment ReplicaSet StatefulSet', 'apps/v1'],
  [
    22,
    'admissionregistration.k8s.io/v1beta1',
    'MutatingWebhookConfiguration ValidatingWebhookConfiguration',
    'v1',
  ],
  [22, 'apiextensions.k8s.io/v1beta1', 'CustomResourceDefinition', 'v1'],
  [22, 'apiregistration.k8s.io/v1beta1', 'APIService', 'v1'],
  [22, 'certificates.k8s.io/v1beta1', 'CertificateSigningRequest', 'v1'],
  [22, 'coordination.k8s.io/v1beta1', 'Lease', 'v1'],
  [22, 'extensions/v1beta1', 'Ingress', NETWORKING],
  [22, 'networking.k8s.io/v1beta1', 'Ingress IngressClass', 'v1'],
  [22, 'rbac.authorization.k8s.io/v1beta1', 'ClusterRole ClusterRoleBinding Role RoleBinding', 'v1'],
  [22, 'scheduling.k8s.io/v1beta1', 'PriorityClass', 'v1'],
  [22, 'storage.k8s.io/v1beta1', 'CSIDriver CSINode StorageClass VolumeAttachment', 'v1'],
  [25, 'autoscaling/v2beta1', 'HorizontalPodAutoscaler', 'v2'],
  [25, 'batch/v1beta1', 'CronJob', 'v1'],
  [25, 'discovery.k8s.io/v1beta1', 'EndpointSlice', 'v1'],
  [25, 'node.k8s.io/v1beta1', 'RuntimeClass', 'v1'],
  [25, 'policy/v1beta1', 'PodDisruptionBudget', 'v1'],
  [25, 'policy/v1beta1', 'PodSecurityPolicy'],
  [26, 'autoscaling/v2beta2', 'HorizontalPodAutoscaler', 'v2'],
  [26, 'flowcontrol.apiserver.k8s.io/v1beta1', FLOW_CONTROL, 'v1beta2'],
  [27, 'storage.k8s.io/v1beta1', 'CSIStorageCapacity', 'v1'],
  [29, 'flowcontrol.apiserver.k8s.io/v1beta2', FLOW_CONTROL, 'v1beta3'],
  [32, 'flowcontrol.apiserver.k8s.io/v1beta3', FLOW_CONTROL, 'v1'],
];

/** What a server of the minor version `from` serves, and one of `to` does not. */
export function apisRemovedBetween(from: number, to: number): RemovedApi[] {
  return REMOVALS.filter(([removedIn]) => from < removedIn && removedIn <= to).flatMap(
    ([removedIn, apiVersion, kinds, next]) =>
      kinds.split(' ').map((kind) => ({
        apiVersion,
        kind,
        resource: `${kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie')}s`,
        removedIn,
        successor: next && !next.includes('/') ? apiVersion.replace(/[^/]+$/, next) : next,
      })),
  );
}
