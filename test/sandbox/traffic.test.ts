import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { startSandbox } from '../support/sandbox.ts';
import { computeOf, templateOf } from './client.ts';

async function withInserts(scenario = {}) {
  const box = await startSandbox(scenario);
  const insert = (name) =>
    computeOf(box)
      .call('POST', 'global/instanceTemplates', templateOf(name))
      .then(
        ({ status }) => status,
        () => 'dropped',
      );
  const inserts = async (...names) => {
    const statuses = [];
    for (const name of names) statuses.push(await insert(name));
    return statuses;
  };
  return { box, inserts, made: () => box.list('instanceTemplates').map(({ name }) => name) };
}

test('a fault answers in place of the API, as often as it is told', async () => {
  const { box, inserts, made } = await withInserts({
    faults: [{ match: 'POST .*/instanceTemplates', status: 503, skip: 1, times: 2 }],
  });
  expect(await inserts('a', 'b', 'c', 'd')).toEqual([200, 503, 503, 200]);
  expect([made(), box.writes('compute').length]).toEqual([['a', 'd'], 4]);
});

test('a lost reply leaves its change made', async () => {
  const { inserts, made } = await withInserts({ faults: [{ match: '^POST', lost: true, times: 1 }] });
  expect([await inserts('a', 'a'), made()]).toEqual([['dropped', 409], ['a']]);
});

test('random faults follow from their seed', async () => {
  const run = async (seed) =>
    (await withInserts({ faults: [{ match: '', rate: 0.5, seed }] })).inserts(...'abcdefghijkl'.split(''));
  const first = await run(7);
  expect(new Set(first)).toEqual(new Set([200, 503]));
  expect(await run(7)).toEqual(first);
  expect(await run(8)).not.toEqual(first);
});

test.each([
  ['before', ['a', 'd']],
  ['after', ['a', 'b', 'd']],
])(
  'a client cut off %s its second write is not heard until service is restored',
  async (moment, expected) => {
    const { box, inserts, made } = await withInserts();
    const cut = box.cutOff(moment, 2);
    expect(await inserts('a', 'b', 'c')).toEqual([200, 'dropped', 'dropped']);
    await cut;
    box.restore();
    await inserts('d');
    expect(made()).toEqual(expected);
  },
);

test('hooks run on either side of a request, and one that throws fails the sandbox', async () => {
  const { box, inserts, made } = await withInserts();
  const seen = [];
  box.before('^POST', () => seen.push(made()));
  box.after('^POST', () => seen.push(made()));
  box.after('^POST', () => Promise.reject(new Error('a mistake in the test')));
  await inserts('a', 'b');
  expect(seen).toEqual([[], ['a']]);
  await expect(box.close()).rejects.toThrow('a mistake in the test');
});

test("the proxy reaches a master's port while a firewall rule allows it, and nothing else", async () => {
  const box = await startSandbox({ cluster: { madeBy: 'kube-up-2026', nodes: 1 } });
  const tunnel = async (path) => {
    const [response, socket] = await once(
      httpRequest(box.urls.proxy, { method: 'CONNECT', path }).end(),
      'connect',
    );
    socket.destroy();
    return response.statusCode;
  };
  const { address } = box.get('addresses', 'kubernetes-master-ip');
  expect(await tunnel(`${address}:443`)).toBe(200);
  expect([await tunnel(`${address}:22`), await tunnel(new URL(box.urls.compute).host)]).toEqual([502, 502]);
  await computeOf(box).change('DELETE', 'global/firewalls/kubernetes-master-https');
  expect(await tunnel(`${address}:443`)).toBe(502);
});
