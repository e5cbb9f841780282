import { stopVm } from '../../src/sandbox/compute/power.ts';
import { deployment } from '../sandbox/kubernetes/support/objects.ts';
import { codesOf, expectMastersHealthy } from '../support/expectations.ts';
import { kubeUpCluster, NEW, OLD, ownCluster } from '../support/harness.ts';
import { interruptAfter } from '../support/interruptions.ts';
import { CREATION, DELETION, MASTER } from '../support/views.ts';

const BOTH = { only: undefined };
const names = (resources) => resources.map(({ name }) => name).sort();
const etcdOf = (box) => JSON.parse(box.metadata(box.masters()[0])['kuberoll-boot']).controlPlane.etcdVersion;

test.each([
  ['kuberoll', 1, ownCluster],
  ['kuberoll', 3, ownCluster],
  ['kube-up', 1, (masters) => kubeUpCluster({ masters })],
  ['kube-up', 3, (masters) => kubeUpCluster({ masters })],
])('a cluster that %s made with %i masters keeps their identities', async (_, count, make) => {
  const box = await make(count);
  const before = box.masterIdentities();
  const leadersAtDeletion = [];
  box.before(
    DELETION,
    ({ url }) =>
      void leadersAtDeletion.push(box.etcdMember(url.pathname.split('/').pop()) === box.cluster.etcd.leader),
    count,
  );

  const result = await box.upgrade();

  expect(result.masters.replaced.toSorted()).toEqual(names(box.masters()));
  expectMastersHealthy(box, NEW);
  expect(box.masterIdentities()).toEqual(before);
  expect(Object.values(box.bootCounts())).toEqual(Array(count).fill(1));
  expect(leadersAtDeletion).toEqual(Array(count).fill(count === 1));
  expect(box.events.filter(({ subject }) => subject?.includes('/'))).toEqual([]);

  box.clearHistory();
  expect(await box.upgrade()).toMatchObject({ changed: false });
  expect(box.writes()).toEqual([]);
});

test('everything that a master could be made again from exists before it is deleted', async () => {
  const box = await kubeUpCluster();
  const [{ networkInterfaces, disks }] = box.masters();
  const secrets = box.metadata(box.masters()[0])['kube-master-certs'];
  disks[1].autoDelete = true;
  let seen;
  box.before(DELETION, async () => {
    seen = {
      templates: names(box.list('instanceTemplates')),
      addresses: box.list('addresses').map(({ address }) => address),
      snapshots: box.list('snapshots').map(({ status }) => status),
      autoDelete: disks[1].autoDelete,
      backups: await box.etcdBackups(),
      stopped: (await box.status()).stopped,
    };
  });

  await box.upgrade();

  expect(seen).toMatchObject({
    templates: expect.arrayContaining(['kubernetes-master-template-v1-34-3']),
    addresses: expect.arrayContaining([
      networkInterfaces[0].networkIP,
      networkInterfaces[0].accessConfigs[0].natIP,
    ]),
    snapshots: ['READY'],
    autoDelete: false,
    backups: [{ reason: 'upgrade', etcd: { sha256: expect.stringMatching(/^[\da-f]{64}$/) } }],
    stopped: expect.stringContaining('An upgrade of the masters is unfinished'),
  });
  expect(box.metadata(box.masters()[0])['kube-master-certs']).toBe(secrets);
  expect(JSON.stringify([box.events, await box.plan({ version: 'v1.35.0' })])).not.toContain(
    box.kubeEnv().KUBE_PROXY_TOKEN,
  );
});

test("a master keeps its settings, even those that kuberoll does not know, and its operator's cordon", async () => {
  const box = await kubeUpCluster();
  const settings = {
    description: 'Ask the data team first.',
    displayDevice: { enableDisplay: true },
    hostname: 'm.example.com',
  };
  Object.assign(box.masters()[0], settings, { labels: { team: 'data' } });
  const { machineType, serviceAccounts, scheduling, tags } = structuredClone(box.masters()[0]);
  const { sourceImage, sizeGb, type } = box.get('disks', MASTER);
  box.cluster.patch('nodes', MASTER, { spec: { unschedulable: true } });

  await box.upgrade();

  expect(box.masters()[0]).toMatchObject({
    ...settings,
    labels: { team: 'data' },
    machineType,
    serviceAccounts,
    scheduling,
    tags: { items: tags.items },
  });
  expect(box.get('disks', MASTER)).toMatchObject({ sourceImage, sizeGb, type });
  expect(box.nodeOf(MASTER).spec.unschedulable).toBe(true);
});

