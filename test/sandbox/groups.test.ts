import { startSandbox } from '../support/sandbox.ts';
import { computeOf, REGION, templateOf, until, ZONE } from './client.ts';

const GROUP = `${ZONE}/instanceGroupManagers/g`;
const REGIONAL = `${REGION}/instanceGroupManagers/g`;
const [OLD, NEW] = ['global/instanceTemplates/old', 'global/instanceTemplates/new'];

async function withGroup({ path = GROUP, bootSeconds = 0.02, instanceIds = 'mixed', ...settings } = {}) {
  const box = await startSandbox({ bootSeconds, instanceIds });
  const compute = computeOf(box);
  for (const name of ['old', 'new'])
    await compute.change('POST', 'global/instanceTemplates', templateOf(name, [{ key: 'is', value: name }]));
  await compute.change('POST', path.slice(0, -2), {
    name: 'g',
    instanceTemplate: OLD,
    targetSize: 3,
    ...settings,
  });
  await box.settled();
  const act = async (verb, body) => {
    await compute.change('POST', `${path}/${verb}`, body);
    await box.settled();
  };
  const running = () => box.members('g').map(({ name }) => box.metadata(box.get('instances', name)).is);
  return { box, compute, act, running, members: await compute.members(path) };
}

test('a new template changes no VM, and a recreate is DONE before its VM is touched', async () => {
  const { box, compute, act, running, members } = await withGroup({ bootSeconds: 4 });
  await act('setInstanceTemplate', { instanceTemplate: NEW });
  await compute.call('POST', `${GROUP}/recreateInstances`, { instances: [members[0].instance] });
  expect(box.members('g')[0]).toMatchObject({ shownAction: 'NONE', template: expect.stringContaining(NEW) });
  expect(running()).toEqual(['old', 'old', 'old']);
  await box.settled();
  expect(running()).toEqual(['new', 'old', 'old']);
  expect(box.bootCounts()[members[0].name]).toBe(2);
});

test.each([
  ['kept', true],
  ['new', false],
])('a recreated VM can have its id %s', async (instanceIds, same) => {
  const { compute, act, members } = await withGroup({ instanceIds });
  await act('recreateInstances', { instances: [members[0].instance] });
  expect((await compute.members(GROUP))[0].id === members[0].id).toBe(same);
});

test('a PROACTIVE group replaces every VM by itself', async () => {
  const { box, act, running, members } = await withGroup({ updatePolicy: { type: 'PROACTIVE' } });
  await act('setInstanceTemplate', { instanceTemplate: NEW });
  expect(running()).toEqual(['new', 'new', 'new']);
  expect(box.get('instances', members[0].name)).toBeUndefined();
});

test('a member that is deleted or preempted comes back from the template that it had', async () => {
  const { box, compute, act, running, members } = await withGroup();
  await act('setInstanceTemplate', { instanceTemplate: NEW });
  await compute.change('DELETE', `${ZONE}/instances/${members[0].name}`);
  await box.preempt(members[1].name);
  await box.settled();
  expect([running(), members.map(({ name }) => box.bootCounts()[name])]).toEqual([
    ['old', 'old', 'old'],
    [2, 2, 1],
  ]);
});

test('a template is held by the group that names it, and not by the VMs that were made from it', async () => {
  const { box, compute, act, running, members } = await withGroup();
  expect((await compute.call('DELETE', OLD)).reason).toBe('resourceInUseByAnotherResource');

  await act('setInstanceTemplate', { instanceTemplate: NEW });
  await compute.change('DELETE', OLD);
  await box.preempt(members[0].name);
  await box.settled();

  expect(running()).toEqual(['new', 'old', 'old']);
});

test("an operation gives its target's id, by which the target can be read", async () => {
  const { compute } = await withGroup();
  const { targetId } = await compute.change('POST', 'global/instanceTemplates', templateOf('numbered'));
  const byId = `global/instanceTemplates/${targetId}`;

  expect(await compute.get(byId)).toMatchObject({ name: 'numbered', id: targetId });
  expect(await compute.change('DELETE', byId)).toMatchObject({ targetId });
  expect((await compute.call('GET', byId)).status).toBe(404);
});

test("a reply gives each version's share of the group, and an empty stateful policy preserves nothing", async () => {
  const { compute } = await withGroup();
  await compute.change('PATCH', GROUP, {
    versions: [{ instanceTemplate: OLD }, { instanceTemplate: NEW, targetSize: { percent: 10 } }],
    statefulPolicy: { preservedState: { disks: {} } },
  });

  expect(await compute.get(GROUP)).toMatchObject({
    versions: [{ targetSize: { calculated: 2 } }, { targetSize: { percent: 10, calculated: 1 } }],
    status: { stateful: { hasStatefulConfig: false } },
  });
});

