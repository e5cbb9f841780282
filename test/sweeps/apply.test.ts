// For a longer search: KUBEROLL_SEED=100 KUBEROLL_RUNS=50 npm run test:sweeps -- apply -t 'first file'
import { pairOf } from '../support/cluster-files.ts';
import { expectMastersHealthy, expectNodesHealthy } from '../support/expectations.ts';
import { OLD, project, web } from '../support/harness.ts';
import { killAt, killWhen } from '../support/interruptions.ts';
import { shapeOf } from '../support/shape.ts';

const first = Number(process.env.KUBEROLL_SEED ?? 1);
const seeds = Array.from({ length: Number(process.env.KUBEROLL_RUNS ?? 3) }, (_, offset) => first + offset);
const exhaustive = process.env.KUBEROLL_TEST_EXHAUSTIVE ? test : test.skip;
const PRUNE = { prune: true };

async function made(file) {
  const box = await project(file);
  await box.apply();
  return box;
}

async function expectLikeNew(box, shape) {
  expect(shapeOf(box)).toEqual(shape);
  const { changed, plan } = await box.apply({ ...PRUNE, dryRun: true });
  expect({ changed, changes: plan.changes, findings: plan.findings }).toEqual({
    changed: false,
    changes: [],
    findings: [],
  });
}

test.each(seeds)(
  'seed %i: the first file and then the second give the cluster that the second alone does',
  async (seed) => {
    const [before, after] = pairOf(seed);
    const box = await made(before);
    box.writeConfig(after);
    // Through a saved plan, so that each stage must also do only what the preview said.
    await box.apply({ ...PRUNE, dryRun: true, out: 'plan.json' });
    expect((await box.apply({ plan: 'plan.json' })).status).toBe('done');
    await expectLikeNew(box, shapeOf(await made(after)));
  },
  300_000,
);

describe.each([
  {
    edit: 'a pool is replaced, and another rolled and shrunk',
    before: {
      nodePools: [
        { name: 'minion', count: 2 },
        { name: 'old', count: 1 },
      ],
    },
    after: {
      deletionProtection: true,
      nodePools: [
        { name: 'minion', count: 1, tags: ['lb'] },
        { name: 'next', count: 1 },
      ],
    },
    nodes: 2,
    check: test,
  },
  {
    edit: 'one master becomes three',
    before: { nodePools: [{ name: 'minion', count: 1 }] },
    after: { masters: { count: 3 }, nodePools: [{ name: 'minion', count: 1 }] },
    nodes: 1,
    check: exhaustive,
  },
])('$edit', ({ before, after, nodes, check }) => {
  let shape;
  beforeAll(async () => void (shape = shapeOf(await made(after))), 300_000);

  async function edited() {
    const box = await made(before);
    box.cluster.apply(web(2));
    box.cluster.settle();
    box.writeConfig(after);
    box.clearHistory();
    return box;
  }

  async function expectFinished(box) {
    await box.clock.sleep(5000);
    expect((await box.apply(PRUNE)).status).toBe('done');
    expectNodesHealthy(box, { size: nodes });
    expectMastersHealthy(box, OLD);
    expect(Math.max(...Object.values(box.bootCounts()))).toBe(1);
    await expectLikeNew(box, shape);
  }

  check(
    'killed again after each request that no earlier run made, it gets there',
    async () => {
      const box = await edited();
      const seen = new Set();
      let kills = 0;
      for (let wasKilled = true; wasKilled; kills += Number(wasKilled)) {
        const cut = new Promise((resolve) => {
          const stop = box.after(
            ({ api, method, url }) => {
              const isChange = box.writes(api).at(-1)?.path.startsWith(url.pathname) && method !== 'GET';
              const request = `${method} ${url.pathname}`;
              return (
                isChange &&
                api !== 'storage' &&
                !/events|leases|configmaps/.test(request) &&
                !seen.has(request)
              );
            },
            ({ method, url }) => {
              seen.add(`${method} ${url.pathname}`);
              stop();
              resolve(box.cutOff('before', 1));
            },
          );
        });
        wasKilled = await killWhen(box, cut, (runtime) => box.apply(PRUNE, runtime));
        await box.clock.sleep(5000);
      }
      expect(kills).toBeGreaterThan(12);
      await expectFinished(box);
    },
    600_000,
  );

  exhaustive.each(['before', 'after'])(
    'killed %s each request in turn, one rerun finishes it (set KUBEROLL_TEST_EXHAUSTIVE=1)',
    async (moment) => {
      for (let nth = 1, wasKilled = true; wasKilled; nth++) {
        const box = await edited();
        wasKilled = await killAt(box, moment, nth, (runtime) => box.apply(PRUNE, runtime));
        await expectFinished(box).catch((error) => {
          error.message = `Killed at request ${nth}: ${error.message}`;
          throw error;
        });
        await box.close();
      }
    },
    3_600_000,
  );
});
