import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { createAuthority, issue } from '../../src/sandbox/kubernetes/pki.ts';
import { computeOf, instanceOf, ZONE } from '../sandbox/client.ts';
import { eventually } from '../sandbox/kubernetes/support/client.ts';
import { kuberoll } from '../support/cli.ts';
import { harness, kubeUpCluster } from '../support/harness.ts';
import { fastClock } from '../support/runtime.ts';
import { MASTER } from '../support/views.ts';
import { startEtcd } from './support/etcd.ts';

// Three real etcd members with mutual TLS, on VMs that only the sandbox's Compute knows. The cases run in order.

const HOSTS = {
  'etcd-1': '127.0.0.1',
  'etcd-2': '127.0.0.11',
  'etcd-3': '127.0.0.12',
  stranger: '127.0.0.111',
};

let etcd;
let box;
let settings;

const listed = async (through = 2) =>
  (await etcd.members[through].api.post('/v3/cluster/member/list', {})).body.members;
const names = async (through) => (await listed(through)).map(({ name }) => name).sort();
const vms = () => box.list('instances').map(({ name }) => name);
const remove = (vm, runtime = {}) => box.remove({ vm }, runtime);
const allWell = () => eventually(async () => expect((await box.etcdMembers()).ok).toBe(true));

async function expectKept(vm, failure, runtime) {
  const before = await names();
  await expect(remove(vm, runtime)).rejects.toMatchObject(failure);
  expect(vms()).toContain(vm);
  expect(await names()).toEqual(before);
}

/** Stands before a real member and falsifies one answer, for what a sound etcd never does. */
async function behindLiar(path, lie, work) {
  const servers = etcd.members.map(({ api }) =>
    createServer(async (request, response) => {
      const body = await text(request);
      if (request.url === path) return void response.end(JSON.stringify(lie));
      const reply = await api.open(request.method, request.url, body ? JSON.parse(body) : undefined);
      reply.pipe(response.writeHead(reply.statusCode));
    }).listen(0, '127.0.0.1'),
  );
  await Promise.all(servers.map((server) => once(server, 'listening')));
  box.configure({
    etcd: { ...settings, endpoints: servers.map((server) => `http://127.0.0.1:${server.address().port}`) },
  });
  await work().finally(() => servers.forEach((server) => server.close().closeAllConnections()));
}

beforeAll(async () => {
  [etcd, box] = await Promise.all([startEtcd(), harness()]);
  Object.assign(box.env, { no_proxy: Object.values(HOSTS).join() });
  for (const [name, address] of Object.entries(HOSTS)) {
    await computeOf(box).change('POST', `${ZONE}/instances`, instanceOf(name));
    box.get('instances', name).networkInterfaces[0].networkIP = address;
  }
  const files = Object.entries(etcd.files).map(([key, file]) => [key, { file }]);
  settings = { endpoints: etcd.members.map(({ url }) => url), ...Object.fromEntries(files) };
}, 300_000);

beforeEach(() => box.configure({ etcd: settings }));
afterAll(() => etcd?.close());

test('with endpoints, the etcd for Events of kube-up masters that forward no ports is left out', async () => {
  const kubeUp = await kubeUpCluster({ masters: 3, masterDebugging: false });
  Object.assign(kubeUp.env, { no_proxy: box.env.no_proxy });
  kubeUp.configure({ etcd: settings });
  const mirror = kubeUp.cluster.get('pods', `etcd-server-${MASTER}`, 'kube-system');
  const { namespace, annotations, ownerReferences } = mirror.metadata;
  const metadata = { name: `etcd-server-events-${MASTER}`, namespace, annotations, ownerReferences };
  kubeUp.cluster.apply([{ kind: 'Pod', metadata, spec: mirror.spec }]);

  const { findings } = await kubeUp.plan();

  expect(findings.map(({ code }) => code)).not.toContain('etcd-access');
});

test('`etcd members` finds every member from one endpoint, with the ids that etcd has', async () => {
  box.configure({ etcd: { ...settings, endpoints: settings.endpoints.slice(0, 1) } });
  const { status, stdout } = await kuberoll(['etcd', 'members', '--json'], { env: box.env, cwd: box.cwd });
  const ids = (await listed()).map(({ ID }) => BigInt(ID).toString(16));
  expect(
    JSON.parse(stdout)
      .members.map(({ id }) => id)
      .sort(),
  ).toEqual(ids.sort());
  expect(status).toBe(0);
});

