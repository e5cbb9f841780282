import { stepsBefore } from '../../src/commands/chain-route.ts';
import { codesOf, expectMastersHealthy, expectNodesHealthy, refusals } from '../support/expectations.ts';
import { operator, project } from '../support/harness.ts';
import { interruptAfter } from '../support/interruptions.ts';
import { CREATION } from '../support/views.ts';

const [FROM, TARGET] = ['v1.31.4', 'v1.35.0'];
const short = (steps) => steps.map(({ only, version }) => `${only[0]}${version.split('.')[1]}`).join(' ');

test.each([
  [33, 33, 34, ''],
  [34, 34, 33, ''],
  [31, 31, 34, 'm32 m33'],
  [31, 31, 35, 'm32 m33 m34 n34'],
  [34, 31, 35, 'n34'],
  [31, undefined, 36, 'm32 m33 m34 m35'],
  [22, 22, 29, 'm23 m24 n24 m25 m26 n26 m27 m28'],
])('masters at 1.%i and nodes at 1.%s reach 1.%i after "%s"', async (master, kubelet, target, expected) => {
  const release = (minor) => minor && `v1.${minor}.0`;
  const versions = { master: release(master), kubelet: release(kubelet) };
  expect(short(await stepsBefore(release(target), versions, async (minor) => release(minor)))).toBe(expected);
});

describe('a cluster that is four minor versions behind', () => {
  const CHAIN = { chain: true, version: TARGET };
  let box;
  beforeAll(async () => {
    box = await project({ version: FROM, nodePools: [{ name: 'minion', count: 1 }] });
    await box.up();
    box.clearHistory();
  });

  test('has every step checked before the first change', async () => {
    expect(codesOf(await box.plan({ version: TARGET }))).toContain('version-skew');
    expect(codesOf(await box.plan({ ...CHAIN, only: 'masters' }))).toEqual(['version-skew']);
    const undo = box.withhold('kube-apiserver:v1.34.3');
    expect(await refusals(box, () => box.upgrade(CHAIN))).toEqual([
      expect.stringMatching(/^artifacts: .*v1\.34\.3/s),
    ]);
    undo();

    const plan = await box.plan({ ...CHAIN, allowEtcdUpgrade: true, out: 'plan.json' });
    expect(plan).toMatchObject({ ok: true, changed: true, version: TARGET, estimateMs: 60 * 60_000 });
    expect(short(plan.chain)).toBe('m32 m33 m34 n34');
  });

  test('gets there through stops in a master, between steps and in the nodes, and boots nothing twice', async () => {
    const saved = (runtime) => box.upgrade({ plan: 'plan.json' }, runtime);
    await interruptAfter(box, CREATION, saved);
    await box.settled();
    await interruptAfter(box, /^POST \S+journal\.json/, saved, 1);
    await interruptAfter(box, /resize/, saved);
    await box.settled();
    expect((await operator(box).status()).resume).toBe('kuberoll upgrade --plan plan.json');
    const questions = [];

    const result = await box.upgrade(
      { plan: 'plan.json' },
      { confirm: async (question) => questions.push(question) > 0 },
    );

    expect([result.status, questions.length]).toEqual(['done', 1]);
    expectMastersHealthy(box, TARGET);
    expectNodesHealthy(box, { size: 1 });
    expect(box.nodeVersions()).toEqual([TARGET]);
    expect(box.boots.map(({ vm }) => (vm.includes('master') ? 'm' : 'n')).join('')).toBe('mmmnmn');
    expect(await box.upgrade(CHAIN)).toMatchObject({ changed: false });
  });
});

test('--max-duration is for the whole chain, and `status` gives the command that carries it on', async () => {
  const box = await project(
    { version: 'v1.32.3', nodePools: [{ name: 'minion', count: 1 }] },
    { bootSeconds: 40 },
  );
  await box.up();
  const chain = { chain: true, version: TARGET, maxDuration: '30s' };

  expect((await box.upgrade(chain)).paused.reason).toContain('--max-duration 30s');

  expect(box.masterVersions()).toEqual(['v1.33.5']);
  expect((await box.status()).resume).toBe(`kuberoll upgrade --config cluster.yaml --chain ${TARGET}`);
});
