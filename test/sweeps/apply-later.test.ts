// The stages of `apply` that are planned again in mid-run are held to what the user agreed to.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deployment } from '../sandbox/kubernetes/support/objects.ts';
import { refusals } from '../support/expectations.ts';
import { NEW, OLD, project } from '../support/harness.ts';
import { interruptAfter } from '../support/interruptions.ts';
import { CREATION, GROUP } from '../support/views.ts';
import { failsOnNew } from '../support/workloads.ts';

const [SAVE, PLAN] = [{ dryRun: true, out: 'plan.json' }, { plan: 'plan.json' }];
const PRUNE = { prune: true };
const GROUP_CREATION = /^POST \S+\/instanceGroupManagers(\?|$)/;
const ADDONS = { old: 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: old }\n' };
const pool = (name, more = {}) => ({ name, count: 1, ...more });
const sizeOf = (box) => box.get('instanceGroupManagers', GROUP).targetSize;
const stale = (pattern) => ({ code: 'plan-stale', message: expect.stringMatching(pattern) });

async function edited(before, after) {
  const box = await project({ nodePools: [pool('minion')], ...before });
  await box.apply();
  // The sandbox's masters do not apply add-ons as they boot.
  if (before.addons) box.cluster.apply([{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'old' } }]);
  box.configure(after);
  box.clearHistory();
  return box;
}

/** Agrees to the plan, and to nothing after it. */
function agreeOnce() {
  const questions = [];
  return { questions, confirm: async (question) => questions.push(question) === 1 };
}

test('a pool that someone grows in mid-run is not shrunk unasked', async () => {
  const box = await edited({}, { nodePools: [pool('minion'), pool('more')] });
  box.after(GROUP_CREATION, () => box.resize(GROUP, 3));

  await expect(box.apply()).rejects.toMatchObject(stale(`shrink ${GROUP} in us-central1-b to 1`));
  expect(sizeOf(box)).toBe(3);

  await box.apply();
  expect(sizeOf(box)).toBe(1);
});

test('a saved plan that adds a pool and moves the version resumes, but takes on no shrink', async () => {
  const box = await edited({}, { version: NEW, nodePools: [pool('minion'), pool('more')] });
  await box.apply(SAVE);
  await interruptAfter(box, GROUP_CREATION, (runtime) => box.apply(PLAN, runtime));
  await box.settled();

  box.resize(GROUP, 2);
  await box.until(() => box.nodes().length === 3);
  expect(await refusals(box, () => box.apply(PLAN))).toEqual([
    expect.stringMatching(/^plan-stale: .*shrink/),
  ]);
  await box.scaleAway(box.members(GROUP).at(-1).name);
  await box.settled();

  expect((await box.apply(PLAN)).status).toBe('done');
  expect(box.nodeVersions()).toEqual([NEW, NEW]);
});

test('a script that changes under a saved plan in mid-run reaches no node', async () => {
  const minion = pool('minion', { metadata: { motd: { file: 'motd.txt' } } });
  const box = await edited({}, { nodePools: [minion, pool('more')] });
  const write = (text) => writeFileSync(join(box.cwd, 'motd.txt'), text);
  write('reviewed');
  await box.apply(SAVE);
  const before = box.members(GROUP);
  box.after(GROUP_CREATION, () => write('not reviewed'));

  await expect(box.apply(PLAN)).rejects.toMatchObject(stale(`give ${GROUP} the template`));

  expect(box.members(GROUP)).toEqual(before);
});

test("an add-on's objects that could not be listed for want of a master are asked about", async () => {
  const box = await edited({ masters: { count: 3 }, addons: ADDONS }, { addons: {} });
  await box.remove({ vm: box.masters().at(-1).name });
  const { questions, confirm } = agreeOnce();

  await expect(box.apply(PRUNE, { confirm })).rejects.toMatchObject({ code: 'declined' });

  expect(questions[1]).toBe('Also delete ConfigMap default/old?');
  expect(box.cluster.get('configmaps', 'old')).toBeDefined();
});

test('an add-on is pruned in the same run in which one master becomes three', async () => {
  const box = await edited({ addons: ADDONS }, { masters: { count: 3 }, addons: {} });
  expect(box.cluster.get('configmaps', 'old')).toBeDefined();

  await box.apply({ ...PRUNE, ...SAVE });
  await box.apply(PLAN);

  expect(box.cluster.get('configmaps', 'old')).toBeUndefined();
  expect(await box.apply({ ...PRUNE, dryRun: true })).toMatchObject({ changed: false });
});

