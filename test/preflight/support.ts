// Enough of a cluster for the checks that need only an Impact and a few facts, with no sandbox.
import { groupBy } from '../../src/core/collections.ts';
import { combine } from '../../src/preflight/impact.ts';
import { podReader } from '../../src/workloads/placement.ts';
import { pod } from '../sandbox/kubernetes/support/objects.ts';

export const [HOST, ZONE] = ['kubernetes.io/hostname', 'topology.kubernetes.io/zone'];
const READY = [{ type: 'Ready', status: 'True' }];
const read = podReader();

/** It has two CPUs. */
export function node(name, { version = 'v1.33.4', labels, ...spec } = {}) {
  const allocatable = { cpu: '2', memory: '8Gi', pods: '110' };
  const status = { conditions: READY, allocatable, nodeInfo: { kubeletVersion: version } };
  return { metadata: { name, labels: { [HOST]: name, [ZONE]: 'us-central1-b', ...labels } }, spec, status };
}

/** Its controller is named after its app. */
export function podOn(
  nodeName,
  name,
  { owner = 'ReplicaSet', app = 'web', status, spec, ports, ...options } = {},
) {
  const object = pod(name, { app, spec: { nodeName, ...spec }, ...options });
  object.spec.containers[0].ports = ports;
  object.metadata.ownerReferences = owner ? [{ kind: owner, name: app, controller: true }] : [];
  return read({ ...object, status: { phase: 'Running', conditions: READY, ...status } });
}

/** `objects` is what the API has at each path. */
export function clusterOf({ nodes = [], pods = [], pdbs = [], upgrade = {}, objects = {} }) {
  const podsOn = groupBy(pods, (one) => one.node);
  const namespaceLabels = () => ({});
  return {
    spec: { name: 'kubernetes', upgrade: { waive: [], doNotEvict: 'warn', ...upgrade } },
    kube: { find: async (path) => objects[path], list: async (path) => objects[path] ?? [] },
    kubernetes: async () => ({ nodes: { all: () => nodes } }),
    workloads: async () => ({
      pods,
      podsOn,
      pdbs,
      volumes: new Map(),
      emptySelectsAll: true,
      namespaceLabels,
    }),
    machineType: async (_, name) => ({ guestCpus: Number(name.split('-').pop()), memoryMb: 8192 }),
  };
}

/** The Impact of rolling one group of these nodes. `kubeEnv` makes them kube-up's, rather than a script's of their own. */
export function rollOf(
  nodes,
  {
    maxSurge = 1,
    maxUnavailable = 0,
    cpus = 2,
    kubeEnv,
    newKubeEnv = kubeEnv,
    kind = 'upgrade',
    resumed,
    ...settings
  } = {},
) {
  const members = nodes.map(({ metadata: { name } }) => ({ name, path: name }));
  const itemsOf = (text) =>
    text === undefined
      ? []
      : [{ key: 'kube-env', value: `SERVER_BINARY_TAR_URL: 'https://127.0.0.1/server.tar.gz'\n${text}` }];
  const templateOf = (size, text) => ({
    properties: { machineType: `e2-standard-${size}`, metadata: { items: itemsOf(text) } },
  });
  const selfLink = 'projects/demo/zones/us-central1-b/instanceGroupManagers/group';
  const group = { members, template: templateOf(2, kubeEnv), manager: { selfLink, zone: 'us-central1-b' } };
  const target = { path: 'new', body: templateOf(cpus, newKubeEnv) };
  const groups = [{ group, target, outdated: members, record: {}, resumed }];
  const surge = maxSurge > 0 ? { cpus: cpus - 2, memoryMb: 0, isInSameZone: true } : undefined;
  return {
    drains: nodes.map((one) => ({ node: one, role: 'node', surge, settings })),
    maxUnavailable,
    nodes: {
      kind,
      groups,
      stages: [{ groups, limits: { maxSurge, maxUnavailable }, settings }],
      downElsewhere: [],
      kubernetes: { nodes: { of: (path) => nodes.find(({ metadata }) => metadata.name === path) } },
    },
  };
}

/** `expected` holds a pattern for each finding, as `severity: message`. */
export async function expectFindings(check, impact, cluster, expected) {
  const findings = await check(combine(impact), cluster);
  expect(findings.map(({ severity, message }) => `${severity}: ${message}`)).toEqual(
    expected.map((pattern) => expect.stringMatching(pattern)),
  );
}
