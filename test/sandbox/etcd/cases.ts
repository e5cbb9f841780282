import { createHash } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { eventually, httpsClient } from '../kubernetes/support/client.ts';

const said = ({ status, body }) => `${status} ${body.code} ${body.message}`;
const members = (via, verb, body = {}) => via.api.post(`/v3/cluster/member/${verb}`, body);
const statusOf = async (member) => (await member.api.post('/v3/maintenance/status', {})).body;
const transfer = (via, targetID) => via.api.post('/v3/maintenance/transfer-leadership', { targetID });
const listedBy = async (via) => (await members(via, 'list')).body.members;

async function expectWholeSnapshot({ api }) {
  const lines = (await text(await api.open('POST', '/v3/maintenance/snapshot', {}))).trim().split('\n');
  const bytes = Buffer.concat(lines.map((line) => Buffer.from(JSON.parse(line).result.blob, 'base64')));
  expect(bytes.length % 512).toBe(32);
  expect(bytes.subarray(-32)).toEqual(createHash('sha256').update(bytes.subarray(0, -32)).digest());
}

/**
 * The cases that the sandbox's etcd and a real one must both pass. They follow one cluster of three through its
 * life, in order, since a real one takes seconds to start.
 */
export function gatewayCases(start) {
  let etcd, a, b, c;
  beforeAll(async () => {
    etcd = await start();
    [a, b, c] = etcd.members;
    for (const member of etcd.members) member.id = (await statusOf(member)).header.member_id;
  });
  afterAll(() => etcd.close?.());

  test('a client without a certificate gets no answer', async () => {
    await expect(httpsClient(a.url, { ca: etcd.authority.cert }).get('/health')).rejects.toThrow(
      /certificate|socket hang up|ECONNRESET/,
    );
  });

  test('ids are decimal strings, which a number cannot hold', async () => {
    expect(await listedBy(b)).toContainEqual({
      ID: a.id,
      name: a.name,
      peerURLs: [a.peerUrl],
      clientURLs: [expect.stringContaining(a.address)],
    });
    expect(a.id).toMatch(/^\d{15,20}$/);
    const lossy = etcd.members.find(({ id }) => String(Number(id)) !== id);
    expect(said(await members(a, 'remove', { ID: Number(lossy.id) }))).toBe(
      '404 5 etcdserver: member not found',
    );
    expect((await members(a, 'remove', { ID: 'abc' })).body.code).toBe(3);
  });

  test('health is JSON sent as text, and status counts in strings', async () => {
    expect(await a.api.get('/health')).toMatchObject({ status: 200, body: '{"health":"true","reason":""}' });
    const count = expect.stringMatching(/^\d+$/);
    expect(await statusOf(a)).toEqual({
      header: { cluster_id: count, member_id: a.id, revision: count, raft_term: count },
      version: expect.stringMatching(/^3\.5\./),
      ...Object.fromEntries(
        ['dbSize', 'dbSizeInUse', 'leader', 'raftIndex', 'raftAppliedIndex', 'raftTerm'].map((key) => [
          key,
          count,
        ]),
      ),
    });
  });

  test('a snapshot ends with its own checksum', () => expectWholeSnapshot(b));

  test('only the leader hands over, and only to a member', async () => {
    const leaderId = (await statusOf(a)).leader;
    const leader = etcd.members.find(({ id }) => id === leaderId);
    const follower = etcd.members.find(({ id }) => id !== leaderId);
    expect(said(await transfer(follower, follower.id))).toBe('400 9 etcdserver: not leader');
    expect(said(await transfer(leader, '5'))).toBe('400 9 etcdserver: bad leader transferee');
    expect((await transfer(leader, follower.id)).status).toBe(200);
    await eventually(async () => expect((await transfer(follower, a.id)).status).toBe(200));
    await eventually(async () => expect((await statusOf(a)).leader).toBe(a.id));
  });

  test('there is one learner at most, without a name or a vote until it has started', async () => {
    const learnerAt = (address) => ({ peerURLs: [etcd.peerUrlAt(address)], isLearner: true });
    const { member } = (await members(a, 'add', learnerAt('127.0.0.14'))).body;
    expect(member).toEqual({ ID: expect.any(String), ...learnerAt('127.0.0.14') });
    expect(said(await members(a, 'add', learnerAt('127.0.0.15')))).toBe(
      '400 9 etcdserver: too many learner members in cluster',
    );
    expect(said(await members(a, 'promote', { ID: member.ID }))).toMatch(/^400 9 .* in sync with leader$/);
    expect(said(await members(a, 'promote', { ID: b.id }))).toBe(
      '400 9 etcdserver: can only promote a learner member',
    );
    expect((await members(a, 'remove', { ID: member.ID })).body.members).toHaveLength(3);
    expect(said(await members(a, 'remove', { ID: member.ID }))).toBe('404 5 etcdserver: member not found');
  });

  test('while a member is down, none is added and no healthy one removed', async () => {
    await c.stop();
    await eventually(async () =>
      expect(said(await members(a, 'add', { peerURLs: [a.peerUrl] }))).toBe(
        '503 14 etcdserver: unhealthy cluster',
      ),
    );
    expect(said(await members(a, 'remove', { ID: b.id }))).toBe('503 14 etcdserver: unhealthy cluster');
    expect((await a.api.get('/health')).status).toBe(200);
  });

  test('without a quorum, list, status and snapshot still answer, but nothing can change', async () => {
    await b.stop();
    await eventually(async () => expect((await statusOf(a)).leader).toBeUndefined());
    expect((await statusOf(a)).errors).toEqual(['etcdserver: no leader']);
    expect(await listedBy(a)).toHaveLength(3);
    await expectWholeSnapshot(a);
    expect((await a.api.get('/health')).status).toBe(503);
    expect(said(await members(a, 'list', { linearizable: true }))).toMatch(/^503 14 /);
  });

  test('a member that returns with its disk keeps its id, and the dead one can then be removed', async () => {
    await b.start();
    await eventually(async () => expect((await b.api.get('/health')).status).toBe(200));
    expect((await statusOf(b)).header.member_id).toBe(b.id);
    await eventually(async () => expect((await members(a, 'remove', { ID: c.id })).status).toBe(200));
    expect(await listedBy(a)).toHaveLength(2);
  });

  test('a removed member exits, and the last cannot be removed', async () => {
    await eventually(async () => expect((await members(a, 'remove', { ID: b.id })).status).toBe(200));
    await eventually(() => expect(b.api.get('/health')).rejects.toThrow(/./));
    await eventually(async () => expect((await a.api.get('/health')).status).toBe(200));
    expect(said(await members(a, 'remove', { ID: a.id }))).toBe(
      '500 2 etcdserver: re-configuration failed due to not enough started members',
    );
  });
}