test('a boot disk that outlives its VM does not keep the next one from being made', async () => {
  const box = await kubeUpCluster();
  box.masters()[0].disks[0].autoDelete = false;
  await box.upgrade();
  expectMastersHealthy(box, NEW);
});

test('a cluster from 2016, whose etcd cannot be asked, is backed up by its disk, upgraded and rolled back', async () => {
  const box = await kubeUpCluster({ madeBy: 'kube-up-2016', version: 'v1.4.6' });
  const former = box.metadata(box.masters()[0]);

  const { plan } = await box.upgrade({ ...BOTH, version: 'v1.5.0' });
  expect(codesOf(plan, 'warning')).toContain('etcd-access');
  expect(plan.masters).toMatchObject({ backup: ['disks'], downtime: true, onFailure: 'put-back' });
  expectMastersHealthy(box, 'v1.5.0');

  await box.rollback();
  expectMastersHealthy(box, 'v1.4.6');
  expect(box.metadata(box.masters()[0])).toEqual(former);
});

test('plain `upgrade` takes masters then nodes under one question and one lock, and `rollback` the reverse', async () => {
  const box = await ownCluster();
  const questions = [];
  const order = () => box.boots.map(({ vm }) => (vm === MASTER ? 'master' : 'node'));

  await box.upgrade(BOTH, { confirm: async (question) => questions.push(question) > 0 });
  expect(questions).toEqual(['Cluster kubernetes in project demo: replace 1 master and 1 node?']);
  expect(
    box.writes('storage').filter(({ method, path }) => method === 'DELETE' && path.includes('lock.json')),
  ).toHaveLength(1);
  expect(order()).toEqual(['master', 'node']);
  expect(box.cluster.get('configmaps', 'kuberoll', 'kube-system').data.version).toBe(NEW);

  await expect(box.rollback({ only: 'masters' })).rejects.toThrow(
    /Masters at v1.33.4 would be older than kubernetes-minion/,
  );
  await box.rollback();
  expect(order()).toEqual(['master', 'node', 'node', 'master']);
  expectMastersHealthy(box, OLD);
  expect(await box.rollback()).toMatchObject({ changed: false });
});

test('`rollback` undoes only the last upgrade when masters and nodes went up one after the other', async () => {
  const box = await kubeUpCluster();
  await box.upgrade();
  await box.upgrade({ only: 'nodes' });

  expect(await box.rollback()).toMatchObject({
    masters: { replaced: [] },
    nodes: { replaced: [expect.any(String)] },
  });
  expect(await box.rollback()).toMatchObject({ changed: false });
  expectMastersHealthy(box, NEW);
  await box.rollback({ only: 'masters' });
  expectMastersHealthy(box, OLD);
});

test('with no master of ours, plain `upgrade` rolls the nodes and says so, and -M is refused', async () => {
  const box = await kubeUpCluster({ masterVersion: NEW });
  box.masters()[0].metadata.items = [];

  await expect(box.upgrade()).rejects.toMatchObject({ code: 'no-master' });
  const { plan, nodes } = await box.upgrade(BOTH);
  expect(codesOf(plan, 'notice')).toContain('no-master');
  expect(nodes.replaced).toHaveLength(1);
});

