import { refusals } from '../support/expectations.ts';
import { operator, project } from '../support/harness.ts';
import { killAt } from '../support/interruptions.ts';
import { byName } from '../support/views.ts';

const isMaster = ({ name }) => name.includes('master');

test.each([
  ['master', isMaster],
  ['node', (machine) => !isMaster(machine)],
])('a %s that fails to boot shows its console at once, and a rerun restarts it', async (_, when) => {
  const box = await project();
  const fix = box.breakBoots('the mirror was down', when);
  // The boot timeout is 15 minutes, far more than this test has.
  const error = await box.up().catch((failure) => failure);
  expect(error.code).toBe('boot-failed');
  expect(error.message).toMatch(/serial console of kubernetes-\S+ ends:[^]*the mirror was down/);

  await box.settled();
  await box.until(() =>
    box
      .list('instances')
      .filter(when)
      .every(({ name }) => box.serial(name).includes('failed')),
  );
  fix();
  const { status, changes } = await box.up();
  expect(status).toBe('done');
  expect(changes.map(({ name }) => name).sort(byName)).toEqual(
    box.namesOf('instances').filter((name) => when({ name })),
  );
});

test('with nodes allowed to stay out, one that fails makes the result partial', async () => {
  const box = await project();
  let victim;
  box.breakBoots('bad disk', (machine) => !isMaster(machine) && machine.name === (victim ??= machine.name));
  const result = await box.up({ allowedNotReady: 1 });
  expect(result).toMatchObject({ status: 'partial', notReady: [victim] });
});

test('a zone with no machines to spare is named as such, and a rerun carries on', async () => {
  const box = await project({ nodePools: [{ name: 'minion', count: 1, zones: ['us-central1-a'] }] });
  const fix = box.stockout('us-central1-a');
  await expect(box.up()).rejects.toMatchObject({ code: 'stockout' });
  fix();
  await box.settled();
  expect((await box.up()).status).toBe('done');
});

test('a master is not quietly kept in the zone that the user has just left', async () => {
  const box = await project();
  box.stockout();
  await expect(box.up()).rejects.toMatchObject({ code: 'stockout' });
  expect(await refusals(box, () => box.up({}, { env: { KUBE_GCE_ZONE: 'us-central1-a' } }))).toEqual([
    expect.stringMatching(/^zone: An earlier run left kubernetes-master-pd in us-central1-b/),
  ]);
});

test('where external addresses are forbidden, the advice to go private works', async () => {
  const box = await project({}, { externalAddresses: false, denied: ['orgpolicy.policy.get'] });
  const before = box.inventory();
  await expect(box.up()).rejects.toMatchObject({
    code: 'policy',
    remedy: expect.stringContaining('private'),
  });
  box.writeConfig({ network: { private: true } });
  expect((await box.up()).status).toBe('done');
  await box.down();
  expect(box.inventory()).toEqual(before);
});

test('a permanent error is tried once', async () => {
  const box = await project();
  box.fault({ match: 'POST .*/subnetworks', status: 400, times: 99 });
  await expect(box.up()).rejects.toMatchObject({ code: 'rejected' });
  expect(box.requests.filter(({ status }) => status === 400)).toHaveLength(1);
});

test('replies that are lost, and errors that pass, make nothing twice', async () => {
  const faults = [
    { match: '^POST (?!.*(wait|listManagedInstances|testIam))', rate: 0.2, seed: 3, lost: true, times: 99 },
    { match: '^GET', status: 503, rate: 0.05, seed: 4, times: 99 },
  ];
  const box = await project();
  await box.up({ dryRun: true });
  box.after(/POST .*\/upload\//, () => faults.forEach(box.fault));
  expect((await box.up()).status).toBe('done');
  expect(box.list('instances')).toHaveLength(3);
  expect(box.list('instanceTemplates')).toHaveLength(2);
});

test('a second run is told who holds the lock', async () => {
  const box = await project();
  let second;
  box.before(/POST .*\/instances\?/, async () => (second = await box.up().catch((error) => error)));
  await box.up();
  expect(second.code).toBe('locked');
});

test('a colleague with no file cannot finish a cluster whose scripts only the file has', async () => {
  const box = await project({ steps: { after: 'echo hello' } });
  box.fault({ match: 'POST .*/subnetworks', status: 400, times: 1 });
  await expect(box.up()).rejects.toMatchObject({ code: 'rejected' });
  expect(await refusals(box, () => operator(box).up())).toEqual([
    expect.stringMatching(/^needs-file: .*steps/),
  ]);
});

// Each run is killed a few requests further on than the last. test/sweeps/ tries every request.
test.each([1, 3])('%i master(s): killed again and again, it still ends as if it never was', async (count) => {
  const config = { masters: { count }, nodePools: [{ name: 'minion', count: 1 }] };
  const shape = (box) => box.inventory().map((path) => path.replace(/group-\w{4}$/, 'group-*'));
  const whole = await project(config);
  await whole.up();

  const box = await project(config);
  let kills = 0;
  while (await killAt(box, kills % 2 ? 'before' : 'after', 2 + kills, (runtime) => box.up({}, runtime)))
    kills++;
  expect(kills).toBeGreaterThan(4);
  expect(shape(box)).toEqual(shape(whole));
  expect(Object.values(box.bootCounts())).toEqual(Array(count + 1).fill(1));
  expect((await box.validate()).status).toBe('healthy');
});
