import { diskTypeFor } from '../../src/gce/series.ts';
import { digestOf, makesSameVms, otherFieldsOf } from '../../src/machine/properties.ts';
import { settingsOf, withDefaults, withSettings } from '../../src/machine/settings.ts';

const bare = () => ({ machineType: 'e2-small', disks: [{ boot: true, initializeParams: {} }] });
const T4 = { type: 'nvidia-tesla-t4', count: 1 };
const KEY = 'projects/p/locations/global/keyRings/r/cryptoKeys/k';
const spec = (count) => ({ name: 'kubernetes', project: 'demo', nodePools: [{ count }] });

describe('the table of settings', () => {
  test.each([
    [{ machineType: 'n2-standard-8' }, 'machine type', 'n2-standard-8'],
    [{ image: 'projects/p/global/images/i' }, 'image', 'projects/p/global/images/i'],
    [{ diskSizeGb: 50 }, 'disk size (GB)', '50'],
    [{ diskType: 'pd-ssd' }, 'disk type', 'pd-ssd'],
    [{ localSsds: 2 }, 'local SSDs', '2'],
    [{ preemptible: true }, 'preemptible', 'true'],
    [{ spot: true }, 'Spot', 'true'],
    [{ accelerators: [T4] }, 'accelerators', '1 nvidia-tesla-t4'],
    [{ secureBoot: true }, 'Secure Boot', 'true'],
    [{ diskKmsKey: KEY }, 'disk encryption key', KEY],
    [{ serviceAccount: 'a@example.com' }, 'service account', 'a@example.com'],
    [{ tags: ['b', 'a', 'b'] }, 'network tags', 'a, b'],
    [{ labels: { b: '2', a: '1' } }, 'labels', 'a=1, b=2'],
  ])('%j is read back, and changes no other setting', (values, label, shown) => {
    const before = bare();
    expect(settingsOf(withSettings(before, values))).toEqual(settingsOf(bare()).set(label, shown));
    expect(before).toEqual(bare());
    expect(otherFieldsOf(withSettings(before, values))).toEqual(new Map());
    expect(withSettings(withSettings(before, values), values)).toEqual(withSettings(before, values));
  });

  test.each([
    [{ spot: true }, { spot: false }],
    [{ preemptible: true }, { preemptible: false }],
    [{ accelerators: [T4] }, { accelerators: [] }],
    [{ localSsds: 2 }, { localSsds: 0 }],
    [{ secureBoot: true }, { secureBoot: false }],
    [{ diskKmsKey: KEY }, { diskKmsKey: '' }],
  ])('%j is undone by %j, which alone changes nothing', (on, off) => {
    expect(withSettings(bare(), off)).toEqual(bare());
    expect(makesSameVms(withSettings(withSettings(bare(), on), off), bare(), false)).toBe(true);
  });

  test('a VM stops for maintenance for as long as it has a reason to', () => {
    const live = {
      ...bare(),
      scheduling: { automaticRestart: true, onHostMaintenance: 'MIGRATE', minNodeCpus: 2 },
    };
    const both = withSettings(live, { accelerators: [T4], spot: true });
    expect(both.scheduling).toMatchObject({
      onHostMaintenance: 'TERMINATE',
      automaticRestart: false,
      minNodeCpus: 2,
    });
    expect(withSettings(both, { spot: false }).scheduling).toEqual({
      onHostMaintenance: 'TERMINATE',
      minNodeCpus: 2,
    });
    expect(withSettings(live, { machineType: 'g2-standard-4' }).scheduling.onHostMaintenance).toBe(
      'TERMINATE',
    );
  });

  test('`properties` are merged in, disk by disk and interface by interface', () => {
    const properties = {
      scheduling: { hostErrorTimeoutSeconds: 90 },
      disks: [{ interface: 'NVME' }, { deviceName: 'cache', initializeParams: { diskSizeGb: '50' } }],
      networkInterfaces: [{ nicType: 'GVNIC' }],
    };
    const live = { ...bare(), networkInterfaces: [{ network: 'ours' }] };
    const once = withSettings(live, { spot: true, localSsds: 1, properties });
    expect(once).toMatchObject({
      scheduling: { provisioningModel: 'SPOT', hostErrorTimeoutSeconds: 90 },
      disks: [{ boot: true, interface: 'NVME' }, { type: 'SCRATCH' }, { deviceName: 'cache' }],
      networkInterfaces: [{ network: 'ours', nicType: 'GVNIC' }],
    });
    expect(withSettings(once, { properties })).toEqual(once);
    expect(otherFieldsOf(once).get('properties.networkInterfaces.0.nicType')).toBe('GVNIC');
  });

  test('a change of secure tags is seen, though Compute Engine does not return them', () => {
    const [a, b] = ['a', 'b'].map((tag) =>
      withSettings(bare(), { properties: { resourceManagerTags: { k: tag } } }),
    );
    const { resourceManagerTags, ...readBack } = a;
    expect([digestOf(readBack) === digestOf(a), digestOf(readBack) === digestOf(b)]).toEqual([true, false]);
  });

  test.each([
    ['n2-standard-4', 'pd-standard', 'n2d-standard-4', { diskType: 'pd-standard' }, 'SCSI'],
    ['n2-standard-4', 'pd-standard', 'c3-standard-4', { diskType: 'pd-balanced' }, undefined],
    ['n2-standard-4', 'pd-ssd', 'c3-standard-4', { diskType: 'pd-ssd' }, undefined],
    ['n2-standard-4', 'pd-extreme', 'n4-standard-4', { diskType: 'hyperdisk-balanced' }, undefined],
    ['n1-standard-4', 'pd-standard', 'g2-standard-4', { diskType: 'pd-balanced' }, 'SCSI'],
    ['n4-standard-4', 'hyperdisk-balanced', 'e2-standard-4', { diskType: 'pd-balanced' }, undefined],
  ])('%s with %s becomes %s with %j', (from, diskType, machineType, wanted, wantedInterface) => {
    const speed = /hyper|extreme/.test(diskType) && { provisionedIops: '3000' };
    const live = {
      machineType: from,
      disks: [{ boot: true, interface: 'SCSI', initializeParams: { diskType, ...speed } }],
    };
    expect(withSettings(live, { machineType }).disks).toEqual([
      { boot: true, interface: wantedInterface, initializeParams: wanted },
    ]);
  });

  test("only a new cluster's masters get the better default disk", () => {
    const old = withSettings(bare(), { diskType: 'pd-standard' });
    expect(withDefaults(spec(1), 'master', {}).diskType).toBe('pd-balanced');
    expect(withDefaults(spec(1), 'master', {}, old).diskType).toBe('pd-standard');
  });

  test('what is not set stays, unknown fields included', () => {
    const live = { ...bare(), future: { field: 1 }, serviceAccounts: [{ email: 'a@example.com' }] };
    expect(withSettings(live, { diskType: undefined })).toEqual(live);
    expect(withSettings(live, { scopes: ['s'] })).toEqual({
      ...live,
      serviceAccounts: [{ email: 'a@example.com', scopes: ['s'] }],
    });
  });

  test("a user's tags and labels never displace the cluster's own", () => {
    const live = { ...bare(), tags: { items: ['ours'] }, labels: { cluster: 'ours' } };
    expect(withSettings(live, { tags: ['lb'], labels: { cluster: 'theirs' } })).toMatchObject({
      tags: { items: ['lb', 'ours'] },
      labels: { cluster: 'ours' },
    });
  });

  test.each([
    [10, 2],
    [11, 4],
    [51, 8],
    [101, 16],
    [501, 32],
  ])('the masters of %i nodes have %i CPUs by default', (nodes, cpus) => {
    expect(withDefaults(spec(nodes), 'master', {}).machineType).toBe(`e2-standard-${cpus}`);
    expect(withDefaults(spec(nodes), 'node', {}).machineType).toBe('e2-standard-2');
  });

  test('the default image and disk follow the machine type', () => {
    expect(withDefaults(spec(1), 'node', { machineType: 'c4a-standard-4', diskSizeGb: 30 })).toMatchObject({
      image: expect.stringMatching(/arm64$/),
      diskType: 'hyperdisk-balanced',
      diskSizeGb: 30,
    });
    expect(['e2-small', 'c3-standard-4'].map((type) => diskTypeFor(type))).toEqual([
      'pd-standard',
      'pd-balanced',
    ]);
  });
});

