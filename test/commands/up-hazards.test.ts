import { computeOf, instanceOf, REGION, ZONE } from '../sandbox/client.ts';
import { refusals } from '../support/expectations.ts';
import { harness, project } from '../support/harness.ts';

test("IAM's 403 for a deleted account means that it is absent, and masters may not be the default one", async () => {
  const box = await project({ masters: { serviceAccount: 'default' } });
  box.fault({ match: 'GET .*/serviceAccounts/', status: 403, times: 99 });
  expect(await refusals(box, () => box.up())).toEqual([
    expect.stringMatching(/^bucket-access: Masters would be/),
  ]);
});

test('an address that is in the certificates is not replaced by a new one', async () => {
  const box = await project({ nodePools: [{ name: 'minion', count: 0 }] });
  await box.up();
  await box.deleteVm('kubernetes-master');
  await computeOf(box).change('DELETE', `${REGION}/addresses/kubernetes-master-ip`);
  expect(await refusals(box, () => box.up())).toEqual([expect.stringMatching(/^lost-address: .*master-ip/)]);
});

test("a copy of the master's disk, and a network with a stranger's VM, outlive `down`", async () => {
  const box = await harness({ cluster: { madeBy: 'kube-up-2026', nodes: 1 } });
  await computeOf(box).change('POST', `${ZONE}/disks`, { name: 'kubernetes-master-old-pd', sizeGb: '10' });
  await computeOf(box).change('POST', `${ZONE}/instances`, instanceOf('stranger'));
  const { kept } = await box.down({ deleteNetwork: true });
  expect(box.namesOf('disks')).toContain('kubernetes-master-old-pd');
  expect(kept).toContainEqual(expect.objectContaining({ name: 'default', detail: 'stranger is on it' }));
});