test("`etcd snapshot` stores a snapshot that ends in etcd's own checksum", async () => {
  const { backup } = await box.etcdSnapshot();
  expect(backup.etcd).toMatchObject({ version: expect.stringMatching(/^3\.5\./) });
  expect(backup.etcd.bytes % 512).toBe(32);
});

test('no match: 127.0.0.111 is neither 127.0.0.11 nor 127.0.0.1', () =>
  expectKept('stranger', { code: 'no-member' }));

test('several matches', async () => {
  const { api } = etcd.members[0];
  const { body } = await api.post('/v3/cluster/member/add', {
    peerURLs: ['https://127.0.0.11:1'],
    isLearner: true,
  });
  await expectKept('etcd-2', { code: 'several-members' });
  await api.post('/v3/cluster/member/remove', { ID: body.member.ID });
});

test('an empty list', () =>
  behindLiar('/v3/cluster/member/list', {}, () => expectKept('etcd-2', { code: 'etcd-empty' })));

test('an etcd that refuses our certificate, or whose own we cannot verify', async () => {
  const other = await createAuthority('other');
  box.configure({ etcd: { ...settings, ...(await issue(other, { commonName: 'client' })) } });
  await expectKept('etcd-2', { code: 'etcd-unreachable' });
  box.configure({ etcd: { ...settings, ca: other.cert } });
  await expectKept('etcd-2', { code: 'etcd-unreachable', message: expect.stringContaining('TLS') });
});

test('a removal that is accepted while the id stays listed', async () => {
  const failure = { code: 'member-kept', message: expect.stringContaining('still listed') };
  await behindLiar('/v3/cluster/member/remove', {}, () =>
    expectKept('etcd-2', failure, { clock: fastClock(20) }),
  );
  box.configure({ etcd: settings });
  expect(await box.abort()).toMatchObject({ status: 'done' });
});

test('the quorum that would remain: a healthy member may not go while another is down', async () => {
  await etcd.members[0].stop();
  await eventually(async () => expect((await box.etcdMembers()).hasQuorum).toBe(true));
  await expectKept('etcd-2', {
    code: 'refused',
    message: expect.stringContaining('1 healthy member where a quorum takes 2'),
  });
});

test('no quorum, though etcd still lists its members; and then no etcd at all', async () => {
  await etcd.members[1].stop();
  await expectKept('etcd-1', { code: 'refused', message: expect.stringContaining('0 healthy members') });
  await etcd.members[2].stop();
  await expect(remove('etcd-1')).rejects.toMatchObject({ code: 'etcd-unreachable' });
  expect(vms()).toContain('etcd-1');
  for (const member of etcd.members) member.start();
  await allWell();
});

test('127.0.0.1 leaves alone, though it leads, and a run killed between member and VM is finished by the next', async () => {
  const { ID: targetID } = (await listed()).find(({ name }) => name === 'etcd-1');
  for (const { api } of etcd.members) await api.post('/v3/maintenance/transfer-leadership', { targetID });
  const hasLeft = async () => !(await names()).includes('etcd-1');
  box.before(/^DELETE \S+\/instances\//, () => void box.cutOff('before', 1));
  const death = new AbortController();
  box.before(/^DELETE \S+\/instances\//, () => death.abort());

  await expect(remove('etcd-1', { signal: death.signal })).rejects.toMatchObject({ name: 'AbortError' });
  box.restore();
  await box.unlock({ force: true });
  expect([await hasLeft(), vms().includes('etcd-1')]).toEqual([true, true]);
  expect(box.events.map(({ message }) => message)).toContainEqual(
    expect.stringContaining("handing etcd's leadership"),
  );

  await remove('etcd-1');
  expect(await names()).toEqual(['etcd-2', 'etcd-3']);
  expect(vms()).toEqual(['etcd-2', 'etcd-3', 'stranger']);
});

test('the last member stays', async () => {
  await remove('etcd-2');
  await expectKept('etcd-3', { code: 'refused', message: expect.stringContaining('the only voting member') });
});
