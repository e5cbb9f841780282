// What a real project has that an empty one does not: policies, a Shared VPC, outages, limits and odd groups.
import { MINUTE } from '../../src/core/duration.ts';
import { Compute } from '../../src/gce/compute.ts';
import { forbids } from '../../src/gce/constraints.ts';
import { replyError } from '../../src/gce/errors.ts';
import { Google } from '../../src/gce/google.ts';
import { SerialConsole } from '../../src/gce/serial.ts';
import { computeOf, GROUP, REGION } from '../sandbox/client.ts';
import { read } from '../support/docs.ts';
import { codesOf, expectRolled, refusals } from '../support/expectations.ts';
import { kubeUpCluster, nodeCluster, ownCluster, project } from '../support/harness.ts';
import { testRuntime } from '../support/runtime.ts';
import { MASTER } from '../support/views.ts';

const findingsOf = (box, code) => box.findings().filter((finding) => finding.code === code);

function useUpSnapshots(box, ago) {
  const times = Array.from({ length: 6 }, () => box.clock.now() - ago);
  box.world.compute.snapshotTimes.set(box.get('disks', `${MASTER}-pd`).id, times);
}

describe('organization policies', () => {
  test('one that came after the cluster refuses an upgrade before the master is deleted', async () => {
    const constraints = { requireShieldedVm: true, requireCmek: true, trustedImageProjects: ['hardened'] };
    const box = await kubeUpCluster({}, { constraints, externalAddresses: false });
    const refused = await refusals(box, box.upgrade);
    expect(
      refused.map((text) => /^policy: .* forbids new VMs (.*): kubernetes-master/.exec(text)?.[1]),
    ).toEqual([
      'with an external address',
      'without Secure Boot',
      'whose disks have no customer-managed key',
      'with an image from cos-cloud',
    ]);
  });

  test.each([
    [{}, false],
    [{ booleanPolicy: {} }, false],
    [{ listPolicy: { deniedValues: ['is:projects/p'] } }, true],
    [{ listPolicy: { allowedValues: ['is:projects/p'] } }, false],
    [{ listPolicy: { allowedValues: ['projects/other'] } }, true],
    [{ listPolicy: { allowedValues: ['under:folders/1'] } }, false],
  ])('whether %j forbids a value: %s', (policy, verdict) => {
    expect(forbids(policy, 'projects/p')).toBe(verdict);
  });
});

test.each([
  ['Constraint constraints/compute.requireShieldedVm violated for project p.', 'policy', 'secureBoot: true'],
  ["Request violates constraint 'constraints/gcp.resourceLocations'", 'policy', 'location'],
  ['Operation denied by constraints/custom.noSpot.', 'policy', 'org-policies describe custom.noSpot '],
  ['Cloud KMS error when using key k: Permission denied', 'disk-key', 'cryptoKeyEncrypterDecrypter'],
  [
    'Grant the caller a role with the serviceusage.services.use permission',
    'no-quota-project',
    'serviceUsageConsumer',
  ],
])('"%s" is a %s error, with its remedy', (message, code, remedy) => {
  const error = replyError({ what: 'act' }, 412, JSON.stringify({ error: { message } }));
  expect(error).toMatchObject({ code, remedy: expect.stringContaining(remedy) });
});

test('the manual names every role that a remedy does', () => {
  const sources = ['preflight/permissions', 'preflight/shared-network', 'gce/errors'].map((name) =>
    read(`src/${name}.ts`),
  );
  const manual = ['getting-started', 'machines'].map((page) => read(`docs/${page}.md`)).join('');
  const roles = sources.join('').match(/roles\/\w+\.\w+/g);
  expect(roles).toContain('roles/serviceusage.serviceUsageConsumer');
  expect(roles.filter((role) => !manual.includes(`\`${role}\``))).toEqual([]);
});

test('on a Shared VPC, `up` says whom the host must let in, and works once it has', async () => {
  const network = { project: 'host', name: 'shared', private: true, nat: true };
  const box = await project({ network }, { sharedVpc: { project: 'host', networkUser: false } });
  const before = box.inventory();
  const agent = '123456789012@cloudservices.gserviceaccount.com';
  const failure = await box.up().catch((error) => error);
  expect(findingsOf(box, 'shared-vpc')).toMatchObject([{ remedy: expect.stringContaining(agent) }]);
  expect(failure.remedy).toContain(`${agent}. Grant it roles/compute.networkUser`);

  box.world.compute.host.policy.bindings.push({
    role: 'roles/compute.networkUser',
    members: [`serviceAccount:${agent}`],
  });
  await box.settled();
  box.configure({
    nodePools: [
      { name: 'minion', count: 2 },
      { name: 'more', count: 1 },
    ],
  });
  box.clearHistory();
  expect((await box.up()).status).toBe('done');
  expect(findingsOf(box, 'shared-vpc')).toEqual([]);
  expect(box.list('routers')).toMatchObject([{ selfLink: expect.stringContaining('/projects/host/') }]);
  await box.down();
  expect(box.inventory()).toEqual(before);
});

