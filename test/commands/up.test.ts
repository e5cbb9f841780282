import { readBootRecord } from '../../src/boot/kubeadm/record.ts';
import { computeOf, REGION } from '../sandbox/client.ts';
import { refusals } from '../support/expectations.ts';
import { OLD, project } from '../support/harness.ts';
import { byName } from '../support/views.ts';

const nicOf = (box, vm) => box.get('instances', vm).networkInterfaces[0];
const recordOf = (box, vm) => readBootRecord(box.metadata(box.get('instances', vm)));

describe('one master', () => {
  let box, result;
  beforeAll(async () => {
    box = await project({}, { newAccountSeconds: 0.3 });
    result = await box.up();
  });

  test('is done with every Node Ready, though its service accounts were unknown at first', () => {
    expect(result).toMatchObject({
      status: 'done',
      version: OLD,
      masters: ['kubernetes-master'],
      notReady: [],
    });
    expect(
      box.cluster
        .list('nodes')
        .map(({ metadata }) => metadata.name)
        .sort(byName),
    ).toEqual(box.namesOf('instances'));
    expect(box.list('instances')).toHaveLength(3);
  });

  test("has the original's names", () => {
    expect(box.namesOf('instanceGroupManagers')).toEqual(['kubernetes-minion-group']);
    expect(box.namesOf('instanceTemplates')).toEqual([
      'kubernetes-master-template-v1-33-4',
      'kubernetes-minion-template-v1-33-4',
    ]);
    expect(box.namesOf('addresses')).toEqual(['kubernetes-master-internal-ip', 'kubernetes-master-ip']);
    expect(box.readKubeconfig()['current-context']).toBe('demo_kubernetes');
    expect(result.kubeconfig.server).toBe(`https://${box.get('addresses', 'kubernetes-master-ip').address}`);
  });

  test('keeps its address and its data when its VM goes', () => {
    expect(nicOf(box, 'kubernetes-master').networkIP).toBe(
      box.get('addresses', 'kubernetes-master-internal-ip').address,
    );
    expect(box.get('instances', 'kubernetes-master').disks[1]).toMatchObject({
      deviceName: 'master-pd',
      autoDelete: false,
    });
  });

  test('boots from an image, not from a family that can move', () => {
    for (const { properties } of box.list('instanceTemplates')) {
      expect(properties.disks[0].initializeParams.sourceImage).toMatch(
        /images\/ubuntu-2404-noble-amd64-v\d+$/,
      );
    }
  });

  test('a rerun writes nothing and asks nothing', async () => {
    const [writes, kubeconfig] = [box.writes().length, box.readKubeconfig()];
    expect(await box.up({}, { confirm: async () => false })).toMatchObject({ status: 'done', changes: [] });
    expect(box.writes().slice(writes)).toEqual([]);
    expect(box.readKubeconfig()).toEqual(kubeconfig);
  });

  test('a rerun never changes the version', async () => {
    expect(await refusals(box, () => box.up({ version: 'v1.34.3' }))).toEqual([
      expect.stringMatching(/^version: .* runs v1.33.4, not v1.34.3/),
    ]);
  });

  test('a rerun never changes the shape', async () => {
    const env = { KUBEROLL_MASTERS: '3', CLUSTER_IP_RANGE: '10.80.0.0/14' };
    expect(await refusals(box, () => box.up({}, { env }))).toEqual([
      expect.stringMatching(/^fixed: masters.count is 3, but the cluster has one master/),
      expect.stringMatching(/^fixed: network.podRange/),
    ]);
  });

  test('a rerun in another region does not make a second cluster of that name', async () => {
    const found = await refusals(box, () => box.up({}, { env: { KUBE_GCE_ZONE: 'europe-west1-b' } }));
    expect(found).toContainEqual(expect.stringMatching(/^zone: .* exists in us-central1/));
  });

  test('a rerun with other state does not give it a new CA', async () => {
    expect(await refusals(box, () => box.up({ state: 'gs://elsewhere' }))).toEqual([
      expect.stringMatching(/^state: .*gs:\/\/demo-kuberoll\/kubernetes/),
    ]);
  });

  test('a master whose VM was deleted comes back on its own data', async () => {
    await box.deleteVm('kubernetes-master');
    await box.up();
    expect(await box.serial('kubernetes-master')).toContain('ready: v1.33.4 rejoined');
  });

  test('a new pool joins at the version that the cluster runs, and a larger count grows a group', async () => {
    box.writeConfig({
      version: 'v1.34.3',
      nodePools: [
        { name: 'minion', count: 3 },
        { name: 'arm', count: 1, machineType: 't2a-standard-2' },
      ],
    });
    const { nodes } = await box.up();
    expect(nodes).toHaveLength(4);
    expect(recordOf(box, box.members('kubernetes-arm-group')[0].name)).toMatchObject({
      version: OLD,
      architecture: 'arm64',
    });
    expect(box.findings()).toContainEqual(expect.objectContaining({ code: 'version', severity: 'warning' }));
  });

  test('a smaller count takes no node away', async () => {
    box.writeConfig({ nodePools: [{ name: 'minion', count: 1 }] });
    expect((await box.up()).nodes).toHaveLength(3);
    expect(box.findings()).toContainEqual(
      expect.objectContaining({ remedy: expect.stringContaining('kuberoll apply') }),
    );
  });

  test('source ranges follow the spec, and stay when it falls silent', async () => {
    const sources = () => box.get('firewalls', 'kubernetes-master-https').sourceRanges;
    box.writeConfig({ network: { sshSourceRanges: [] } });
    await box.up();
    expect(box.get('firewalls', 'kubernetes-ssh')).toBeUndefined();
    box.writeConfig({ network: { apiSourceRanges: ['0.0.0.0/1', '128.0.0.0/1'] } });
    await box.up();
    box.writeConfig({});
    await box.up();
    expect(sources()).toEqual(['0.0.0.0/1', '128.0.0.0/1']);
  });

  test('with its CA lost it is refused, not made again', async () => {
    box.buckets.get('demo-kuberoll').objects.clear();
    expect(await refusals(box, () => box.up())).toEqual([
      expect.stringMatching(/^lost-secrets: .*pki\/ca.crt/),
    ]);
  });
});