test('a new image, a new step or a renewal alone rolls a master, and only the former template is kept', async () => {
  const box = await ownCluster();
  const templates = () => names(box.list('instanceTemplates')).filter((name) => name.includes('master'));
  const templateOf = () => box.masters()[0].labels['kuberoll-template'];
  const same = { version: undefined };

  await box.upgrade({ ...same, renewCertificates: true });
  expect(templates()).toEqual(['kubernetes-master-template-v1-33-4']);

  box.publishImage('ubuntu-os-cloud', 'ubuntu-2404-lts-amd64', 'ubuntu-next');
  expect(await box.upgrade(same)).toMatchObject({ changed: false });
  await box.upgrade({ ...same, refreshImage: true });
  expect(box.get('disks', MASTER).sourceImage).toMatch(/ubuntu-next$/);
  const former = templateOf();

  box.configure({ steps: { after: '#!/bin/sh\necho hello\n' } });
  await box.upgrade(same);
  expect(box.metadata(box.masters()[0])['kuberoll-after']).toContain('hello');
  expect(templates()).toEqual([former, templateOf()].sort());
  expect(box.bootCounts()).toEqual({ [MASTER]: 3 });
});

test('pods on a master are evicted first, and a budget that can never allow it is found by the plan', async () => {
  const dns = deployment('dns', 1);
  Object.assign(dns.spec.template.spec, {
    nodeSelector: { 'kubernetes.io/hostname': MASTER },
    tolerations: [{ operator: 'Exists', effect: 'NoSchedule', key: 'node-role.kubernetes.io/control-plane' }],
  });
  const box = await ownCluster();
  const selector = dns.spec.selector;
  box.cluster.apply([
    dns,
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'dns' },
      spec: { selector, minAvailable: 1 },
    },
  ]);
  box.cluster.settle();
  expect(codesOf(await box.plan())).toEqual(['disruption-budget']);

  box.cluster.remove('poddisruptionbudgets', 'dns', 'default');
  await box.upgrade();
  expect(Object.keys(box.ledger().evictions)).toEqual([expect.stringContaining('default/dns')]);
  expect(box.nodeOf(MASTER).spec.unschedulable).toBeFalsy();
});

test('Ctrl-C after the deletion still makes the new VM', async () => {
  const box = await kubeUpCluster();
  await interruptAfter(box, DELETION, (runtime) => box.upgrade({}, runtime));
  expect(box.requests.filter(({ method, path }) => CREATION.test(`${method} ${path}`))).toHaveLength(1);
  await box.upgrade();
  expect(box.bootCounts()).toEqual({ [MASTER]: 1 });
});

test('a master that is down stops the plan, and goes first once that is waived', async () => {
  const box = await ownCluster(3);
  await stopVm(
    box.world.compute,
    [...box.world.compute.vms.values()].find(({ machine }) => machine.name === `${MASTER}-003`),
  );

  expect(codesOf(await box.plan())).toEqual(['health']);
  const { masters } = await box.upgrade({ waive: ['health'] });
  expect(masters.replaced[0]).toBe(`${MASTER}-003`);
  expectMastersHealthy(box, NEW);
});

describe('etcd', () => {
  test('stays at its minor version unless it is allowed to move, and then cannot be rolled back', async () => {
    const box = await ownCluster();
    const kept = await box.upgrade();
    expect(kept.plan.findings).toMatchObject([
      { severity: 'notice', message: 'etcd stays at 3.5.21-0, though v1.34.3 comes with 3.6.5-0.' },
    ]);
    expect(etcdOf(box)).toBe('3.5.21-0');

    const moved = await box.upgrade({ allowEtcdUpgrade: true });
    expect(moved.plan.masters).toMatchObject({
      etcd: { from: '3.5.21-0', to: '3.6.5-0' },
      onFailure: 'stop',
    });
    expect(box.etcdMember(MASTER).version).toBe('3.6.5');
    await expect(box.rollback()).rejects.toMatchObject({
      code: 'irreversible',
      remedy: expect.stringContaining(`kuberoll etcd restore ${moved.masters.backup} --rollback`),
    });
  });

  test('is pinned in kube-env, where the next release might bring another', async () => {
    const box = await kubeUpCluster();
    const { version } = box.etcdMember(MASTER);
    await box.upgrade();
    expect(box.kubeEnv()).toMatchObject({
      ETCD_VERSION: version,
      ETCD_IMAGE: expect.stringContaining(version),
    });
  });
});
