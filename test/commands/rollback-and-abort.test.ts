import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { budget, deployment, NEVER_READY } from '../sandbox/kubernetes/support/objects.ts';
import { expectNodesHealthy, expectRolled } from '../support/expectations.ts';
import { IN_PLACE, NEW, nodeCluster, OLD, SURGE, web } from '../support/harness.ts';
import { interruptAfter, killAfter } from '../support/interruptions.ts';
import { GROUP } from '../support/views.ts';

const manager = (box) => box.get('instanceGroupManagers', GROUP);
const templates = (box) =>
  box
    .list('instanceTemplates')
    .map(({ name }) => name)
    .filter((name) => name.includes('minion'));

test('a rollback returns every node to the former template, and a second changes nothing', async () => {
  const box = await nodeCluster({}, { manifests: web() });
  const { instanceTemplate } = manager(box);
  await box.upgrade();

  expect((await box.rollback()).nodes.replaced).toHaveLength(3);

  expect(box.nodeVersions()).toEqual([OLD, OLD, OLD]);
  expect(manager(box).instanceTemplate).toBe(instanceTemplate);
  expectNodesHealthy(box, { size: 3 });
  expect(await box.rollback()).toMatchObject({ changed: false });
});

test('with no upgrade on record there is nothing to roll back to, and that is an error', async () => {
  const box = await nodeCluster();
  await expect(box.rollback()).rejects.toMatchObject({ code: 'no-upgrade' });
});

test('the former template is kept until the next upgrade', async () => {
  const box = await nodeCluster({ nodes: 1 });
  await box.upgrade({ version: 'v1.34.1' });
  expect(templates(box)).toEqual(['kubernetes-minion-template', 'kubernetes-minion-template-v1-34-1']);

  await box.upgrade();

  expect(templates(box)).toEqual([
    'kubernetes-minion-template-v1-34-1',
    'kubernetes-minion-template-v1-34-3',
  ]);
});

test('a second attempt with another script still rolls back to what ran before the first', async () => {
  const box = await nodeCluster({}, {}, { 'note.txt': 'fixed\n' });
  await interruptAfter(box, /recreateInstances/, (runtime) => box.upgrade(IN_PLACE, runtime));
  await box.settled();
  await box.upgrade({ ...IN_PLACE, metadataFromFile: ['note=note.txt'] });

  await box.rollback();

  expect(box.nodeVersions()).toEqual([OLD, OLD, OLD]);
});

describe.each([IN_PLACE, SURGE])('a run with %j that is killed half-way', (limits) => {
  async function halfRolled(cluster = {}) {
    const box = await nodeCluster({ nodes: 4, ...cluster }, { manifests: web(4) });
    const theirs = box.vmNames()[3];
    box.cluster.patch('nodes', theirs, { spec: { unschedulable: true } });
    await killAfter(box, /eviction/, 2, (runtime) => box.upgrade(limits, runtime));
    return { box, theirs };
  }

  test("is left tidy by abort, with the operator's own cordon in place", async () => {
    const { box, theirs } = await halfRolled({ regional: true });
    expect(box.cordoned()).toHaveLength(2);

    await box.abort();

    expectNodesHealthy(box, { size: 4, stillCordoned: [theirs] });
    expect(new Set(box.nodeVersions())).toEqual(new Set([OLD, NEW]));
    expect(manager(box).updatePolicy.instanceRedistributionType).toBe('PROACTIVE');
    expect(await box.abort()).toMatchObject({ changed: false });
  });

  test('is undone by rollback', async () => {
    const { box, theirs } = await halfRolled({ updateType: 'PROACTIVE' });

    await box.rollback();

    expectNodesHealthy(box, { size: 4, stillCordoned: [theirs] });
    expect(box.nodeVersions()).toEqual([OLD, OLD, OLD, OLD]);
    expect(manager(box).updatePolicy.type).toBe('PROACTIVE');
  });

  test('is not made PROACTIVE again by abort, which would replace nodes undrained, until it is finished', async () => {
    const { box, theirs } = await halfRolled({ updateType: 'PROACTIVE' });

    await box.abort();
    expect(manager(box).updatePolicy.type).toBe('OPPORTUNISTIC');
    expect(box.events).toContainEqual({
      kind: 'finding',
      finding: expect.objectContaining({ code: 'group-settings' }),
    });

    await box.upgrade(limits);
    expect(manager(box).updatePolicy.type).toBe('PROACTIVE');
    expectNodesHealthy(box, { size: 4, stillCordoned: [theirs] });
  });

  test('and loses its journal is rediscovered from the cluster', async () => {
    const box = await nodeCluster({ nodes: 4, updateType: 'PROACTIVE' }, { manifests: web(4) });
    const env = { KUBEROLL_STATE: 'state' };
    await killAfter(box, /eviction/, 2, (runtime) => box.upgrade(limits, { ...runtime, env }));
    rmSync(join(box.cwd, 'state'), { recursive: true });

    await box.upgrade(limits, { env });

    expectRolled(box, { size: 4 });
    expect(manager(box).updatePolicy.type).toBe('PROACTIVE');
    await box.rollback({}, { env });
    expect(box.nodeVersions()).toEqual([OLD, OLD, OLD, OLD]);
  });
});

test('abort after a canary that never joined points the group at its old template again', async () => {
  const box = await nodeCluster({ updateType: 'PROACTIVE' });
  const before = structuredClone(manager(box));
  box.breakBoots('broken');
  await expect(box.upgrade({ bootTimeout: '30s' })).rejects.toMatchObject({ code: 'never-joined' });

  await box.abort();

  expect(manager(box)).toMatchObject({
    instanceTemplate: before.instanceTemplate,
    updatePolicy: before.updatePolicy,
  });
  expectNodesHealthy(box, { size: 3 });
});

test('an interrupt during a drain puts the node back in service and frees the lock', async () => {
  const box = await nodeCluster({}, { manifests: web() });

  await interruptAfter(box, /eviction/, (runtime) => box.upgrade(IN_PLACE, runtime));

  expect([box.cordoned(), box.boots]).toEqual([[], []]);
  expect(await box.unlock()).toEqual({ unlocked: false });
  await box.upgrade(IN_PLACE);
  expectRolled(box);
});

test('a rollback that is stopped while its own VM boots is not refused over that VM', async () => {
  const box = await nodeCluster({ nodes: 2 });
  await box.upgrade();
  box.breakBoots('slow');
  await interruptAfter(box, /resize/, (runtime) => box.rollback({}, runtime));
  await box.settled();

  await expect(box.rollback({}, { confirm: async () => false })).rejects.toMatchObject({ code: 'declined' });
});

test('a rollback gets past a budget that the pods which the upgrade broke have used up', async () => {
  const box = await nodeCluster({ nodes: 2 });
  await box.upgrade();
  box.cluster.apply([deployment('web', 2, { annotations: NEVER_READY }), budget('web', { minAvailable: 1 })]);
  box.cluster.settle();

  await box.rollback({ drainTimeout: '30s' });

  expect(box.requests.some(({ path, status }) => path.endsWith('/eviction') && status === 429)).toBe(true);
  expect([box.nodeVersions(), box.ledger().brokenBudgets]).toEqual([[OLD, OLD], []]);
});
