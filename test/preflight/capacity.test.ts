// Rolls of nodes with two CPUs. test/real/plan.test.ts holds the same check to the real scheduler.
import { checkCapacity } from '../../src/preflight/capacity.ts';
import { budget } from '../sandbox/kubernetes/support/objects.ts';
import { clusterOf, expectFindings, HOST, node, podOn, rollOf, ZONE } from './support.ts';

const IN_PLACE = { maxSurge: 0, maxUnavailable: 1 };
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const DELAYED = /^warning: Evicted pods may be Pending until a new node is Ready/;
const STRANDED = /^error: After the drain of \w+, a pod of ReplicaSet default\/web would stay Pending/;

const term = (app, topologyKey = HOST, more) => ({
  labelSelector: { matchLabels: { app } },
  topologyKey,
  ...more,
});
const apart = (...args) => ({ affinity: { podAntiAffinity: { [REQUIRED]: [term(...args)] } } });
const beside = (...args) => ({ affinity: { podAffinity: { [REQUIRED]: [term(...args)] } } });
const spread = (key, more) => ({
  topologySpreadConstraints: [term('web', key, { maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', ...more })],
});
/** One pod on each node that a letter of `places` names. */
const replicas = (places, options = {}) =>
  places.split('').map((name, at) => podOn(name, `${options.app ?? 'web'}-${at}`, options));
const pdb = (rule) => ({ ...budget('web', rule), metadata: { name: 'web', namespace: 'default' } });

function expectOfRoll({ nodes = ['a', 'b', 'c'].map((name) => node(name)), roll, ...rest }, expected) {
  return expectFindings(checkCapacity, rollOf(nodes, roll), clusterOf({ nodes, ...rest }), expected);
}

describe('headroom', () => {
  const NO_NODE = /^error: 1 pod would have no node to go to when evicted: default\/on-a/;
  const taints = [{ key: 'gpu', effect: 'NoSchedule' }];

  test.each([
    ['another node has just enough', {}, []],
    ['it lacks a thousandth', { cpu: '1001m' }, [NO_NODE]],
    ['it is tainted', { other: { taints } }, [NO_NODE]],
    ['that is tolerated', { other: { taints }, spec: { tolerations: [{ operator: 'Exists' }] } }, []],
    ['it is cordoned', { other: { unschedulable: true } }, [NO_NODE]],
    ['it lacks a label', { spec: { nodeSelector: { disk: 'ssd' } } }, [NO_NODE]],
    ['a surge VM takes the pod', { cpu: '2', roll: {} }, []],
    ['the surge VM is too small', { cpu: '2', roll: { cpus: 1 } }, [NO_NODE]],
    ['the pod can preempt another', { cpu: '2', spec: { priority: 1 } }, []],
    ['it may not', { cpu: '2', spec: { priority: 1, preemptionPolicy: 'Never' } }, [NO_NODE]],
    ['a rollback is only warned', { cpu: '2', roll: { ...IN_PLACE, kind: 'rollback' } }, [/^warning/]],
    ['so is a resumed run', { cpu: '2', roll: { ...IN_PLACE, resumed: true } }, [/^warning/]],
  ])('%s', (_, { cpu = '1', spec, other, roll = IN_PLACE }, expected) => {
    const nodes = [node('a'), node('b', other)];
    const pods = [
      podOn('a', 'on-a', { requests: { cpu }, spec }),
      podOn('b', 'on-b', { app: 'other', requests: { cpu: '1' } }),
    ];
    return expectFindings(
      checkCapacity,
      rollOf(nodes.slice(0, 1), roll),
      clusterOf({ nodes, pods }),
      expected,
    );
  });

  test('placeholders of negative priority are spare capacity', () => {
    const requests = { cpu: '1' };
    const pods = [
      ...replicas('abc', { requests }),
      ...replicas('abc', { app: 'spare', requests, spec: { priority: -1 } }),
    ];
    return expectOfRoll({ pods, roll: IN_PLACE }, []);
  });

  test("one workload's delay does not refuse another that can preempt", () => {
    const requests = { cpu: '900m' };
    const pods = [
      ...replicas('abc', { requests }),
      ...replicas('abc', { app: 'spare', requests, spec: { priority: -1 } }),
      ...replicas('abc', { app: 'apart', spec: apart('apart') }),
    ];
    return expectOfRoll({ pods, roll: IN_PLACE }, [DELAYED]);
  });

  test.each([
    ['a scheduling gate', { schedulingGates: [{ name: 'kueue.x-k8s.io/admission' }] }],
    ['another scheduler', { schedulerName: 'volcano' }],
    ['an unbound claim', { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'lost' } }] }],
  ])('pods that are Pending behind %s take none', (_, spec) => {
    const requests = { cpu: '2' };
    const backlog = [1, 2, 3].map((at) =>
      podOn(undefined, `job-${at}`, { app: 'job', requests, spec, status: { phase: 'Pending' } }),
    );
    return expectOfRoll({ pods: [...replicas('abc', { requests }), ...backlog] }, []);
  });

  test.each([['node.cilium.io/agent-not-ready=true:NoExecute'], ['example.com/hardening=true:NoSchedule']])(
    'the taint %s, which the old Nodes have lost, does not stay on new ones',
    (taint) =>
      expectOfRoll(
        { pods: replicas('abc', { requests: { cpu: '2' } }), roll: { kubeEnv: `NODE_TAINTS: '${taint}'` } },
        [],
      ),
  );

  test("a master's pod can wait", () => {
    const cluster = clusterOf({ nodes: [node('a')], pods: replicas('a') });
    return expectFindings(checkCapacity, { drains: [{ node: node('a'), role: 'master' }] }, cluster, []);
  });

  test.each([
    [1, []],
    [2, [/^error: With 2 nodes out at once, the others lack the cpu/, DELAYED]],
  ])('three half-full nodes, with %i out at once', (maxUnavailable, expected) =>
    expectOfRoll(
      { pods: replicas('abc', { requests: { cpu: '1' } }), roll: { maxSurge: 0, maxUnavailable } },
      expected,
    ),
  );

  test('smaller machines run out of capacity only late in the roll', () =>
    expectOfRoll(
      { pods: replicas('aabbcc', { requests: { cpu: '600m' } }), roll: { ...IN_PLACE, cpus: 1 } },
      [/^error: After the drain of b, .* by its requests/],
    ));
});

