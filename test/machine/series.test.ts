// The product's table of series and the sandbox's are written apart. Here each is held to the other.
import { isArm, seriesOf } from '../../src/gce/series.ts';
import { quotaUse } from '../../src/machine/quota.ts';
import { withSettings } from '../../src/machine/settings.ts';
import { objectionsTo } from '../../src/machine/suitability.ts';
import { checkSeries } from '../../src/preflight/series.ts';
import { planAttachment } from '../../src/sandbox/compute/attachments.ts';
import { checkHardware, gpusOf } from '../../src/sandbox/compute/hardware.ts';
import { inZone } from '../../src/sandbox/compute/launch.ts';
import { usageOfVm } from '../../src/sandbox/compute/quotas.ts';
import { computeOf, IMAGE, instanceOf, templateOf, ZONE } from '../sandbox/client.ts';
import { startSandbox } from '../support/sandbox.ts';

let box;
beforeAll(async () => void (box = await startSandbox()));

const offered = () => box.list('machineTypes').filter(({ zone }) => zone === 'us-central1-b');

function templateFor({ name, architecture }, settings) {
  const image = architecture === 'ARM64' ? `${IMAGE}-arm64` : IMAGE;
  const bare = { ...templateOf('t').properties, machineType: '' };
  const suited = withSettings(bare, { machineType: name, image });
  return withSettings(suited, settings);
}

/** What the sandbox says of a VM from this template. */
function refusalOf(type, properties) {
  const { compute } = box.world;
  const zone = compute.store.zone('us-central1-b');
  const vm = inZone(properties, zone);
  try {
    const attachments = vm.disks.map((disk, at) => planAttachment(compute, `${zone}/instances/vm`, disk, at));
    checkHardware(type, { ...vm, guestAccelerators: gpusOf(compute.store, zone, type, vm) }, attachments);
    return undefined;
  } catch ({ message }) {
    return message;
  }
}

test('the product objects to exactly the VMs that the sandbox refuses', () => {
  const variants = [
    ...['pd-standard', 'pd-balanced', 'pd-ssd', 'hyperdisk-balanced'].map((diskType) => ({ diskType })),
    ...[1, 2, 3, 4, 8, 9].map((localSsds) => ({ localSsds })),
    ...[1, 2, 3].map((count) => ({ accelerators: [{ type: 'nvidia-tesla-t4', count }] })),
    ...['nvidia-tesla-v100', 'nvidia-l4'].flatMap((type) =>
      [1, 2].map((count) => ({ accelerators: [{ type, count }] })),
    ),
    { properties: { minCpuPlatform: 'Intel Skylake' } },
    { properties: { disks: [{ interface: 'SCSI' }] } },
    { properties: { networkInterfaces: [{ nicType: 'VIRTIO_NET' }] } },
    { properties: { scheduling: { onHostMaintenance: 'MIGRATE' } } },
  ];
  const verdicts = offered().flatMap((type) =>
    variants.map((settings) => {
      const properties = templateFor(type, settings);
      const [objection] = objectionsTo(properties, seriesOf(type.name), type);
      return { type: type.name, settings, objection, refusal: refusalOf(type, properties) };
    }),
  );
  expect(verdicts.filter(({ objection, refusal }) => Boolean(objection) !== Boolean(refusal))).toEqual([]);
  expect(verdicts.filter(({ refusal }) => refusal).length).toBeGreaterThan(verdicts.length / 3);
});

test('every machine type works with its defaults, and is charged to the same quotas', async () => {
  for (const type of offered()) {
    const properties = templateFor(type, {});
    expect([type.name, refusalOf(type, properties), isArm(type.name)]).toEqual([
      type.name,
      undefined,
      type.architecture === 'ARM64',
    ]);
    const cluster = { quotas: async () => new Map(), machineType: async () => type };
    const guestAccelerators = gpusOf(box.world.compute.store, '', type, properties);
    const ofProcessors = (use) =>
      Object.entries(use).filter(([metric, amount]) => /[CG]PUS/.test(metric) && amount > 0);
    expect(new Map(ofProcessors(await quotaUse(cluster, '', properties)))).toEqual(
      new Map(ofProcessors(usageOfVm(type, { ...properties, guestAccelerators }))),
    );
  }
});

