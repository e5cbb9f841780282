import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { FolderStore } from '../../src/state/folder.ts';
import { editHistory, MOST_RUNS, readHistory, withRun } from '../../src/state/history.ts';
import { kuberoll, scratch } from '../support/cli.ts';
import { expectRolled } from '../support/expectations.ts';
import { IN_PLACE, NEW, nodeCluster, operator } from '../support/harness.ts';
import { interruptAfter, killAfter, killAt } from '../support/interruptions.ts';

const RECREATE = /recreateInstances/;
const outcomes = async (user) => (await user.history()).runs.map(({ outcome }) => outcome);

test('each invocation that took the lock has one entry, and `status` tells how the last one stopped', async () => {
  const box = await nodeCluster({ nodes: 3 }, { bootSeconds: 45 });
  const [first, second, third] = box.vmNames();
  const env = { USER: 'alice' };
  const upgrade = (runtime) => box.upgrade(IN_PLACE, { ...runtime, env });
  await box.plan();
  await expect(box.upgrade({}, { confirm: async () => false })).rejects.toThrow('Nothing was changed');
  expect(await box.history()).toEqual({ runs: [] });

  await killAt(box, 'before', 3, upgrade);
  await interruptAfter(box, RECREATE, upgrade);
  box.configure({ upgrade: { hooks: { postReady: `[ $1 != ${second} ] || { echo hunter2; exit 3; }` } } });
  await expect(upgrade()).rejects.toThrow('hunter2');

  const resume = `kuberoll upgrade -N --config cluster.yaml ${NEW} --max-surge 0 --max-unavailable 1`;
  expect(await box.status({ state: 'gs://demo-kuberoll' })).toMatchObject({
    resume: `${resume} --state gs://demo-kuberoll`,
    lastRun: { by: `alice@${hostname()}`, outcome: 'failed', reason: { code: 'hook-failed' } },
  });
  const { stdout } = await kuberoll(['status'], { env: box.env, cwd: box.cwd });
  expect(stdout).toMatch(new RegExp(`begun by alice@.*, failed at ${second}, with . of . machines done`));
  expect(stdout).toContain(`[hook-failed] The postReady hook for ${second}`);
  expect(stdout).toContain(`Finish it with \`${resume}\``);
  expect(box.objectText('kubernetes/history.json')).not.toContain('hunter2');

  box.configure({ upgrade: { hooks: { postReady: 'true' } } });
  let during;
  box.after(RECREATE, async () => void (during = await box.history()));
  await upgrade();

  expect(during.runs[0]).toMatchObject({ outcome: 'running', endedAt: null });
  expect(await outcomes(box)).toEqual(['done', 'failed', 'interrupted', 'killed']);
  expect((await box.history()).runs[2]).toMatchObject({
    command: 'upgrade',
    summary: 'replace 3 nodes',
    version: NEW,
    position: { at: [first], done: 0, total: 3 },
  });
  expect((await box.status()).resume).toBeUndefined();
  expect((await kuberoll(['history'], { env: box.env })).stdout).toMatch(
    /^STARTED +TOOK +BY +COMMAND +OUTCOME\n\S+Z +\S+ +alice@\S+ +upgrade v1.34.3 +done\n {2}replace 2 nodes\n/,
  );
  expect(box.bootCounts()[third]).toBe(1);
});

test("a killed run's position comes from its last lease, and the next run keeps it", async () => {
  const box = await nodeCluster({ nodes: 2 }, { bootSeconds: 45 });
  const [first] = box.vmNames();
  const unlock = box.unlock;
  box.unlock = () => box.clock.sleep(150_000);
  await killAfter(box, /^POST \S+lock\.json/, 2, (runtime) => box.upgrade(IN_PLACE, runtime));
  const killed = {
    outcome: 'killed',
    endedAt: expect.any(String),
    position: { at: [first], done: 0, total: 2 },
  };
  expect((await box.status()).lastRun).toMatchObject(killed);

  await box.upgrade(IN_PLACE);

  expect(await unlock()).toEqual({ unlocked: false });
  expect((await box.history()).runs).toMatchObject([{ outcome: 'done' }, killed]);
});

test('a history that cannot be written only warns', async () => {
  const box = await nodeCluster({ nodes: 1 });
  box.fault({ match: /^POST \S+history\.json/, status: 403 });

  await box.upgrade(IN_PLACE);

  expectRolled(box, { size: 1 });
  expect(box.findings()).toContainEqual(expect.objectContaining({ severity: 'warning', code: 'history' }));
});

test('a plan that has gone stale is on record as refused, and `status` passes over it', async () => {
  const box = await nodeCluster({ nodes: 1 });
  const confirm = () =>
    operator(box)
      .upgrade({ only: 'nodes', version: NEW })
      .then(() => true);

  await expect(box.upgrade({}, { confirm })).rejects.toMatchObject({ code: 'plan-stale' });

  expect(await outcomes(box)).toEqual(['refused', 'done']);
  expect((await box.status()).lastRun.outcome).toBe('done');
});

test('the oldest runs are dropped', () => {
  const all = Array.from({ length: MOST_RUNS + 1 }, (_, at) => ({
    id: `${at}`,
    startedAt: new Date(at).toISOString(),
  }));
  expect(all.reduce(withRun, [])).toEqual(all.slice(1).reverse());
});

test('a history of format 1 opens whole, and what a later release added survives a rewrite', async () => {
  const { runs } = JSON.parse(
    readFileSync(new URL('../state/fixtures/history-1.json', import.meta.url), 'utf8'),
  );
  const later = { ...runs[0], id: 'later', startedAt: '2027-01-01T00:00:00.000Z', outcome: 'novel', more: 1 };
  const store = new FolderStore(
    scratch({ 'history.json': JSON.stringify({ format: 1, runs: [later, ...runs] }) }),
  );

  await editHistory(store, (known) => [...known]);

  expect(await readHistory(store, 0)).toEqual([later, ...runs]);
});

test('a pause is on record with its reason, and the command to go on leaves the pause out', async () => {
  const box = await nodeCluster({ nodes: 2 });

  const { paused } = await box.upgrade({ ...IN_PLACE, pauseAfter: 1 });

  expect(await box.status()).toMatchObject({
    resume: 'kuberoll upgrade -N --max-surge 0 --max-unavailable 1',
    lastRun: {
      outcome: 'paused',
      reason: { message: paused.reason },
    },
  });
});
