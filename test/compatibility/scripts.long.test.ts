// Clusters whose VMs have the first release's boot scripts. clusters.test.ts shows that nothing else differs.
import { NEW, ownCluster } from '../support/harness.ts';
import { GROUP } from '../support/views.ts';
import { NEW_KEYS, withReleasedScript } from './support/scripts.ts';

const ALL = { only: undefined, version: undefined };

async function releasedCluster() {
  const box = await ownCluster();
  for (const resource of [...box.list('instances'), ...box.list('instanceTemplates')]) {
    const { metadata } = resource.properties ?? resource;
    metadata.items = metadata.items
      .filter(({ key }) => !NEW_KEYS.includes(key))
      .map(({ key, value }) => ({ key, value: withReleasedScript(value) }));
  }
  return box;
}

const machinesOf = (box) => [...box.masters(), box.get('instances', box.vmNames(GROUP)[0])].map(box.metadata);
const areReleased = (box) =>
  machinesOf(box).map(({ 'startup-script': script }) => script === withReleasedScript(script));
const notices = ({ findings }) => findings.filter(({ code }) => code === 'older-scripts');

test('an unchanged file replaces nothing and gives a notice, and --force takes the newer scripts', async () => {
  const box = await releasedCluster();
  expect(areReleased(box)).toEqual([true, true]);

  expect(notices(await box.plan(ALL))).toMatchObject([
    { severity: 'notice', message: expect.stringContaining(`kubernetes-master and ${GROUP}`) },
  ]);
  expect(await box.upgrade(ALL)).toMatchObject({ changed: false });
  expect(box.changes()).toEqual([]);

  await box.upgrade({ ...ALL, force: true });
  expect(areReleased(box)).toEqual([false, false]);
  expect(notices(await box.plan(ALL))).toEqual([]);
});

test('an upgrade takes the newer scripts and reserves nothing, and a rollback brings the former back', async () => {
  const box = await releasedCluster();
  const before = machinesOf(box).map((metadata) => metadata['startup-script']);

  const { plan } = await box.upgrade({ ...ALL, version: NEW });
  expect([areReleased(box), notices(plan)]).toEqual([[false, false], []]);
  expect(machinesOf(box)[1]).not.toHaveProperty('kuberoll-reserve');

  await box.rollback();
  expect(machinesOf(box).map((metadata) => metadata['startup-script'])).toEqual(before);
});