test('the sandbox takes a template that it can make no VM from', async () => {
  const { call } = computeOf(box);
  const template = templateOf('unsuited', [], { machineType: 'n4-standard-2' });
  expect((await call('POST', 'global/instanceTemplates', template)).status).toBe(200);
  const vm = instanceOf('vm', { machineType: `${ZONE}/machineTypes/n4-standard-2` });
  expect((await call('POST', `${ZONE}/instances`, vm)).body.error.message).toBe(
    'pd-standard disk type cannot be used by n4-standard-2 machine type.',
  );
});

test("the sandbox's replies have the fields that real ones usually do", async () => {
  const api = computeOf(box);
  await api.change('POST', `${ZONE}/instances`, instanceOf('usual'));
  const bootable = {
    architecture: 'X86_64',
    licenses: [expect.any(String)],
    guestOsFeatures: expect.any(Array),
  };
  expect(await api.get(`${ZONE}/instances/usual`)).toMatchObject({
    cpuPlatform: expect.any(String),
    startRestricted: false,
    disks: [bootable],
    networkInterfaces: [{ stackType: 'IPV4_ONLY' }],
    shieldedInstanceConfig: { enableSecureBoot: false, enableVtpm: true, enableIntegrityMonitoring: true },
    shieldedInstanceIntegrityPolicy: { updateAutoLearnPolicy: true },
  });
  expect(await api.get(`${ZONE}/disks/usual`)).toMatchObject({ ...bootable, physicalBlockSizeBytes: '4096' });
  await api.change('POST', 'global/instanceTemplates', templateOf('usual'));
  expect((await api.get('global/instanceTemplates/usual')).properties.scheduling).toEqual({
    automaticRestart: true,
    onHostMaintenance: 'MIGRATE',
    preemptible: false,
    provisioningModel: 'STANDARD',
  });
});

test('Spot VMs are charged to their own quotas, where the project has them', async () => {
  const type = offered().find(({ name }) => name === 'n1-standard-8');
  const vm = templateFor(type, {
    spot: true,
    localSsds: 2,
    accelerators: [{ type: 'nvidia-tesla-t4', count: 2 }],
  });
  const quotas = new Map([
    ['PREEMPTIBLE_CPUS', { limit: 0 }],
    ['PREEMPTIBLE_NVIDIA_T4_GPUS', { limit: 4 }],
  ]);
  const use = await quotaUse({ quotas: async () => quotas, machineType: async () => type }, '', vm);
  expect(use).toMatchObject({ CPUS: 8, PREEMPTIBLE_NVIDIA_T4_GPUS: 2, LOCAL_SSD_TOTAL_GB: 750 });
  expect(use).not.toHaveProperty('NVIDIA_T4_GPUS');
});

describe('what the table does not know', () => {
  async function findings(machine, properties, more) {
    const machines = { name: 'pool', zones: ['z'], properties, boot: {}, ...more };
    const cluster = { spec: {}, machineType: async () => machine, compute: { find: async () => ({}) } };
    return (await checkSeries({ creates: [machines] }, cluster)).map(({ severity }) => severity);
  }

  test('a newer series gets a warning, once, and is refused only for an architecture that was guessed wrong', async () => {
    const vm = { machineType: 'q9-standard-4' };
    const machine = { name: vm.machineType, architecture: 'X86_64' };
    expect(await findings(machine, vm)).toEqual(['warning']);
    expect(await findings(machine, vm, { replaces: vm })).toEqual([]);
    expect(await findings({ ...machine, architecture: 'ARM64' }, vm)).toEqual(['error']);
  });

  test('what already runs is not refused', async () => {
    const vm = {
      machineType: 'n2-standard-4',
      disks: [{ initializeParams: { diskType: 'hyperdisk-balanced' } }],
    };
    expect(await findings({ name: vm.machineType }, vm)).toEqual(['error']);
    expect(
      await findings({ name: 'n2-standard-8' }, { ...vm, machineType: 'n2-standard-8' }, { replaces: vm }),
    ).toEqual([]);
  });
});
