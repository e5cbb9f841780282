// The adversary's judge must convict a careless client, and acquit a careful one.
import { caseOf } from '../support/adversary/cases.ts';
import { Judge } from '../support/adversary/judge.ts';
import { play } from '../support/adversary/play.ts';
import { Run } from '../support/adversary/run.ts';
import { IN_PLACE, nodeCluster, web } from '../support/harness.ts';
import { computeOf, GROUP } from './client.ts';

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
