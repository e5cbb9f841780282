import { GATEWAY } from './vpc.ts';
import { REGISTRY } from './registry.ts';

export const APP_IMAGE = `${GATEWAY}:${REGISTRY.port}/app:1`;

const labels = { app: 'web' };
const metadata = { name: 'web', namespace: 'default' };

const container = {
  name: 'web',
  image: APP_IMAGE,
  command: ['sh', '-c', 'echo $NODE >/tmp/index.html; trap exit TERM; httpd -f -p 8080 -h /tmp & wait'],
  env: [{ name: 'NODE', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } }],
  readinessProbe: { httpGet: { path: '/', port: 8080 }, periodSeconds: 1, timeoutSeconds: 5 },
  // As any app must that is to lose no request: it serves on until every kube-proxy has let go of it.
  lifecycle: { preStop: { sleep: { seconds: 5 } } },
};

const spread = {
  maxSkew: 1,
  topologyKey: 'kubernetes.io/hostname',
  whenUnsatisfiable: 'ScheduleAnyway',
  labelSelector: { matchLabels: labels },
};

/** Two pods that answer with their node's name, behind the Service `web`, of which one may be down. */
export const APP = {
  apiVersion: 'v1',
  kind: 'List',
  items: [
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: {
        replicas: 2,
        selector: { matchLabels: labels },
        template: {
          metadata: { labels },
          spec: { containers: [container], topologySpreadConstraints: [spread] },
        },
      },
    },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] },
    },
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata,
      spec: { minAvailable: 1, selector: { matchLabels: labels } },
    },
  ],
};
