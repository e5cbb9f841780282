import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { withPlanFile } from '../../src/run/plan-file.ts';
import { kuberoll } from '../support/cli.ts';
import { expectRolled, refusals } from '../support/expectations.ts';
import { harness, IN_PLACE, NEW, nodeCluster, OLD, operator, ownCluster } from '../support/harness.ts';
import { interruptAfter } from '../support/interruptions.ts';
import { CREATION, GROUP } from '../support/views.ts';

const PLAN = { plan: 'plan.json' };
const only = (pattern) => [expect.stringMatching(pattern)];

describe('a saved plan of a roll of nodes', () => {
  const CONFIG = {
    version: undefined,
    nodePools: [{ name: 'minion', metadata: { motd: { file: 'motd.txt' } } }],
  };
  let box, user, path, text;
  beforeAll(async () => {
    box = await nodeCluster({ nodes: 2 });
    user = operator(box, CONFIG, { files: { 'motd.txt': 'password=hunter2\n' } });
    await user.plan({ only: 'nodes', version: NEW, ...IN_PLACE, out: 'plan.json' });
    text = readFileSync((path = join(user.cwd, 'plan.json')), 'utf8');
  });
  const refusal = (options = {}, runtime = {}) =>
    refusals(box, () => user.upgrade({ ...PLAN, ...options }, runtime));
  const open = (content, command = 'upgrade') => {
    writeFileSync(join(user.cwd, 'copy.json'), content);
    return withPlanFile(command, { plan: 'copy.json' }, user);
  };

  test('holds no secret', () => {
    const { KUBELET_KEY, KUBE_PROXY_TOKEN } = box.kubeEnv(box.vmNames()[0]);
    const secrets = ['hunter2', KUBELET_KEY, KUBE_PROXY_TOKEN].filter(Boolean);
    expect(secrets.length).toBeGreaterThan(1);
    expect(secrets.filter((secret) => text.includes(secret))).toEqual([]);
  });

  test('opens however it was saved again, but not once it is edited', () => {
    const sorted = JSON.stringify(Object.fromEntries(Object.entries(JSON.parse(text)).reverse()));
    for (const content of [
      sorted,
      text.replace(/("createdAt": ".*)Z/, '$1+00:00'),
      `\uFEFF${text.replaceAll('\n', '\r\n')}`,
      Buffer.from(`\uFEFF${text}`, 'utf16le'),
    ])
      expect(open(content)).toMatchObject({ version: NEW, ...IN_PLACE });

    expect(() => open(text.replace('"maxUnavailable": 1', '"maxUnavailable": 2'))).toThrow(
      'has been changed',
    );
    expect(() => open(text.slice(0, 100))).toThrow('not valid JSON');
    expect(() => open('{"ok": true}')).toThrow('not a saved plan');
    expect(() => open(text.replace('"format": 1', '"format": 2'))).toThrow('has format 2');
    expect(() => open(text, 'apply')).toThrow('is a plan for `kuberoll upgrade`');
  });

  test('a plan of format 1 opens whole', () => {
    const fixture = readFileSync(new URL('../state/fixtures/plan-1.json', import.meta.url), 'utf8');
    const { kind, format, writtenBy, ...content } = JSON.parse(fixture);
    expect(open(fixture).planFile.saved).toEqual(content);
  });

  test('is refused with other flags, settings or scripts', async () => {
    expect(await refusal({ maxSurge: 2 })).toEqual(only(/^bad-flags: .* --max-surge/));
    expect(await refusal({}, { env: { NODE_SIZE: 'e2-standard-4' } })).toEqual(
      only(/^plan-stale: .*the settings/),
    );
    writeFileSync(join(user.cwd, 'motd.txt'), 'password=hunter3\n');
    expect(await refusal()).toEqual(only(/^plan-stale: .*the scripts of pool minion/));
    writeFileSync(join(user.cwd, 'motd.txt'), 'password=hunter2\n');
  });

  test('is refused while the group has a node that it does not know', async () => {
    const before = box.vmNames();
    box.resize(GROUP, 3);
    await box.until(() => box.nodes().length === 3);
    const added = box.vmNames().find((name) => !before.includes(name));
    expect(await refusal()).toEqual(only(new RegExp(`^plan-stale: .*would also .*drain ${added}`)));
    await box.scaleAway(added);
    box.clearHistory();
  });

  test('resumes its own stopped run, and then has nothing to do', async () => {
    await interruptAfter(box, /recreateInstances/, (runtime) => user.upgrade(PLAN, runtime));
    expect((await user.status()).resume).toBe('kuberoll upgrade --plan plan.json');

    await user.upgrade(PLAN);

    expectRolled(box, { size: 2 });
    expect(box.peakVms()).toBeLessThanOrEqual(3);
    expect((await user.history()).runs[0].plan).toBe(JSON.parse(readFileSync(path, 'utf8')).id);
    expect(await user.upgrade(PLAN)).toMatchObject({ changed: false });
  });

  test('does not redo what a rollback has undone and another upgrade has begun', async () => {
    await interruptAfter(box, /recreateInstances/, (runtime) => user.rollback(IN_PLACE, runtime));
    await user.abort();
    expect(await refusal()).toEqual(only(/^plan-stale/));
  });
});

test('a saved plan is resumed with its only master gone, but not onto an image that it never named', async () => {
  const box = await ownCluster();
  const user = operator(box, { version: NEW, nodePools: [{ name: 'minion', count: 1 }] });
  await user.plan({ refreshImage: true, out: 'plan.json' });
  await interruptAfter(box, CREATION, (runtime) => user.upgrade(PLAN, runtime));
  await box.settled();
  const publish = () => box.publishImage('ubuntu-os-cloud', 'ubuntu-2404-lts-amd64', 'ubuntu-newer');
  box.after(/^POST \S+masters\.json/, publish);

  await expect(user.upgrade(PLAN)).rejects.toMatchObject({
    code: 'plan-stale',
    message: expect.stringContaining(`give ${GROUP} the template`),
  });

  expect([box.masterVersions(), box.nodeVersions()]).toEqual([[NEW], [OLD]]);
});

test('--detailed-exitcode tells changes from none and from a refusal, which is not saved', async () => {
  const box = await harness({ cluster: { madeBy: 'kube-up-2026', version: OLD, nodes: 1 } });
  const plan = (...args) =>
    kuberoll(['plan', '--detailed-exitcode', ...args], { env: box.env, cwd: box.cwd });

  expect(await plan('-N', NEW, '--out', 'p.json')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(
      /^Cluster .*\n1 problem would stop this upgrade\.\n\nerror \[version-skew\]/,
    ),
  });
  expect(existsSync(join(box.cwd, 'p.json'))).toBe(false);
  expect(await plan('--json')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('"changed": false'),
  });
  expect(await plan(NEW, '--out', 'p.json')).toMatchObject({
    status: 2,
    stdout: expect.stringContaining('run `kuberoll upgrade --plan p.json`'),
  });
});
