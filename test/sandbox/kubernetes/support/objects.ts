export const NEVER_READY = { 'sandbox.kuberoll.dev/ready-after': 'never' };
export const NEVER_STOPS = { 'sandbox.kuberoll.dev/stop-after': 'never' };
export const inPhase = (phase) => ({ 'sandbox.kuberoll.dev/phase': phase });

function template(app, { annotations, requests, spec }) {
  const containers = [{ name: 'app', image: 'app:1', resources: { requests } }];
  return { metadata: { labels: { app }, annotations }, spec: { containers, ...spec } };
}

export function pod(name, { app = name, ...options } = {}) {
  const { metadata, spec } = template(app, options);
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name, ...metadata }, spec };
}

function workload(kind, name, options, more) {
  const spec = { selector: { matchLabels: { app: name } }, template: template(name, options), ...more };
  return { apiVersion: 'apps/v1', kind, metadata: { name }, spec };
}

export const deployment = (name, replicas, options = {}) =>
  workload('Deployment', name, options, { replicas });
export const daemonSet = (name, options = {}) => workload('DaemonSet', name, options);

export function statefulSet(name, replicas, options = {}) {
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec }];
  return workload('StatefulSet', name, options, { replicas, volumeClaimTemplates });
}

/** A disk that only `nodeName` can reach, and a claim that will be bound to it. */
export function diskAndClaim(name, nodeName) {
  const [accessModes, size] = [['ReadWriteOnce'], { storage: '1Gi' }];
  const term = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [nodeName] }] };
  const disk = {
    csi: { driver: 'disks.example.com', volumeHandle: name },
    nodeAffinity: { required: { nodeSelectorTerms: [term] } },
  };
  return [
    {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name },
      spec: { accessModes, capacity: size, ...disk },
    },
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name },
      spec: { accessModes, resources: { requests: size } },
    },
  ];
}

export function budget(app, rule, name = app) {
  const spec = { selector: { matchLabels: { app } }, ...rule };
  return { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name }, spec };
}

export function eviction(name, more = {}) {
  return { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name }, ...more };
}

export function isReady({ status }) {
  return status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

export function service(app) {
  const spec = { selector: { app }, ports: [{ port: 443 }] };
  return { apiVersion: 'v1', kind: 'Service', metadata: { name: app }, spec };
}

/** By default it is asked about every new pod, fails closed, and is served by the Service of its name. */
export function webhook(name, { resources = ['pods'], ...more } = {}) {
  const hook = {
    name: `${name}.example.com`,
    clientConfig: { service: { namespace: 'default', name } },
    rules: [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources }],
    failurePolicy: 'Fail',
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
    ...more,
  };
  const apiVersion = 'admissionregistration.k8s.io/v1';
  return { apiVersion, kind: 'ValidatingWebhookConfiguration', metadata: { name }, webhooks: [hook] };
}
