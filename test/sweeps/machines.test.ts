import { project } from '../support/harness.ts';
import { MASTER } from '../support/views.ts';

const T4 = [{ type: 'nvidia-tesla-t4', count: 1 }];

test('`apply` gives running machines these settings, and `rollback` or another `apply` takes them away', async () => {
  const box = await project({
    masters: { diskType: 'pd-standard' },
    nodePools: [{ name: 'minion', count: 1 }],
  });
  await box.up();
  const plain = { nodePools: [{ name: 'minion', count: 1 }] };
  const node = () => box.get('instances', box.vmNames()[0]);
  async function bootsOf(config) {
    box.writeConfig(config);
    box.clearHistory();
    await box.apply();
    return box.boots.length;
  }
  // As the first release made them, the masters have a disk that is no longer the default.
  expect(await bootsOf(plain)).toBe(0);

  const properties = { minCpuPlatform: 'Intel Skylake', networkInterfaces: [{ nicType: 'GVNIC' }] };
  const common = { machineType: 'n1-standard-4', secureBoot: true, properties };
  const special = {
    masters: common,
    nodePools: [{ name: 'minion', count: 1, spot: true, accelerators: T4, ...common }],
  };
  expect(await bootsOf(special)).toBe(2);
  for (const vm of [node(), box.get('instances', MASTER)])
    expect(vm).toMatchObject({ ...properties, shieldedInstanceConfig: { enableSecureBoot: true } });
  expect(await bootsOf(special)).toBe(0);

  expect(await bootsOf({ ...plain, masters: common })).toBe(1);
  expect(node()).toMatchObject({
    scheduling: { provisioningModel: 'STANDARD', onHostMaintenance: 'MIGRATE' },
  });
  expect([node().guestAccelerators, node().minCpuPlatform, node().networkInterfaces[0].nicType]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);

  await bootsOf(plain);
  expect(box.get('instances', MASTER)).not.toHaveProperty('minCpuPlatform');
  await box.rollback();
  expect(box.get('instances', MASTER)).toMatchObject({
    ...properties,
    shieldedInstanceConfig: { enableSecureBoot: true },
  });
});