describe('whether a live template makes the same VMs', () => {
  const [a, b] = ['a', 'b'].map((key) => ({ key, value: key }));
  const NETWORK = 'projects/demo/global/networks/default';
  const wanted = { ...bare(), metadata: { items: [a, b] }, networkInterfaces: [{ network: NETWORK }] };
  const asReturned = { network: `https://www.googleapis.com/compute/v1/${NETWORK}`, name: 'nic0' };

  test.each([
    ['metadata in another order', { metadata: { items: [b, a], fingerprint: 'x' } }, true, true],
    ['URLs in place of paths', { networkInterfaces: [asReturned] }, true, true],
    ['defaults filled in', { canIpForward: false, scheduling: { automaticRestart: true } }, true, true],
    ['empty lists', { tags: { items: [] }, labels: {} }, true, true],
    ['a further field', { minCpuPlatform: 'Intel Ice Lake' }, false, true],
    ['a further metadata key', { metadata: { items: [a, b, { key: 'c', value: '' }] } }, false, false],
    ['another metadata value', { metadata: { items: [a, { ...b, value: 'c' }] } }, false, false],
    ['another machine type', { machineType: 'e2-medium' }, false, false],
    ['a field missing', { networkInterfaces: [] }, false, false],
  ])('%s', (_, difference, isSame, isSameIfMayHaveMore) => {
    const live = { ...wanted, ...difference };
    expect([false, true].map((mayHaveMore) => makesSameVms(live, wanted, mayHaveMore))).toEqual([
      isSame,
      isSameIfMayHaveMore,
    ]);
  });

  test('a setting that is off is not taken for one that is on by default', () => {
    const off = { ...wanted, scheduling: { automaticRestart: false } };
    const on = { ...wanted, scheduling: { automaticRestart: true } };
    expect([makesSameVms(on, off, true), makesSameVms(off, on, false)]).toEqual([false, false]);
  });
});

test('a CPU platform stays within its series, and goes with it unless the file sets one', () => {
  const vm = { machineType: 'n1-standard-2', minCpuPlatform: 'Intel Skylake' };
  const properties = { minCpuPlatform: 'Intel Ice Lake' };
  const platforms = [
    { machineType: 'n1-standard-4' },
    { machineType: 'n2d-standard-2' },
    { machineType: 'n2-standard-2', properties },
  ].map((settings) => withSettings(vm, settings).minCpuPlatform);
  expect(platforms).toEqual(['Intel Skylake', undefined, 'Intel Ice Lake']);
});