test('a NAT is refused where the network has its five routers', async () => {
  const box = await project({ network: { private: true, nat: true } });
  const addRouter = (name) =>
    computeOf(box).change('POST', `${REGION}/routers`, { name, network: 'global/networks/default' });
  for (const name of ['a', 'b', 'c', 'd', 'e']) await addRouter(name);
  await expect(addRouter('f')).rejects.toThrow('at most 5 routers');
  expect(await refusals(box, box.up)).toEqual([expect.stringMatching(/^network: .* has 5 Cloud Routers/)]);
});

test('the console of a VM that is not running is asked for once', async () => {
  const box = await kubeUpCluster();
  await box.preempt(MASTER);
  const runtime = testRuntime({ env: box.env, clock: box.clock });
  const compute = new Compute(new Google(box.env), runtime);
  expect(await new SerialConsole(compute, box.get('instances', MASTER).selfLink).read()).toBe('');
  expect(box.requests.filter(({ path }) => path.includes('serialPort'))).toHaveLength(1);
});

describe('a cluster that `up` made', () => {
  let box;
  beforeAll(async () => void (box = await ownCluster()));
  beforeEach(() => box.clearHistory());
  afterEach(() => box.world.compute.settings.outages.clear());
  const outage = (zone) => box.world.compute.settings.outages.add(zone);

  test('is backed up while zones that it is not in are down, but is not deleted', async () => {
    outage('europe-west1-b');
    outage('us-central1-f');
    expect((await computeOf(box).call('GET', 'aggregated/instances')).status).toBe(503);
    expect(codesOf(await box.plan())).toEqual([]);
    await box.etcdSnapshot();
    expect(box.objectNames()).toContainEqual(expect.stringMatching(/\/etcd\/.*\.db$/));
    expect(findingsOf(box, 'partial-list')[0].message).toContain('does not answer for us-central1-f,');
    expect(await refusals(box, box.down)).toEqual([expect.stringMatching(/^unavailable: .* europe-west1-b/)]);
  });

  test('is not taken for gone while its own zone is down', async () => {
    outage('us-central1-b');
    expect(await refusals(box, () => box.etcdRestore({ backup: 'latest' }))).toEqual([
      expect.stringMatching(/^unavailable: .* does not answer for us-central1-b/),
    ]);
  });

  test('is restored at once when its disk has had its six snapshots', async () => {
    useUpSnapshots(box, 0);
    await box.etcdRestore({ backup: 'latest' });
    expect(box.bootCounts()).toMatchObject({ [MASTER]: 1 });
    expect(box.list('snapshots')).toEqual([]);
    expect(findingsOf(box, 'rate-limited')).toHaveLength(1);
  });
});

test('a backup that needs the disks waits until another snapshot is allowed', async () => {
  const box = await kubeUpCluster();
  useUpSnapshots(box, 58 * MINUTE);
  await box.etcdSnapshot();
  expect(box.list('snapshots')).toHaveLength(1);
  expect(box.events.map(({ message }) => message)).toContainEqual(
    expect.stringContaining('six snapshots an hour'),
  );
});

test('the masters of a kube-up cluster may be in any zone, so an outage in their region stops a change', async () => {
  const box = await kubeUpCluster({}, { outages: ['us-central1-f'] });
  expect(await refusals(box, box.upgrade)).toEqual([expect.stringMatching(/^unavailable: /)]);
  await box.status();
  expect(findingsOf(box, 'partial-list')).not.toEqual([]);
});

test('a standby pool and instance flexibility are refused, and a regional template stays regional', async () => {
  const box = await nodeCluster({ nodes: 1 });
  const api = computeOf(box);
  const instanceSelections = { any: { machineTypes: ['e2-standard-2'] } };
  await api.change('PATCH', GROUP, {
    targetStoppedSize: 1,
    targetSuspendedSize: 1,
    instanceFlexibilityPolicy: { instanceSelections },
  });
  await box.settled();
  expect((await api.members()).map(({ instanceStatus }) => instanceStatus).sort()).toEqual([
    'RUNNING',
    'SUSPENDED',
    'TERMINATED',
  ]);
  expect(await box.validate()).toMatchObject({ expected: 2, ready: 2 });
  box.writeConfig({ nodePools: [{ name: 'minion', machineType: 'e2-standard-4' }] });
  expect(await refusals(box, box.upgrade)).toEqual([
    expect.stringMatching(/^group-settings: .* picks its machine types from e2-standard-2/),
    expect.stringMatching(/^group-settings: .* standby pool of 2 VMs/),
  ]);

  const { properties } = box.get('instanceTemplates', 'kubernetes-minion-template');
  const { targetLink } = await api.change('POST', `${REGION}/instanceTemplates`, {
    name: 'regional',
    properties,
  });
  await api.change('PATCH', GROUP, {
    targetStoppedSize: 0,
    targetSuspendedSize: 0,
    instanceTemplate: targetLink,
  });
  await box.settled();
  for (const { metadata } of box.nodes())
    if (!box.get('instances', metadata.name)) box.cluster.remove('nodes', metadata.name);
  box.writeConfig({});
  box.clearHistory();
  box.cluster.ledger.reset();
  await box.upgrade();
  expectRolled(box, { size: 1 });
  expect(box.get('instanceGroupManagers', 'kubernetes-minion-group').instanceTemplate).toMatch(
    /regions\/us-central1\/instanceTemplates\/kubernetes-minion-template-v1-34-3$/,
  );
  await box.down();
  expect(box.list('instanceTemplates').map(({ name }) => name)).toEqual(['regional']);
});
