// A rollback undoes the last upgrade, and nothing that an earlier one did.
import { deployment } from '../sandbox/kubernetes/support/objects.ts';
import { NEW, OLD, project } from '../support/harness.ts';
import { interruptAfter, killAfter } from '../support/interruptions.ts';
import { GROUP, MASTER } from '../support/views.ts';
import { failsOnNew } from '../support/workloads.ts';

const pool = (name, more = {}) => ({ name, count: 1, ...more });
const RECORD = 'kubernetes/masters.json';
const TEAM = { team: 'web' };
const LARGER = { machineType: 'e2-standard-4' };
const AUTOMATIC = { onFailure: 'rollback', healthTimeout: '5s' };
const typeOf = (box, vm) => box.get('instances', vm).machineType.split('/').pop();
const versionsIn = (box, group) =>
  box.members(group).map(({ name }) => box.nodeOf(name).status.nodeInfo.kubeletVersion);

async function made(nodePools = [pool('minion'), pool('other')]) {
  const box = await project({ nodePools });
  await box.up();
  return box;
}

test('an earlier change of the masters alone stays', async () => {
  const box = await made([pool('minion')]);
  box.configure({ masters: LARGER });
  await box.apply();
  box.configure({ nodePools: [pool('minion', LARGER)] });
  await box.apply();

  await box.rollback();

  expect([typeOf(box, MASTER), typeOf(box, box.members(GROUP)[0].name)]).toEqual([
    'e2-standard-4',
    'e2-standard-2',
  ]);
});

test('after a backup that failed, there is nothing to undo', async () => {
  const box = await made([pool('minion')]);
  await box.upgrade({ version: NEW });
  box.fault({ match: /^POST \S+(createSnapshot|snapshots)/, status: 400, reason: 'invalid', times: 1 });
  await expect(box.upgrade({ version: NEW, force: true })).rejects.toMatchObject({ code: 'rejected' });

  await box.rollback();

  expect([box.masterVersions(), box.nodeVersions()]).toEqual([[NEW], [NEW]]);
  expect((await box.status()).resume).toBeUndefined();
});

test("a pool stays that only had a VM on its way during another's upgrade", async () => {
  const box = await made();
  await box.upgrade({ version: NEW });
  box.configure({ version: NEW, nodePools: [{ name: 'minion' }, pool('other', LARGER)] });
  box.resize(GROUP, 2);
  await box.upgrade({ only: 'nodes', waive: ['health'] });
  await box.settled();

  await box.rollback();

  expect(versionsIn(box, GROUP)).toEqual([NEW, NEW]);
});

describe('--on-failure rollback', () => {
  test('that is resumed by an upgrade of another pool leaves that pool alone', async () => {
    const box = await made([pool('minion', { nodeLabels: TEAM }), pool('other')]);
    await box.upgrade({ version: NEW, only: 'masters' });
    await box.upgrade({ version: NEW, pools: ['other'] });
    const spec = { nodeSelector: TEAM };
    box.cluster.apply([deployment('web', 1, { ...failsOnNew(), spec })]);
    box.cluster.settle();
    const failing = { ...AUTOMATIC, version: NEW, pools: ['minion'] };
    await interruptAfter(box, /eviction/, (runtime) => box.upgrade(failing, runtime), 1);

    await expect(box.upgrade({ ...failing, pools: ['other'] })).rejects.toMatchObject({
      code: 'workload-unhealthy',
    });

    expect([GROUP, 'kubernetes-other-group'].flatMap((group) => versionsIn(box, group))).toEqual([OLD, NEW]);
  });

  test('is forgotten once it is done, though another pool is paused', async () => {
    const box = await made([pool('minion', { nodeLabels: TEAM }), pool('other', { count: 2 })]);
    await box.upgrade({ version: NEW, only: 'masters' });
    const paused = { ...AUTOMATIC, version: NEW, pools: ['other'] };
    await box.upgrade({ ...paused, pauseAfter: 1 });
    const spec = { nodeSelector: TEAM };
    box.cluster.apply([deployment('web', 1, { ...failsOnNew(), spec })]);
    box.cluster.settle();
    await expect(box.upgrade({ ...paused, pools: ['minion'] })).rejects.toMatchObject({
      code: 'workload-unhealthy',
    });

    expect(await box.upgrade(paused)).toMatchObject({ status: 'done' });
  });

  test('of the masters, killed at its very end, does not refuse upgrades for ever', async () => {
    const box = await made([pool('minion')]);
    const fix = box.breakBoots('no', ({ metadata }) => JSON.stringify(metadata).includes(NEW));
    const options = { ...AUTOMATIC, version: NEW };
    const isRolledBack = ({ method }) =>
      method !== 'GET' &&
      box.objectNames().includes(RECORD) &&
      JSON.parse(box.objectText(RECORD)).upgrade?.state === 'rolled-back';
    expect(await killAfter(box, isRolledBack, 1, (runtime) => box.upgrade(options, runtime))).toBe(true);
    fix();
    await expect(box.upgrade(options)).rejects.toMatchObject({ code: 'master-unhealthy' });

    expect(await box.upgrade(options)).toMatchObject({ status: 'done' });
  });
});
