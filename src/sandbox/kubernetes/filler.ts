import { ZONE_LABELS } from './controllers/placement.ts';
import { createPod } from './controllers/templates.ts';
import { ensureNamespace } from './manifests.ts';
import { timestamp, withConditions } from './model/facts.ts';
import { hashOf } from './model/names.ts';
import type { World } from './world.ts';

const REPLICAS = 50;
const APPS_PER_NAMESPACE = 10;
const SETTINGS = ['LOG_LEVEL', 'LISTEN_ADDRESS', 'DATABASE_URL', 'CACHE_URL', 'QUEUE_URL', 'TRACE_ENDPOINT'];
const POD_CONDITIONS = [
  'PodReadyToStartContainers',
  'Initialized',
  'Ready',
  'ContainersReady',
  'PodScheduled',
];

function containerOf(name: string) {
  const probe = {
    httpGet: { path: '/healthz', port: 8080, scheme: 'HTTP' },
    periodSeconds: 10,
    failureThreshold: 3,
  };
  return {
    name,
    image: `registry.example.com/shop/${name}:1.24.0`,
    env: SETTINGS.map((key) => ({
      name: key,
      valueFrom: { configMapKeyRef: { name: `${name}-settings`, key } },
    })),
    ports: [{ name: 'http', containerPort: 8080, protocol: 'TCP' }],
    resources: { requests: { cpu: '20m', memory: '32Mi' }, limits: { memory: '256Mi' } },
    livenessProbe: probe,
    readinessProbe: probe,
    volumeMounts: [{ name: 'settings', mountPath: '/etc/settings', readOnly: true }],
    terminationMessagePath: '/dev/termination-log',
    imagePullPolicy: 'IfNotPresent',
  };
}

/** The shape of `fieldsV1`, which makes up a good part of a real pod. */
function fieldsOf(value: unknown): object {
  const entries = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  return Object.fromEntries(entries.map(([field, inner]) => [`f:${field}`, fieldsOf(inner)]));
}

function runningStatus(now: number, containers: { name: string; image: string }[]) {
  return {
    phase: 'Running',
    qosClass: 'Burstable',
    startTime: timestamp(now),
    conditions: withConditions(now, [], ...POD_CONDITIONS.map((type) => ({ type, status: 'True' }))),
    containerStatuses: containers.map(({ name, image }) => ({
      name,
      image,
      imageID: `${image}@sha256:${hashOf(image, 64)}`,
      containerID: `containerd://${hashOf(name, 64)}`,
      ready: true,
      restartCount: 0,
      state: { running: { startedAt: timestamp(now) } },
    })),
  };
}

/** One app in twenty keeps its replicas on separate nodes by anti-affinity, and another spreads them. */
function rulesOf(number: number, labelSelector: object): object | undefined {
  const [byNode, byZone] = ['kubernetes.io/hostname', ZONE_LABELS[0]].map((topologyKey) => ({
    labelSelector,
    topologyKey,
  }));
  if (number % 20 === 0)
    return { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [byNode] } } };
  const spread = [byNode, byZone].map((term) => ({
    ...term,
    maxSkew: 1,
    whenUnsatisfiable: 'DoNotSchedule',
  }));
  return number % 20 === 10 ? { topologySpreadConstraints: spread } : undefined;
}

function addApp({ store, kubelets }: World, number: number, nodeNames: string[]): void {
  const name = `app-${number}`;
  const namespace = `team-${Math.floor(number / APPS_PER_NAMESPACE)}`;
  const metadata = { name, namespace, generation: 1 };
  const labels = { app: name };
  const containers = [name, 'proxy'].map(containerOf);
  const selector = { matchLabels: labels };
  const volumes = [{ name: 'settings', configMap: { name: `${name}-settings` } }];
  // Only a large cluster has a node for each replica, and more to move to.
  const spec = { containers, volumes, ...(kubelets.size > 2 * REPLICAS && rulesOf(number, selector)) };
  const status = runningStatus(store.now(), containers);
  const managedFields = [
    { manager: 'kube-controller-manager', operation: 'Update', fieldsV1: fieldsOf({ spec }) },
    { manager: 'kubelet', operation: 'Update', subresource: 'status', fieldsV1: fieldsOf({ status }) },
  ];
  ensureNamespace(store, namespace);
  store.budgets.create({
    metadata,
    spec: { selector, minAvailable: Math.floor(nodeNames.length * 0.8) },
    status: {},
  });
  const set = store.replicaSets.create({
    metadata,
    spec: { replicas: nodeNames.length, selector, template: { metadata: { labels }, spec } },
  });
  for (const nodeName of nodeNames) {
    const pod = createPod(store, 'ReplicaSet', set, { metadata: { managedFields }, spec: { nodeName } });
    store.pods.put({ ...pod, status });
  }
}

/** Fills every worker with running pods of a realistic size, in ReplicaSets that each have a budget. */
export function addFillerPods(world: World, perNode: number): void {
  const workers = [...world.kubelets].filter(([, { isMaster }]) => !isMaster).map(([name]) => name);
  const places = Array.from({ length: perNode }, () => workers).flat();
  for (let start = 0; start < places.length; start += REPLICAS)
    addApp(world, start / REPLICAS, places.slice(start, start + REPLICAS));
}