describe('three masters across zones', () => {
  const zones = ['us-central1-a', 'us-central1-b', 'us-central1-c'];
  let box;
  beforeAll(async () => {
    box = await project({
      masters: { count: 3, zones },
      nodePools: [{ name: 'minion', count: 4, zones }],
    });
    await box.up();
  });

  test('are spread, with the nodes', () => {
    const zoneOf = ({ zone }) => zone.split('/').at(-1);
    expect(
      ['', '-002', '-003'].map((suffix) => zoneOf(box.get('instances', `kubernetes-master${suffix}`))),
    ).toEqual(zones);
    expect(zones.map((zone) => box.members(`${zone}/kubernetes-minion-group`).length)).toEqual([2, 1, 1]);
  });

  test('are reached through balancers, whose checkers the firewall lets in', async () => {
    expect(recordOf(box, 'kubernetes-master').endpoint).toBe(
      box.get('forwardingRules', 'kubernetes-master-internal').IPAddress,
    );
    expect(box.readKubeconfig().clusters[0].cluster.server).toBe(
      `https://${box.get('forwardingRules', 'kubernetes-master').IPAddress}`,
    );
    for (const { name, backends } of box.list('backendServices')) {
      for (const { group } of backends) {
        const { body } = await computeOf(box).call('POST', `${REGION}/backendServices/${name}/getHealth`, {
          group,
        });
        expect(body.healthStatus.map(({ healthState }) => healthState)).toEqual(['HEALTHY']);
      }
    }
  });

  test('one that is missing is made like the others, whatever the file says by now', async () => {
    const { networkIP } = nicOf(box, 'kubernetes-master-002');
    await box.deleteVm('kubernetes-master-002');
    box.writeConfig({ version: 'v1.34.3', masters: { machineType: 'e2-standard-4' } });
    const { changes } = await box.up();
    expect(changes.map(({ name }) => name)).toEqual(['kubernetes-master-002']);
    expect(nicOf(box, 'kubernetes-master-002').networkIP).toBe(networkIP);
    expect(box.metadata(box.get('instances', 'kubernetes-master-002'))).toEqual(
      box.metadata(box.get('instances', 'kubernetes-master')),
    );
    expect((await box.up()).changes).toEqual([]);
  });
});

test('a dry run, and a no, change nothing', async () => {
  const box = await project();
  expect((await box.up({ dryRun: true })).changes).toContainEqual(
    expect.objectContaining({ kind: 'VM', name: 'kubernetes-master' }),
  );
  await expect(box.up({}, { confirm: async () => false })).rejects.toMatchObject({ code: 'declined' });
  expect(box.writes()).toEqual([]);
});

test('what does not depend on another thing is made beside it', async () => {
  const box = await project();
  // Each is held until the other has been asked for, so one after the other would never end.
  const asked = [/POST .*\/disks\?/, /POST .*\/firewalls\?/, /POST .*\/serviceAccounts/].map(
    (match) => new Promise((resolve) => box.before(match, () => (resolve(), Promise.all(asked)))),
  );
  expect((await box.up()).status).toBe('done');
});

test("a large pool is split and named as the original's was", async () => {
  const box = await project({ nodePools: [{ name: 'minion', count: 7, maxPerGroup: 3 }] });
  await box.up();
  const sizes = Object.fromEntries(
    box.list('instanceGroupManagers').map(({ name, targetSize }) => [name, targetSize]),
  );
  expect(sizes).toEqual({
    'kubernetes-minion-group-1': 2,
    'kubernetes-minion-group-2': 2,
    'kubernetes-minion-group': 3,
  });
});

test('two long names that differ only at the end make two clusters, and leave nothing', async () => {
  const zone = 'australia-southeast1-c';
  const box = await project({ masters: { count: 3 }, nodePools: [{ name: 'minion', count: 1 }] }, { zone });
  const before = box.inventory();
  const envs = ['a', 'b'].map((end) => ({ env: { KUBE_GCE_INSTANCE_PREFIX: 'x'.repeat(49) + end } }));
  for (const env of envs) expect((await box.up({}, env)).status).toBe('done');
  for (const env of envs) await box.down({}, env);
  expect(box.inventory()).toEqual(before);
});

test('with its state in a folder, the VMs still get a bucket', async () => {
  const box = await project({ state: 'state' });
  const before = box.inventory();
  await box.up();
  expect(box.objectNames()).toContain('kubernetes/pki/ca.key');
  expect(box.objectNames()).not.toContain('kubernetes/cluster.json');
  await box.down();
  expect(box.inventory()).toEqual(before);
});

test('an address that was reserved beforehand is used, and outlives the cluster', async () => {
  const box = await project();
  await computeOf(box).change('POST', `${REGION}/addresses`, { name: 'kubernetes-master-ip' });
  const before = box.inventory();
  expect((await box.up()).kubeconfig.server).toContain(box.get('addresses', 'kubernetes-master-ip').address);
  await box.down();
  await box.down();
  expect(box.inventory()).toEqual(before);
});
