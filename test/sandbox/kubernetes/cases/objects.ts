import { CONFIG_MAPS, PODS } from '../support/bench.ts';
import { eventually, httpsClient } from '../support/client.ts';
import { budget, pod } from '../support/objects.ts';

const NODE = '/api/v1/nodes/node-1';
const settings = (name, labels = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, labels: { set: 'test', ...labels } },
});
const namesIn = ({ items }) => items.map(({ metadata }) => metadata.name);
const outcome = ({ status, body }) => `${status} ${body.reason}`;

export function objectCases(bench) {
  test('a stranger may ask for health and version, and nothing else', async () => {
    const tls = { ca: bench.authority.cert };
    const [stranger, impostor] = [{}, { authorization: 'Bearer wrong' }].map((headers) =>
      httpsClient(bench.server, tls, headers),
    );
    const replies = await Promise.all(
      ['/healthz', '/readyz', '/version', '/apis', PODS].map((path) => stranger.get(path)),
    );
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 200, 403, 403]);
    expect(replies[2].body.gitVersion).toBe(bench.version);
    expect(outcome(await impostor.get(PODS))).toBe('401 Unauthorized');
  });

  test('discovery names the eviction version', async () => {
    const { resources } = await bench.api.read('/api/v1');
    expect(resources.find(({ name }) => name === 'pods/eviction')).toMatchObject({
      kind: 'Eviction',
      group: 'policy',
      version: 'v1',
    });
    expect((await bench.api.read('/apis/policy')).versions).toEqual([
      { groupVersion: 'policy/v1', version: 'v1' },
    ]);
  });

  test('pages are sorted, and all come from the moment of the first', async () => {
    await bench.create(settings('c'), settings('a'), settings('b'));
    const path = `${CONFIG_MAPS}?labelSelector=set=test&limit=2`;
    const first = await bench.api.read(path);
    await bench.create(settings('d'));
    const second = await bench.api.read(`${path}&continue=${first.metadata.continue}`);
    expect([namesIn(first), namesIn(second)]).toEqual([['a', 'b'], ['c']]);
    expect(second.metadata).toEqual({ resourceVersion: first.metadata.resourceVersion });
    expect(first.items[0].kind).toBeUndefined();
  });

  test.each([
    ['labelSelector', 'set,tier in (web, db)', ['a', 'b']],
    ['labelSelector', 'set,tier!=web', ['b', 'c']],
    ['labelSelector', 'set,!tier', ['c']],
    ['fieldSelector', 'metadata.name=b', ['b']],
  ])('%s %s', async (kind, selector, names) => {
    await bench.create(settings('a', { tier: 'web' }), settings('b', { tier: 'db' }), settings('c'));
    expect(namesIn(await bench.api.read(`${CONFIG_MAPS}?${kind}=${encodeURIComponent(selector)}`))).toEqual(
      names,
    );
  });

  test('a watch goes on from a list, and sees an object leave its selection', async () => {
    const path = `${CONFIG_MAPS}?labelSelector=set=test`;
    const { metadata } = await bench.api.read(path);
    await bench.create(settings('a'));
    const events = await bench.api.watch(`${path}&watch=true&resourceVersion=${metadata.resourceVersion}`);
    await bench.api.patch(`${CONFIG_MAPS}/a`, { data: { size: '1' } });
    await bench.api.patch(`${CONFIG_MAPS}/a`, { metadata: { labels: { set: 'other' } } });
    await eventually(() => expect(events.map(({ type }) => type)).toEqual(['ADDED', 'MODIFIED', 'DELETED']));
    expect(events[1].object).toMatchObject({ kind: 'ConfigMap', data: { size: '1' } });
  });

  test('a write on a stale version is a conflict, and one that changes nothing keeps the version', async () => {
    const path = `${CONFIG_MAPS}/a`;
    const { body: stale } = await bench.api.post(CONFIG_MAPS, settings('a'));
    const { body: fresh } = await bench.api.patch(path, { data: { size: '1' } });
    const { resourceVersion } = stale.metadata;
    expect((await bench.api.patch(path, { data: { size: '1' } })).body.metadata).toEqual(fresh.metadata);
    expect(outcome(await bench.api.put(path, stale))).toBe('409 Conflict');
    expect(outcome(await bench.api.patch(path, { metadata: { resourceVersion } }))).toBe('409 Conflict');
    expect(outcome(await bench.api.delete(path, { preconditions: { resourceVersion } }))).toBe(
      '409 Conflict',
    );
    expect(outcome(await bench.api.delete(path, { preconditions: { uid: 'other' } }))).toBe('409 Conflict');
    expect(outcome(await bench.api.post(CONFIG_MAPS, settings('a')))).toBe('409 AlreadyExists');
  });

  test('a strategic merge replaces all taints', async () => {
    const taint = (key) => ({ spec: { taints: [{ key, effect: 'NoSchedule' }] } });
    await bench.api.patch(NODE, taint('first'), 'strategic-merge');
    expect((await bench.api.patch(NODE, taint('second'), 'strategic-merge')).body.spec.taints).toEqual(
      taint('second').spec.taints,
    );
  });

  test('a cordon gains its taint, and loses both taint and field when it is lifted', async () => {
    await bench.patchNode('node-1', { spec: { unschedulable: true } });
    await eventually(async () =>
      expect((await bench.node('node-1')).spec.taints).toMatchObject([
        { key: 'node.kubernetes.io/unschedulable' },
      ]),
    );
    await bench.patchNode('node-1', { spec: { unschedulable: false } });
    await eventually(async () =>
      expect(Object.keys((await bench.node('node-1')).spec)).toEqual(['providerID']),
    );
  });

  test.each([
    [200, [{ op: 'add', path: '/metadata/annotations/a~1b', value: 'c' }]],
    [200, [{ op: 'test', path: '/spec/taints', value: null }]],
    [200, [{ op: 'replace', path: '/spec/unschedulable', value: true }]],
    [422, [{ op: 'test', path: '/metadata/name', value: 'other' }]],
    [422, [{ op: 'remove', path: '/spec/taints' }]],
    [422, [{ op: 'add', path: '/spec/taints/-', value: { key: 'a', effect: 'NoSchedule' } }]],
    [400, { spec: { unschedulable: true } }],
  ])('a JSON patch answers %i to %j', async (status, operations) => {
    expect((await bench.api.patch(NODE, operations, 'json')).status).toBe(status);
  });

  const twice = { key: 'a', effect: 'NoSchedule' };
  test.each([
    ['422 Invalid', 'patch', NODE, { spec: { taints: [twice, twice] } }],
    ['422 Invalid', 'patch', NODE, { metadata: { labels: { version: 'v1.5.0+abc' } } }],
    ['422 Invalid', 'patch', NODE, { metadata: { annotations: { 'a/b/c': 'd' } } }],
    ['422 Invalid', 'patch', NODE, { metadata: { annotations: { flag: true } } }],
    ['422 Invalid', 'patch', NODE, { metadata: { uid: 'other' } }],
    ['404 NotFound', 'patch', '/api/v1/nodes/absent', {}],
    ['404 NotFound', 'post', '/api/v1/namespaces/absent/configmaps', settings('a')],
    ['400 BadRequest', 'post', CONFIG_MAPS, pod('a')],
    [
      '422 Invalid',
      'post',
      '/apis/policy/v1/namespaces/default/poddisruptionbudgets',
      budget('a', { minAvailable: 1, maxUnavailable: 1 }),
    ],
    ['400 BadRequest', 'get', `${PODS}?fieldSelector=spec.priority=1`, undefined],
  ])('%s: %s %s %j', async (expected, method, path, body) => {
    expect(outcome(await bench.api[method](path, body))).toBe(expected);
  });
}
