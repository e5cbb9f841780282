import fc from 'fast-check';
import { statefulSet, budget } from '../sandbox/kubernetes/support/objects.ts';
import { expectRolled, expectWithinLimits } from '../support/expectations.ts';
import { nodeCluster, web } from '../support/harness.ts';
import { killAt } from '../support/interruptions.ts';

// For a longer search: KUBEROLL_SEED=7 KUBEROLL_RUNS=200 npm run test:sweeps -- random
const seed = Number(process.env.KUBEROLL_SEED ?? 2016);
const numRuns = Number(process.env.KUBEROLL_RUNS ?? 12);

const clusters = fc.record({
  nodes: fc.integer({ min: 3, max: 7 }),
  maxPerGroup: fc.constantFrom(2, 3, 1000),
  regional: fc.boolean(),
  paginated: fc.boolean(),
  updateType: fc.constantFrom('OPPORTUNISTIC', 'PROACTIVE'),
});

const limits = fc
  .record({ maxSurge: fc.integer({ min: 0, max: 3 }), maxUnavailable: fc.integer({ min: 0, max: 2 }) })
  .filter(({ maxSurge, maxUnavailable }) => maxSurge + maxUnavailable > 0);

const faults = fc.array(
  fc.oneof(
    fc.record({
      api: fc.constantFrom('compute', 'storage', 'kubernetes', 'release'),
      status: fc.constantFrom(429, 500, 503),
    }),
    fc.record({ api: fc.constantFrom('compute', 'storage', 'kubernetes'), lost: fc.constant(true) }),
    fc.constant({ api: 'compute', status: 403, reason: 'rateLimitExceeded' }),
  ),
  { maxLength: 3 },
);

const kills = fc.array(fc.tuple(fc.constantFrom('before', 'after'), fc.integer({ min: 1, max: 40 })), {
  maxLength: 3,
});

test(
  'random faults and kills over random clusters break no limit and replace no VM twice',
  async () => {
    const property = fc.asyncProperty(
      clusters,
      limits,
      faults,
      kills,
      fc.boolean(),
      fc.nat(),
      async (cluster, pace, troubles, deaths, deletesNodes, dice) => {
        const databases = cluster.regional ? [] : [statefulSet('db', 2), budget('db', { maxUnavailable: 1 })];
        const scenario = {
          manifests: [...web(cluster.nodes), ...databases],
          bootSeconds: [0.02, 0.15],
          seed: dice,
          kubernetes: { deletesNodes },
        };
        const box = await nodeCluster(cluster, scenario);
        const policies = () =>
          box
            .list('instanceGroupManagers')
            .map(({ updatePolicy, targetSize }) => structuredClone({ updatePolicy, targetSize }));
        const before = policies();
        for (const [i, fault] of troubles.entries())
          box.fault({ match: /./, rate: 0.05, seed: dice + i, ...fault });

        for (const [moment, nth] of deaths)
          await killAt(box, moment, nth, (runtime) => box.upgrade(pace, runtime));
        expect(await box.upgrade(pace)).toMatchObject({ status: 'done' });

        await box.settled();
        expectRolled(box, { size: cluster.nodes });
        expectWithinLimits(box, { size: cluster.nodes, ...pace });
        expect(policies()).toEqual(before);
        await box.close();
      },
    );
    await fc.assert(property, { seed, numRuns, endOnFailure: true, includeErrorInReport: true });
  },
  numRuns * 60_000,
);
