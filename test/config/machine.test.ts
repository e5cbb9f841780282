import { dump } from 'js-yaml';
import { ignoredVariables } from '../../src/config/ignored.ts';
import { loadOfflineSpec } from '../../src/config/spec.ts';
import { scratch } from '../support/cli.ts';

const load = (config, env = {}) =>
  loadOfflineSpec({}, { env, cwd: scratch({ 'cluster.yaml': dump(config) }) });
const pool = (settings) => ({ nodePools: [{ name: 'minion', ...settings }] });

/** As `message remedy`, without the place in the file. */
const faultsIn = (config, env) =>
  load(config, env).then(
    () => [],
    ({ findings }) =>
      findings.map(({ message, remedy = '' }) => `${message.replace(/^\S+: /, '')} ${remedy}`.trim()),
  );

test.each([
  [{ minCpuPlatfrom: 'x' }, 'minCpuPlatfrom is not a known key. Did you mean minCpuPlatform?'],
  [{ min_cpu_platform: 'x' }, 'min_cpu_platform is not a known key. Did you mean minCpuPlatform?'],
  [{ threadsPerCore: 1 }, 'threadsPerCore is not a known key. It belongs under advancedMachineFeatures.'],
  [{ disks: [{ interfac: 'NVME' }] }, 'disks[0].interfac is not a known key. Did you mean interface?'],
  [
    { scheduling: { onHostMaintenance: 'stop' } },
    'scheduling.onHostMaintenance must be one of: MIGRATE, TERMINATE.',
  ],
  [{ scheduling: { minNodeCpus: 1.5 } }, 'scheduling.minNodeCpus must be a whole number.'],
  [{ scheduling: [] }, 'scheduling must be a block of keys.'],
  [{ canIpForward: 'yes' }, 'canIpForward must be true or false.'],
  [{ resourcePolicies: 'one' }, 'resourcePolicies must be a list.'],
  [{ resourceManagerTags: { key: 7 } }, 'resourceManagerTags.key must be text.'],
  [{ machineType: 'e2-small' }, 'machineType is set by `machineType`.'],
  [{ scheduling: { provisioningModel: 'SPOT' } }, 'scheduling.provisioningModel is set by `spot`.'],
  [{ networkInterfaces: [{ subnetwork: 's' }] }, 'networkInterfaces[0].subnetwork is set by `network`.'],
  [{ description: 'mine' }, 'description is set by kuberoll.'],
  [{ disks: [{}, { autoDelete: true }] }, expect.stringMatching(/^disks\[1\] needs a deviceName/)],
  [
    { disks: [{}, { deviceName: 'd', diskEncryptionKey: { rawKey: 'hunter2' } }] },
    'disks[1].diskEncryptionKey.rawKey is a secret, which an instance template cannot hold.',
  ],
])('properties %j are refused', async (properties, fault) => {
  const faults = await faultsIn(pool({ properties }));
  expect(faults.map((text) => text.replace('nodePools[0].properties.', ''))).toEqual([fault]);
});

test('a misspelt field is an unknown key, at its line', async () => {
  const { findings } = await load({ masters: { properties: { canIpForward: true, hostnam: 'x' } } }).catch(
    (error) => error,
  );
  expect(findings).toMatchObject([{ code: 'config-unknown-key', file: 'cluster.yaml', line: 4 }]);
});

test('properties are read as the API gives them, and a key left empty is left out', async () => {
  const properties = { minCpuPlatform: null, scheduling: { maxRunDuration: { seconds: 3600 } } };
  const { nodePools } = await load(pool({ properties }));
  expect(nodePools[0].properties).toEqual({ scheduling: { maxRunDuration: { seconds: '3600' } } });
});

test("masters take nothing that their replacement would lose, and no pool's keys", async () => {
  const properties = { disks: [{ initializeParams: { provisionedIops: 4000 } }, { deviceName: 'more' }] };
  expect(await faultsIn({ masters: { properties, spot: true } })).toEqual([
    'masters.properties.disks[1] can be set only for a node pool.',
    'masters.spot is not a known key. It belongs under nodePools.',
  ]);
});

test('a key is named without its version', async () => {
  const diskKmsKey = 'projects/p/locations/l/keyRings/r/cryptoKeys/k/cryptoKeyVersions/1';
  expect(await faultsIn(pool({ diskKmsKey }))).toEqual([expect.stringContaining('cryptoKeys/KEY')]);
});

describe("the original's variables", () => {
  const env = {
    NODE_ACCELERATORS: 'type=nvidia-tesla-t4,count=2',
    NODE_MIN_CPU_ARCHITECTURE: 'Intel Skylake',
    MASTER_MIN_CPU_ARCHITECTURE: 'Intel Ice Lake',
  };

  test('beat the file, and leave its other properties', async () => {
    const config = pool({ accelerators: [{ type: 'nvidia-tesla-t4' }], properties: { canIpForward: true } });
    const { masters, nodePools } = await load(config, env);
    expect(masters.properties).toEqual({ minCpuPlatform: 'Intel Ice Lake' });
    expect(nodePools[0].accelerators).toEqual([{ type: 'nvidia-tesla-t4', count: 2 }]);
    expect(nodePools[0].properties).toEqual({ canIpForward: true, minCpuPlatform: 'Intel Skylake' });
  });

  test('are named where they are wrong, or have no effect', async () => {
    expect(await faultsIn({}, { NODE_ACCELERATORS: 'type=nvidia-l4,count=0' })).toEqual([
      'NODE_ACCELERATORS must be at least 1.',
    ]);
    expect([ignoredVariables(env, 'up').length, ignoredVariables(env, 'upgrade').length]).toEqual([0, 3]);
  });
});