describe('a chain', () => {
  const CHAIN = { ...PRUNE, chain: true };

  test('that is resumed asks before it prunes', async () => {
    const box = await edited(
      { version: 'v1.32.3', nodePools: [pool('minion'), pool('old')] },
      { version: NEW, nodePools: [pool('minion')] },
    );
    await interruptAfter(box, CREATION, (runtime) => box.apply(CHAIN, runtime));
    await box.settled();
    const questions = [];

    await box.apply(CHAIN, { confirm: async (question) => questions.push(question) > 0 });

    expect(questions.slice(1)).toEqual(['Also delete kubernetes-old-group in us-central1-b?']);
    expect(box.namesOf('instanceGroupManagers')).toEqual([GROUP]);
  });

  test('leaves an upgrade alone that was begun by hand', async () => {
    const box = await edited({ version: 'v1.32.3' }, { version: NEW });
    await interruptAfter(box, CREATION, (runtime) => box.upgrade({ version: OLD }, runtime));
    await box.settled();

    expect(await refusals(box, () => box.apply(CHAIN))).toEqual([expect.stringMatching(/^unfinished/)]);
  });
});

test('a chain that is resumed does not shrink a pool that someone grows in its last step', async () => {
  const box = await edited({ version: 'v1.32.3' }, { version: NEW });
  await interruptAfter(box, CREATION, (runtime) => box.apply({ chain: true }, runtime));
  await box.settled();
  const isLastMaster = ({ method, path, body }) => CREATION.test(`${method} ${path}`) && body.includes(NEW);
  box.after(isLastMaster, () => box.resize(GROUP, 2));

  await expect(box.apply({ chain: true })).rejects.toMatchObject(stale(`shrink ${GROUP}`));
  expect(sizeOf(box)).toBe(2);
});

test('a component that has gained a user since the question is not removed', async () => {
  const box = await edited(
    { components: { cloudController: true } },
    { components: { cloudController: false } },
  );
  const spec = { type: 'LoadBalancer', ports: [{ port: 80 }] };
  // The nodes are replaced first, and the controller goes last.
  box.after(/deleteInstances/, () =>
    box.cluster.apply([{ kind: 'Service', metadata: { name: 'web' }, spec }]),
  );

  await expect(box.apply()).rejects.toMatchObject({ findings: [{ code: 'component-in-use' }] });
  expect(box.cluster.list('daemonsets')).toHaveLength(1);
});

test('a shrink keeps a drained VM if something else has taken another away meanwhile', async () => {
  const box = await edited({ nodePools: [pool('minion', { count: 2 })] }, { nodePools: [pool('minion')] });
  box.before(/^POST \S+\/events/, () =>
    box.scaleAway(box.vmNames().find((vm) => !box.cordoned().includes(vm))),
  );

  await box.apply();

  expect([sizeOf(box), box.cordoned()]).toEqual([1, []]);
});

test.each([
  ['nodes', 'workload-unhealthy'],
  ['masters', 'master-unhealthy'],
])(
  'a rollback of the %s after a failure, if it is stopped, is finished by the same `apply`',
  async (role, code) => {
    const upgrade = { onFailure: 'rollback', healthTimeout: '5s' };
    const box = await edited({ masters: { count: role === 'masters' ? 3 : 1 } }, { version: NEW, upgrade });
    box.cluster.apply([deployment('web', 1, failsOnNew())]);
    box.cluster.settle();
    box.breakBoots(
      'no',
      ({ name, metadata }) => name.endsWith('-003') && JSON.stringify(metadata).includes(NEW),
    );
    await interruptAfter(
      box,
      ({ body }) => body.includes('"rolling-back"'),
      (runtime) => box.apply({}, runtime),
    );
    await box.settled();
    expect((await box.status()).resume).toMatch(/^kuberoll rollback/);

    await expect(box.apply()).rejects.toMatchObject({
      code,
      remedy: expect.stringContaining('was rolled back.'),
    });

    expect(new Set([...box.masterVersions(), ...box.nodeVersions()])).toEqual(new Set([OLD]));
  },
);
