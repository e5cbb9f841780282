// `npm run test:gce` is for a real project. Here it runs against the sandbox, where every belief must hold.
import { join } from 'node:path';
import { until } from '../sandbox/client.ts';
import { ROOT, start } from '../support/cli.ts';
import { startSandbox } from '../support/sandbox.ts';

const AGREED = ['--project', 'demo', '--yes'];

const sandbox = () => startSandbox({ bootSeconds: 0.02, newAccountSeconds: 0 });
const acceptance = (box, args, env = {}) =>
  start(process.execPath, [join(ROOT, 'scripts/gce/run.js'), ...args], { env: { ...box.env, ...env } });

/** The report, as `verdict: title`. */
const verdictsOf = ({ stdout }) =>
  [...stdout.replace(/.*\nReport\n/s, '').matchAll(/^ {2}(\S.*?) {2,}(.*?)(?: \(\d+s\))?$/gm)].map(
    ([, verdict, title]) => `${verdict}: ${title}`,
  );

test('it makes nothing without a named project and a yes', async () => {
  const box = await sandbox();
  const unnamed = await acceptance(box, ['--yes']).done;
  expect(unnamed).toMatchObject({ status: 1, stderr: expect.stringContaining('--project') });
  expect((await acceptance(box, [...AGREED, '--clean', 'kubernetes']).done).status).toBe(1);
  expect(box.requests).toEqual([]);

  const unasked = await acceptance(box, ['--project', 'demo']).done;
  expect(unasked).toMatchObject({ status: 1, stderr: expect.stringContaining('--yes') });
  expect(unasked.stdout).toMatch(/VM kuberoll-test-\w{6}-master/);
  expect(box.writes()).toEqual([]);
});

test("it passes, heeds no variable of another cluster's, and leaves nothing", async () => {
  const box = await sandbox();
  const before = box.inventory();
  const result = await acceptance(box, AGREED, { KUBE_GCE_INSTANCE_PREFIX: 'prod', PROJECT: 'prod' }).done;
  const verdicts = verdictsOf(result);
  expect(verdicts.filter((verdict) => !verdict.startsWith('held'))).toEqual(
    ['up', 'beliefs', 'upgrade', 'rollback', 'restore', 'down', 'nothing is left'].map(
      (step) => `passed: ${step}`,
    ),
  );
  expect([result.status, verdicts.length > 20]).toEqual([0, true]);
  expect(box.requests.filter(({ path }) => /\bprod\b/.test(path))).toEqual([]);
  expect([box.inventory(), box.list('snapshots')]).toEqual([before, []]);
}, 600_000);

test('it reports a belief that does not hold, and cleans up after an interrupt', async () => {
  const box = await sandbox();
  const before = box.inventory();
  box.world.compute.settings.metadataLimit = 100_000;
  const { child, output, done } = acceptance(box, AGREED);
  box.before(/^POST \S+\/recreateInstances/, () => void child.kill('SIGINT'));
  await until(() => output.stdout.includes('\nup\n'));
  const result = await done;
  expect(verdictsOf(result).filter((verdict) => !verdict.startsWith('held'))).toEqual([
    'passed: up',
    expect.stringMatching(/^did not hold: A metadata value may have/),
    'FAILED: beliefs',
    'passed: down',
    'passed: nothing is left',
  ]);
  expect([result.status, box.inventory()]).toEqual([1, before]);
}, 600_000);

test('it names what it could not delete, and --clean finishes the job', async () => {
  const box = await sandbox();
  const before = box.inventory();
  box.stockout();
  const lift = box.fault({ match: 'DELETE .*/addresses/', status: 400, times: 99 });
  const failed = await acceptance(box, AGREED).done;
  expect(verdictsOf(failed)).toEqual(['FAILED: up', 'FAILED: down', 'FAILED: nothing is left']);

  lift();
  const [, name] = /addresses\/(kuberoll-test-\w{6}).*Run it again with --clean \1/s.exec(failed.stdout);
  expect((await acceptance(box, [...AGREED, '--clean', name]).done).status).toBe(0);
  expect(box.inventory()).toEqual(before);
}, 600_000);
