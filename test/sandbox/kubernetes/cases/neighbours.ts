import { eventually } from '../support/client.ts';
import { deployment, pod } from '../support/objects.ts';

const HOST = 'kubernetes.io/hostname';
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const CORDON = { spec: { unschedulable: true } };

const term = (app, more) => ({ labelSelector: { matchLabels: { app } }, topologyKey: HOST, ...more });
const rule = (kind, ...terms) => ({ affinity: { [kind]: { [REQUIRED]: terms } } });
const on = (name) => ({ nodeSelector: { [HOST]: name } });

function withPort(name, port) {
  const object = pod(name, { spec: on('node-1') });
  object.spec.containers[0].ports = [{ containerPort: 80, hostPort: 80, ...port }];
  return object;
}

/** The rules between pods. */
export function neighbourCases(bench) {
  /** Waits until each of the app's pods has a node or is found to have none, and these are the numbers of those nodes. */
  const expectOn = (app, numbers) =>
    eventually(async () => {
      const places = (await bench.pods(app)).map(
        ({ spec, status }) =>
          spec.nodeName?.at(-1) ??
          (status.conditions?.some(({ reason }) => reason === 'Unschedulable') ? '-' : '?'),
      );
      expect(places.sort((a, b) => a.localeCompare(b)).join('')).toBe(numbers);
    });
  async function place(object, numbers) {
    await bench.create(object);
    await expectOn(object.metadata.name, numbers);
  }

  test("a pod's anti-affinity keeps later pods away", async () => {
    await place(pod('db', { spec: { ...on('node-1'), ...rule('podAntiAffinity', term('web')) } }), '1');
    await place(pod('web', { spec: on('node-1') }), '-');
  });

  test('anti-affinity looks only in the namespaces that it names', async () => {
    await place(pod('db', { spec: on('node-1') }), '1');
    const shunning = (scope) => ({
      spec: { ...on('node-1'), ...rule('podAntiAffinity', term('db', scope)) },
    });
    await place(pod('a', shunning({ namespaces: ['kube-system'] })), '1');
    await place(pod('b', shunning({ namespaces: ['kube-system'], namespaceSelector: {} })), '-');
  });

  test('affinity waits for the pod that it needs', async () => {
    await place(pod('web', { spec: rule('podAffinity', term('db')) }), '-');
    await place(pod('db', { spec: on('node-2') }), '2');
    await expectOn('web', '2');
  });

  test('affinity needs one pod that matches all its terms', async () => {
    for (const name of ['a', 'b']) await place(pod(name, { spec: on('node-1') }), '1');
    await place(pod('web', { spec: rule('podAffinity', term('a'), term('b')) }), '-');
  });

  test('of replicas that need each other, the first goes anywhere', async () => {
    await bench.create(deployment('web', 3, { spec: rule('podAffinity', term('web')) }));
    expect(new Set((await bench.ready('web', 3)).map(({ spec }) => spec.nodeName)).size).toBe(1);
  });

  const either = {
    nodeSelectorTerms: [{ matchExpressions: [{ key: HOST, operator: 'NotIn', values: ['node-3'] }] }],
  };
  const ELSEWHERE = { affinity: { nodeAffinity: { [REQUIRED]: either } } };

  test.each([
    ['counts a cordoned node', {}, {}, '--12'],
    ['does not, if it honours taints', { nodeTaintsPolicy: 'Honor' }, {}, '1122'],
    ['nor one that the pod does not select', {}, ELSEWHERE, '1122'],
    ['unless it ignores that', { nodeAffinityPolicy: 'Ignore' }, ELSEWHERE, '--12'],
    ['takes missing domains to be empty', { minDomains: 3 }, ELSEWHERE, '--12'],
    ['rules out nodes that lack its key', { topologyKey: 'rack' }, {}, '----'],
  ])('topology spread %s', async (_, more, spec, numbers) => {
    await bench.patchNode('node-3', CORDON);
    await eventually(async () => expect((await bench.node('node-3')).spec.taints).toHaveLength(1));
    const topologySpreadConstraints = [
      term('web', { maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', ...more }),
    ];
    await place(deployment('web', 4, { spec: { ...spec, topologySpreadConstraints } }), numbers);
  });

  test('a host port is taken for its protocol and its address', async () => {
    await place(withPort('a', { hostIP: '10.0.0.1' }), '1');
    await place(withPort('b', { hostIP: '10.0.0.2' }), '1');
    await place(withPort('c', { protocol: 'UDP' }), '1');
    await place(withPort('d', {}), '-');
  });
}
