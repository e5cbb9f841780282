import { codesOf, expectMastersHealthy, expectRolled, refusals } from '../support/expectations.ts';
import { kubeUpCluster, NEW, nodeCluster, OLD, project } from '../support/harness.ts';
import { MASTER } from '../support/views.ts';

const KEY = 'projects/keys/locations/us-central1/keyRings/ring/cryptoKeys/disks';
const T4 = [{ type: 'nvidia-tesla-t4', count: 1 }];

const diskOf = (box, { source }) => box.get('disks', source.split('/').pop());
const diskTypesOf = (box, name) =>
  box.get('instances', name).disks.map((disk) => diskOf(box, disk).type.split('/').pop());

test('`up` makes the machines that the file describes, and an upgrade keeps them so', async () => {
  const secure = { secureBoot: true, diskKmsKey: KEY };
  const resourceManagerTags = { 'tagKeys/1': 'tagValues/2' };
  const properties = { minCpuPlatform: 'Intel Skylake', resourceManagerTags };
  const disks = [{ initializeParams: { provisionedIops: 4000 } }];
  const box = await project(
    {
      masters: { machineType: 'n4-standard-2', ...secure, properties: { disks, resourceManagerTags } },
      nodePools: [
        {
          name: 'gpu',
          count: 1,
          machineType: 'n1-standard-8',
          accelerators: T4,
          spot: true,
          ...secure,
          properties,
        },
        { name: 'l4', count: 1, machineType: 'g2-standard-4', ...secure },
      ],
    },
    { constraints: { requireShieldedVm: true, requireCmek: true } },
  );
  const tagged = [];
  box.before(
    /^POST \S+\/instanceTemplates/,
    ({ body }) => void tagged.push(body.includes('tagValues/2')),
    Infinity,
  );
  function expectAsDescribed() {
    const [gpu, l4] = ['gpu', 'l4'].map((pool) =>
      box.get('instances', box.vmNames(`kubernetes-${pool}-group`)[0]),
    );
    expect(gpu).toMatchObject({
      guestAccelerators: [{ acceleratorType: expect.stringMatching(/tesla-t4$/), acceleratorCount: 1 }],
      scheduling: { provisioningModel: 'SPOT' },
      minCpuPlatform: 'Intel Skylake',
    });
    expect(l4.guestAccelerators).toMatchObject([{ acceleratorType: expect.stringMatching(/nvidia-l4$/) }]);
    expect(diskTypesOf(box, MASTER)).toEqual(['hyperdisk-balanced', 'hyperdisk-balanced']);
    expect(diskOf(box, box.get('instances', MASTER).disks[0]).provisionedIops).toBe('4000');
    expect(tagged.splice(0).filter(Boolean)).toHaveLength(2);
  }

  await box.up();
  expectAsDescribed();
  expect(box.findings().map(({ message }) => message)).toContainEqual(
    expect.stringContaining('2 more of the CPUS_PER_VM_FAMILY quota, which was not checked'),
  );
  box.clearHistory();
  await box.upgrade();
  expect(box.boots).toEqual([]);
  await box.upgrade({ version: NEW });
  expect(box.nodeVersions()).toEqual([NEW, NEW]);
  expectAsDescribed();
});