describe('rules between pods', () => {
  const PORT = { ports: [{ hostPort: 80 }] };

  test.each([
    ['anti-affinity, with a surge', { spec: apart('web') }, {}, []],
    [
      'anti-affinity, in place',
      { spec: apart('web') },
      IN_PLACE,
      [/Pending until .*2 nodes by its pod anti-affinity/],
    ],
    [
      'anti-affinity to another namespace',
      { spec: apart('web', HOST, { namespaces: ['other'] }) },
      IN_PLACE,
      [],
    ],
    ['a host port, with a surge', PORT, {}, []],
    ['a host port, in place', PORT, IN_PLACE, [/Pending until .*2 nodes by its host port/]],
    [
      'spread, in which the drained node counts',
      { spec: spread(HOST) },
      IN_PLACE,
      [/by its topology spread/],
    ],
    ['spread that honours its cordon', { spec: spread(HOST, { nodeTaintsPolicy: 'Honor' }) }, IN_PLACE, []],
    ['spread with a wider skew', { spec: spread(HOST, { maxSkew: 2 }) }, IN_PLACE, []],
    [
      'spread that is only a wish',
      { spec: spread(HOST, { whenUnsatisfiable: 'ScheduleAnyway' }) },
      IN_PLACE,
      [],
    ],
  ])('a replica on each node, with %s', (_, options, roll, expected) =>
    expectOfRoll({ pods: replicas('abc', options), pdbs: [pdb({ maxUnavailable: 1 })], roll }, expected),
  );

  test.each([
    ['rolling', [DELAYED]],
    ['blue-green', [STRANDED]],
  ])('%s, where the cordoned Nodes keep a second replica off each new one', (strategy, expected) =>
    expectOfRoll({ pods: replicas('aabbcc', { spec: spread(HOST) }), roll: { strategy } }, expected),
  );

  test("other pods' anti-affinity keeps a pod away, too", () =>
    expectOfRoll(
      { pods: [...replicas('a'), ...replicas('bc', { app: 'db', spec: apart('web') })], roll: IN_PLACE },
      [/Pending until .*default\/web \(ruled out: 2 nodes by other pods' anti-affinity/],
    ));

  test('pods that were Pending before the roll may take the new node from an evicted one', () => {
    const waiting = ['x', 'y', 'z'].map((name) =>
      podOn(undefined, name, { app: 'batch', ...PORT, status: { phase: 'Pending', conditions: [] } }),
    );
    return expectOfRoll({ pods: [...replicas('abc', PORT), ...waiting], roll: IN_PLACE }, [STRANDED]);
  });

  test('a pod is stranded if the one that it needs moves to a node with no room for both', () => {
    const pods = [
      ...replicas('a', { app: 'db', requests: { cpu: '900m' } }),
      ...replicas('a', { spec: beside('db'), requests: { cpu: '900m' } }),
      ...replicas('bc', { app: 'agent', owner: 'DaemonSet', requests: { cpu: '1' } }),
    ];
    return expectOfRoll({ pods, roll: IN_PLACE }, [
      /^error: After the drain of a, .*web .* by its pod affinity/,
    ]);
  });

  test('a pod that needs its own kind can start again from none', () =>
    expectOfRoll({ pods: replicas('a', { spec: beside('web') }) }, []));

  test('too few zones for minDomains leave no room for a second replica', () =>
    expectOfRoll({ pods: replicas('ab', { spec: spread(ZONE, { minDomains: 2 }) }) }, [STRANDED]));
});

describe('a PodDisruptionBudget that waits for a pod with no node', () => {
  const cluster = {
    pods: replicas('aabbcc', { spec: spread(HOST) }),
    pdbs: [pdb({ maxUnavailable: 1 })],
    roll: IN_PLACE,
  };
  const BLOCKED = 'PodDisruptionBudget default/web would block the drain of ';

  test.each([
    [{}, `^error: ${BLOCKED}`],
    [{ onBlocked: 'defer' }, `^warning: ${BLOCKED}`],
    [{ waive: ['capacity=default/web'] }, `^notice: ${BLOCKED}`],
    [{ waive: ['capacity=default/other'] }, `^error: ${BLOCKED}`],
  ])('with %j', (upgrade, expected) =>
    expectOfRoll({ ...cluster, upgrade, roll: { ...IN_PLACE, ...upgrade } }, [expected]),
  );

  test('only warns where the cluster autoscaler may add one', () => {
    const pods = [...cluster.pods, podOn('master', 'cluster-autoscaler-master', { app: 'ca' })];
    return expectOfRoll({ ...cluster, pods }, [`^warning: ${BLOCKED}`]);
  });

  test('or for one that nothing makes again', () =>
    expectOfRoll({ pods: replicas('ab', { owner: null }), pdbs: [pdb({ minAvailable: 1 })] }, [
      /^error: .* drain of b: the pods that it let go before are not made again/,
    ]));
});

describe('a label that pods select, on every old Node', () => {
  const nodes = ['a', 'b'].map((name) => node(name, { labels: { disk: 'ssd' } }));
  const pods = replicas('ab', { spec: { nodeSelector: { disk: 'ssd' } }, requests: { cpu: '1500m' } });
  const setBy = (manager) => ({
    '/api/v1/nodes/a': {
      metadata: {
        managedFields: [{ manager, fieldsV1: { 'f:metadata': { 'f:labels': { 'f:disk': {} } } } }],
      },
    },
  });

  test.each([
    ['kube-env names it', "NODE_LABELS: 'disk=ssd'", undefined, []],
    ["the kubelet's flags name it", "KUBELET_ARGS: '--v=2 --node-labels=a=b,disk=ssd'", undefined, []],
    ['kube-env does not name it', "NODE_LABELS: 'a=b'", undefined, [STRANDED]],
    ['an agent set it', '', 'nfd-master', [/^warning: .* needs disk, which nfd-master set/]],
    ['an unknown script may have set it', undefined, undefined, []],
    ["that script's kubelet set it", undefined, 'kubelet', []],
    ['a person set it', undefined, 'kubectl-label', [STRANDED]],
  ])('%s', (_, kubeEnv, manager, expected) =>
    expectOfRoll({ nodes, pods, roll: { kubeEnv }, objects: manager && setBy(manager) }, expected),
  );

  test('new Nodes get a taint too', () => {
    const kubeEnv = "NODE_LABELS: 'disk=ssd'";
    const roll = { kubeEnv, newKubeEnv: `${kubeEnv}\nNODE_TAINTS: 'a=b:NoSchedule'` };
    return expectOfRoll({ nodes, pods, roll }, [/^error: .*by a taint/]);
  });

  test('with the health gate waived, a stranded pod only warns', () =>
    expectOfRoll({ nodes, pods, roll: { kubeEnv: '' }, upgrade: { waive: ['workload-health'] } }, [
      /^warning: After/,
    ]));

  test('a Node that is taken over keeps it, for as long as nothing deletes that Node', () =>
    expectOfRoll(
      {
        nodes,
        pods: replicas('a', { spec: { nodeSelector: { disk: 'ssd' } } }),
        roll: { ...IN_PLACE, kubeEnv: '' },
      },
      [/^warning: New Nodes do not register with .* needs disk\./],
    ));
});

test('a cluster too large to score every node is walked as well', () => {
  const nodes = Array.from({ length: 110 }, (_, at) => node(`n${at}`));
  const pods = nodes.map(({ metadata: { name } }) => podOn(name, `web-${name}`, { spec: apart('web') }));
  return expectOfRoll({ nodes, pods, roll: { maxSurge: 5 } }, []);
});

describe('a node that is removed', () => {
  const nodes = ['a', 'b'].map((name) => node(name));
  const drains = [{ node: nodes[0], role: 'node', isPermanent: true }];

  test('may leave a replica Pending by its anti-affinity, which only warns', () =>
    expectFindings(
      checkCapacity,
      { drains },
      clusterOf({ nodes, pods: replicas('ab', { spec: apart('web') }) }),
      [/^warning: After the drain of a/],
    ));

  test.each([
    ['by itself', {}, /^error: 1 pod would have no node.* might never end/],
    ['after a roll', { nodes: rollOf(nodes.slice(1)).nodes }, /^error: 1 pod would have no node/],
  ])('%s, from a full cluster', (_, impact, expected) =>
    expectFindings(
      checkCapacity,
      { ...impact, drains },
      clusterOf({ nodes, pods: replicas('ab', { requests: { cpu: '2' } }) }),
      [expected],
    ),
  );
});
