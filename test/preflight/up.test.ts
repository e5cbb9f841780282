import { randomBytes } from 'node:crypto';
import { computeOf, REGION } from '../sandbox/client.ts';
import { refusals } from '../support/expectations.ts';
import { operator, project } from '../support/harness.ts';

const starting = (...starts) => starts.map((start) => expect.stringMatching(new RegExp(`^${start}`)));

describe('before any request', () => {
  let box;
  beforeAll(async () => (box = await project()));
  afterEach(() => expect(box.requests).toEqual([]));
  const refused = (config, extras) => refusals(box, () => operator(box, config, extras).up());

  test("the masters' payload does not fit, though the nodes' does", async () => {
    const files = { 'big.txt': randomBytes(30_000).toString('base64') };
    const found = await refused({ masters: { metadata: { extra: { file: 'big.txt' } } } }, { files });
    expect(found).toEqual([expect.stringMatching(/extra \(big\.txt\).*40,00\d bytes/)]);
  });

  test('all that is wrong with the file is told at once', async () => {
    const found = await refused({
      name: 'x'.repeat(55),
      masters: { count: 2, zones: ['europe-west1-b'] },
      nodePools: [{ name: 'master', metadata: { gone: { file: 'gone.sh' } } }],
    });
    expect(found.map((line) => line.split(':')[0])).toEqual([
      'masters',
      'zone',
      'name',
      'name',
      'name',
      'unreadable-file',
    ]);
  });

  test.each([
    [{ network: { podRange: '10.64.0.1/14' } }, 'starts at its first address'],
    [{ network: { serviceRange: '10.0.0.0/8' } }, 'from a /12 to a /28'],
    [{ network: { apiSourceRanges: [] } }, 'must not be empty'],
    [{ network: { privat: true } }, 'private'],
    [{ masters: { serviceAccount: 'me' } }, 'email address'],
    [{ version: 'v1.30.1' }, '1.31 or later'],
  ])('%j', async (config, words) => {
    const error = await operator(box, config)
      .up()
      .catch((failure) => failure);
    expect(JSON.stringify([error.message, error.findings])).toContain(words);
  });

  test('another provider', async () => {
    expect(await refused({}, { env: { KUBERNETES_PROVIDER: 'aws' } })).toEqual(starting('provider'));
  });
});

test('all that is wrong with the project is told at once', async () => {
  const config = {
    masters: { machineType: 'n1-standard-1' },
    nodePools: [
      { name: 'minion', count: 10, image: 'debian-cloud/no-such-image' },
      { name: 'odd', count: 1, machineType: 'z9-huge-1', image: 'debian-cloud/family/debian-12-arm64' },
    ],
    network: { podRange: '10.128.0.0/14', serviceRange: '10.40.0.0/24', nodeRange: '10.40.0.0/22' },
  };
  const box = await project(config, {
    quotas: { CPUS: 8 },

    missing: ['^pause:'],
  });
  await computeOf(box).change('POST', 'global/firewalls', {
    name: 'kubernetes-master-https',
    allowed: [{ IPProtocol: 'tcp' }],
  });
  box.deny('compute.firewalls.create');
  expect(await refusals(box, () => box.up())).toEqual(
    starting(
      'artifacts: .*/pause:3.10 is missing',
      'name-taken: .*firewall rule kubernetes-master-https',
      'range: network.podRange 10.128.0.0/14 overlaps',
      'range: network.serviceRange 10.40.0.0/24 overlaps network.nodeRange',
      'image: .*no-such-image',
      'image: .*ARM64',
      'machine-type: kubeadm needs 2 CPUs',
      'machine-type: .*z9-huge-1',
      'quota: This needs 21 more of the CPUS quota, which has 8 left',
      'permissions: .*compute.firewalls.create',
    ),
  );
});

test('a cluster that the original made is not built over', async () => {
  const box = await project({}, { cluster: { madeBy: 'kube-up-2026' } });
  expect(await refusals(box, () => box.up())).toEqual(starting('name-taken: .*VM kubernetes-master'));
});

test.each(['compute', 'iam', 'storage'])(
  'a new project with the %s API off gets the command that fixes it',
  async (api) => {
    const box = await project({}, { disabledApis: [`${api}.googleapis.com`] });
    await expect(box.up()).rejects.toMatchObject({
      remedy: expect.stringContaining(`gcloud services enable ${api}.googleapis.com`),
    });
  },
);

test('a pod range too small for the nodes', async () => {
  const box = await project({ network: { podRange: '10.64.0.0/23' } });
  expect(await refusals(box, () => box.up())).toEqual(
    starting('range: .*addresses for 2 VMs, and the cluster has 3'),
  );
});

test('a kubeconfig that cannot be merged into is found first', async () => {
  const box = await project({}, {}, { files: { broken: 'clusters: [\n' }, env: { KUBECONFIG: 'broken' } });
  expect(await refusals(box, () => box.up())).toEqual(starting('bad-kubeconfig'));
});

test('a subnet that is not there, or has no range for pods', async () => {
  const box = await project({ network: { subnet: 'mine' } });
  expect(await refusals(box, () => box.up())).toEqual(starting('no-subnet'));
  const subnet = { name: 'mine', network: 'global/networks/default', ipCidrRange: '10.1.0.0/24' };
  await computeOf(box).change('POST', `${REGION}/subnetworks`, subnet);
  expect(await refusals(box, () => box.up())).toEqual(starting('no-pod-range'));
});

test('a check that is waived is shown, and does not stop the run', async () => {
  const box = await project({}, { quotas: { CPUS: 2 } });
  expect((await box.up({ waive: ['quota'], dryRun: true })).status).toBe('planned');
  expect(box.findings()).toEqual([expect.objectContaining({ code: 'quota', severity: 'notice' })]);
});
