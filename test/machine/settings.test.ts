import { makesSameVms } from '../../src/machine/properties.ts';
import { diskTypeFor, settingsOf, withDefaults, withSettings } from '../../src/machine/settings.ts';

const bare = () => ({ machineType: 'e2-small', disks: [{ boot: true, initializeParams: {} }] });
const spec = (count) => ({ name: 'kubernetes', project: 'demo', nodePools: [{ count }] });

describe('the table of settings', () => {
  test.each([
    [{ machineType: 'n2-standard-8' }, 'machine type', 'n2-standard-8'],
    [{ image: 'projects/p/global/images/i' }, 'image', 'projects/p/global/images/i'],
    [{ diskSizeGb: 50 }, 'disk size (GB)', '50'],
    [{ diskType: 'pd-ssd' }, 'disk type', 'pd-ssd'],
    [{ localSsds: 2 }, 'local SSDs', '2'],
    [{ preemptible: true }, 'preemptible', 'true'],
    [{ serviceAccount: 'a@example.com' }, 'service account', 'a@example.com'],
    [{ tags: ['b', 'a', 'b'] }, 'network tags', 'a, b'],
    [{ labels: { b: '2', a: '1' } }, 'labels', 'a=1, b=2'],
  ])('%j is read back, and changes no other setting', (values, label, shown) => {
    const before = bare();
    expect(settingsOf(withSettings(before, values))).toEqual(settingsOf(bare()).set(label, shown));
    expect(before).toEqual(bare());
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