test('`up` refuses at once all that Compute Engine would refuse later', async () => {
  const box = await project(
    {
      masters: { machineType: 'c3-standard-4', diskType: 'pd-standard' },
      nodePools: [
        { name: 'ssd', localSsds: 1 },
        { name: 'few', machineType: 'n2-standard-32', localSsds: 2 },
        { name: 'typo', diskType: 'pd-sdd' },
        { name: 'far', machineType: 'n1-standard-8', accelerators: T4, zones: ['us-central1-c'] },
        { name: 'many', count: 1, machineType: 'n1-standard-8', accelerators: [{ ...T4[0], count: 8 }] },
        { name: 'same', image: 'google-containers/gci-beta-55-8872-47-0' },
        { name: 'old', image: 'google-containers/gci-beta-55-8872-47-0', secureBoot: true },
        {
          name: 'nic',
          count: 1,
          machineType: 'c3-standard-4',
          image: 'google-containers/gci-beta-55-8872-47-0',
        },
        { name: 'small', diskSizeGb: 5 },
        { name: 'cpu', machineType: 'n1-standard-2', properties: { minCpuPlatform: 'Intel Skylak' } },
        { name: 'key', diskKmsKey: KEY.replace('us-central1', 'europe-west1') },
      ],
    },
    { quotas: { NVIDIA_T4_GPUS: 4 } },
  );
  expect((await refusals(box, box.up)).sort()).toEqual([
    'disk-key: The disks of kubernetes-key-group are in us-central1, and their key is in europe-west1.',
    expect.stringMatching(/^image: Image gci-beta-55-8872-47-0 has no gVNIC driver/),
    expect.stringMatching(/^image: Image gci-beta-55-8872-47-0 is not UEFI-compatible/),
    expect.stringMatching(
      /^image: Image ubuntu\S+ needs a boot disk of at least 10 GB, and `diskSizeGb` is 5/,
    ),
    'image: The boot scripts cannot install a kubelet on gci-beta-55-8872-47-0.',
    'machine-series: kubernetes-few-group: n2-standard-32 cannot have 2 local SSDs.',
    'machine-series: kubernetes-master: c3-standard-4 takes no pd-standard disk.',
    'machine-series: kubernetes-ssd-group: e2-standard-2 takes no local SSD.',
    'machine-type: A VM in us-central1-b takes at most 4 GPUs of type nvidia-tesla-t4.',
    'machine-type: Zone us-central1-b has no CPU platform Intel Skylak.',
    'machine-type: Zone us-central1-b has no disk type pd-sdd.',
    'machine-type: Zone us-central1-c has no accelerator type nvidia-tesla-t4.',
    'quota: This needs 11 more of the NVIDIA_T4_GPUS quota, which has 4 left.',
  ]);
});

test('nodes that move to a newer series get the boot disk that it takes', async () => {
  const box = await nodeCluster({ nodes: 1 });
  box.writeConfig({ nodePools: [{ name: 'minion', machineType: 'c4-standard-2' }] });
  await box.upgrade();
  expectRolled(box, { size: 1 });
  expect(diskTypesOf(box, box.vmNames()[0])).toEqual(['hyperdisk-balanced']);
});

test('a master moves to a series that takes its data disk, and back, and is refused any other', async () => {
  const box = await kubeUpCluster();
  box.writeConfig({ masters: { machineType: 'n4-standard-2' } });
  expect(await refusals(box, box.upgrade)).toEqual([
    'machine-series: kubernetes-master keeps kubernetes-master-pd, a pd-ssd disk, which n4-standard-2 cannot attach.',
  ]);

  box.writeConfig({ masters: { diskSizeGb: 5 } });
  expect(await refusals(box, box.upgrade)).toEqual([expect.stringMatching(/^image: .* at least 10 GB/)]);

  const identities = box.masterIdentities();
  box.writeConfig({ masters: { machineType: 'c3-standard-4' } });
  await box.upgrade({ version: OLD });
  expect(diskTypesOf(box, MASTER)).toEqual(['pd-balanced', 'pd-ssd']);
  expect(box.get('instances', MASTER).disks).toMatchObject([{ interface: 'NVME' }, { interface: 'NVME' }]);
  expect(codesOf({ findings: box.findings() }, 'warning')).not.toContain('machine-series');

  await box.rollback();
  expect(diskTypesOf(box, MASTER)).toEqual(['pd-standard', 'pd-ssd']);
  expect(box.get('instances', MASTER).disks).toMatchObject([{ interface: 'SCSI' }, { interface: 'SCSI' }]);
  expect(box.masterIdentities()).toEqual(identities);
  expectMastersHealthy(box, OLD);
});
