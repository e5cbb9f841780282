// The adversary's judge must convict a careless client, and acquit a careful one.
import { Kube } from '../../src/kube/client.ts';
import { connectionTo } from '../../src/session/session.ts';
import { caseOf } from '../support/adversary/cases.ts';
import { Judge } from '../support/adversary/judge.ts';
import { play } from '../support/adversary/play.ts';
import { Run } from '../support/adversary/run.ts';
import { IN_PLACE, nodeCluster, SURGE, web } from '../support/harness.ts';
import { testRuntime } from '../support/runtime.ts';
import { MASTER } from '../support/views.ts';
import { computeOf, GROUP, ZONE } from './client.ts';

async function judged(manifests) {
  const box = await nodeCluster({}, { manifests, bootSeconds: 60 });
  const judge = new Judge(
    box,
    { role: 'nodes', madeBy: 'kube-up', nodes: 3, limits: IN_PLACE, change: 'version' },
    () => {},
  );
  const run = new Run('upgrade');
  box.before(/./, (call) => judge.beforeRequest(call), Infinity);
  box.after(/./, (call) => judge.afterRequest(call, run), Infinity);
  await box.clock.sleep(1000);
  const recreate = (vm) =>
    computeOf(box).change('POST', `${GROUP}/recreateInstances`, {
      instances: [box.get('instances', vm).selfLink],
    });
  const cordon = (vm, unschedulable) => box.cluster.patch('nodes', vm, { spec: { unschedulable } });
  return { box, judge, run, recreate, cordon, kinds: () => judge.violations.map(({ kind }) => kind) };
}

test('VMs that are recreated with their pods, too many at once and without the lock, are each held against it', async () => {
  const { box, run, recreate, kinds } = await judged(web());
  const [first, second] = box.vmNames();
  await recreate(first);
  expect(kinds()).toEqual(['undrained']);

  run.lockBrokenAt = box.clock.now();
  await box.clock.sleep(500);
  await recreate(second);
  expect(kinds()).toEqual(['undrained', 'no-lock', 'undrained', 'max-unavailable']);
});

test.each([
  [0, []],
  [500, ['uncordoned']],
])('an uncordon %i ms before the request gives %j', async (ms, expected) => {
  const { box, recreate, cordon, kinds } = await judged([]);
  const [vm] = box.vmNames();
  cordon(vm, true);
  cordon(vm, false);
  await box.clock.sleep(ms);
  await recreate(vm);
  expect(kinds()).toEqual(expected);
});

test('a VM that is already dead may be recreated undrained, but an upgrade is not done by saying so', async () => {
  const { box, judge, run, recreate, kinds } = await judged(web());
  const [vm] = box.vmNames();
  await box.crashNode(vm);
  await recreate(vm);
  expect(kinds()).toEqual([]);

  judge.afterRun(run, 'done');
  expect(new Set(kinds())).toEqual(new Set(['false-done/template', 'false-done/outdated']));
});

test('with no adversary, the product is acquitted', async () => {
  const { violations, trace } = await play({ ...caseOf(11), episodes: [] });
  expect([violations, trace.at(-1)]).toEqual([[], expect.stringContaining('ended done')]);
});

test('a pod that is deleted past its PodDisruptionBudget is held against it, and one within it is not', async () => {
  const { box, judge, kinds } = await judged(web());
  const runtime = testRuntime({ env: box.env, clock: box.clock });
  const kube = new Kube(connectionTo(runtime), runtime);
  const deletePod = ({ metadata }) => kube.delete(`/api/v1/namespaces/default/pods/${metadata.name}`);
  const [first, second] = box.cluster.list('pods').filter(({ metadata }) => metadata.namespace === 'default');
  await deletePod(first);
  judge.finish();
  expect(kinds()).toEqual([]);

  await deletePod(second);
  judge.finish();
  expect(kinds()).toEqual(['pdb']);
});

test('a group that is grown by more than its surge is held against it', async () => {
  const { box, judge, kinds } = await judged([]);
  judge.spec.limits = SURGE;
  await computeOf(box).change('POST', `${GROUP}/resize?size=4`);
  expect(kinds()).toEqual([]);

  await computeOf(box).change('POST', `${GROUP}/resize?size=5`);
  expect(kinds()).toEqual(['max-surge']);
});

test.each([
  ['killed', []],
  ['failed', ['master-without-vm']],
  ['done', ['false-done/master-without-vm']],
])('a run that deletes a master and ends as %s gives %j', async (outcome, expected) => {
  const { box, judge, run, kinds } = await judged([]);
  judge.spec.role = 'masters';
  await computeOf(box).change('DELETE', `${ZONE}/instances/${MASTER}`);

  judge.afterRun(run, outcome);

  expect(kinds().filter((kind) => kind.endsWith('master-without-vm'))).toEqual(expected);
});