test('an update of metadata alone reboots nothing unless asked to', async () => {
  const { box, act, running, members } = await withGroup();
  await act('setInstanceTemplate', { instanceTemplate: NEW });
  await act('applyUpdatesToInstances', { instances: [members[0].instance] });
  await act('applyUpdatesToInstances', { instances: [members[1].instance], minimalAction: 'REPLACE' });
  expect([running(), members.map(({ name }) => box.bootCounts()[name])]).toEqual([
    ['new', 'new', 'old'],
    [1, 2, 1],
  ]);
});

test('deleting and abandoning lower the size; a stranger fails the call unless it is skipped', async () => {
  const { box, compute, act, members } = await withGroup();
  const instances = [members[0].instance, `${ZONE}/instances/stranger`];
  await expect(act('deleteInstances', { instances })).rejects.toThrow(/not a member/);
  const { warnings } = await compute.change('POST', `${GROUP}/deleteInstances`, {
    instances,
    skipInstancesOnValidationError: true,
  });
  await act('abandonInstances', { instances: [members[1].instance] });
  expect(warnings).toMatchObject([{ code: 'NOT_CRITICAL_ERROR' }]);
  expect([(await compute.get(GROUP)).targetSize, box.list('instances').length, box.peak('g').size]).toEqual([
    1, 2, 3,
  ]);
});

test('in a stockout the resize succeeds, and only the member says what is wrong', async () => {
  const { box, compute } = await withGroup();
  const restock = box.stockout();
  expect(await compute.change('POST', `${GROUP}/resize?size=4`)).not.toHaveProperty('error');
  const stuck = await until(async () =>
    (await compute.members(GROUP)).find(({ lastAttempt }) => lastAttempt),
  );
  expect(stuck).toMatchObject({
    currentAction: 'CREATING',
    lastAttempt: { errors: { errors: [{ code: 'ZONE_RESOURCE_POOL_EXHAUSTED' }] } },
  });
  expect([stuck.id, (await compute.get(GROUP)).status.isStable]).toEqual([undefined, false]);
  restock();
  await box.settled();
  expect(box.peak('g')).toEqual({ size: 4, vms: 4 });
});

test('a regional group evens out its zones unless told not to, and only then takes named members', async () => {
  const { box, compute, act, members } = await withGroup({ path: REGIONAL, targetSize: 6 });
  const inZone = (zone) =>
    box
      .members('g')
      .filter(({ link }) => link.includes(zone))
      .map(({ link }) => link);
  await act('deleteInstances', { instances: inZone('us-central1-a') });
  expect(inZone('us-central1-a')).toHaveLength(1);
  expect(members.filter(({ name }) => box.get('instances', name))).toHaveLength(3);

  await expect(act('createInstances', { instances: [{ name: 'extra' }] })).rejects.toThrow(/redistribution/);
  await compute.change('PATCH', REGIONAL, { updatePolicy: { instanceRedistributionType: 'NONE' } });
  await act('createInstances', { instances: [{ name: 'extra' }] });
  expect(await compute.get(REGIONAL)).toMatchObject({
    targetSize: 5,
    status: { stateful: { hasStatefulConfig: true } },
  });
});

test('an autoscaled group is resized only once its autoscaler is off', async () => {
  const { compute } = await withGroup();
  await compute.change('POST', `${ZONE}/autoscalers`, {
    name: 'a',
    target: GROUP,
    autoscalingPolicy: { maxNumReplicas: 5 },
  });
  expect((await compute.call('POST', `${GROUP}/resize?size=4`)).status).toBe(412);
  expect((await compute.call('DELETE', GROUP)).reason).toBe('resourceInUseByAnotherResource');
  await compute.change('PATCH', `${ZONE}/autoscalers?autoscaler=a`, { autoscalingPolicy: { mode: 'OFF' } });
  await compute.change('POST', `${GROUP}/resize?size=4`);
  expect(await compute.get(GROUP)).toMatchObject({
    targetSize: 4,
    status: { autoscaler: expect.stringMatching(/\/a$/) },
  });
});

test('a patch with a stale fingerprint is refused', async () => {
  const { compute } = await withGroup();
  const { fingerprint } = await compute.get(GROUP);
  await compute.change('PATCH', GROUP, { fingerprint, instanceTemplate: NEW });
  expect((await compute.call('PATCH', GROUP, { fingerprint, instanceTemplate: OLD })).status).toBe(412);
});

test('members come in pages only where the group says so, and go with the group', async () => {
  const { box, compute, members } = await withGroup({ listManagedInstancesResults: 'PAGINATED' });
  expect(members).toHaveLength(2);
  await compute.change('DELETE', GROUP);
  expect(['instances', 'disks', 'instanceGroups'].flatMap(box.list)).toEqual([]);
});
