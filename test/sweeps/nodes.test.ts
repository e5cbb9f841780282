import { deployment } from '../sandbox/kubernetes/support/objects.ts';
import { expectNodesHealthy, expectRolled, expectWithinLimits } from '../support/expectations.ts';
import { IN_PLACE, NEW, nodeCluster, OLD, SURGE, web } from '../support/harness.ts';
import { forEveryRequest, killAt, MOMENTS } from '../support/interruptions.ts';
import { GROUP } from '../support/views.ts';
import { failsOnNew, fewestReady, readyReplicas } from '../support/workloads.ts';

describe.each([
  ['in place', IN_PLACE],
  ['with a surge', SURGE],
])('a roll %s', (_, limits) => {
  test.each(MOMENTS)(
    'killed %s each mutating request in turn is finished by a rerun',
    async (moment) => {
      const killed = await forEveryRequest(async (nth) => {
        const box = await nodeCluster(
          { nodes: 2, updateType: 'PROACTIVE' },
          { manifests: web(2), seed: nth },
        );
        const wasKilled = await killAt(box, moment, nth, (runtime) => box.upgrade(limits, runtime));

        expect(await box.upgrade(limits)).toMatchObject({ status: 'done' });

        expectRolled(box, { size: 2 });
        expectWithinLimits(box, { size: 2, ...limits });
        expect(box.get('instanceGroupManagers', GROUP).updatePolicy.type).toBe('PROACTIVE');
        await box.close();
        return wasKilled;
      });
      expect(killed).toBeGreaterThan(15);
    },
    600_000,
  );
});

// Each ends as it would have with no kill: it is run again with the same flags, and then, if it pauses, without.
test.each([
  [
    'blue-green with a soak and a pause',
    { strategy: 'blue-green', soak: '2s', pauseAfter: '100%' },
    [OLD, OLD, NEW, NEW],
  ],
  ['a pause after the canary', { pauseAfter: 1, maxDuration: '1h' }, [OLD, NEW]],
])(
  '%s, killed after each mutating request in turn, pauses at the same place',
  async (_, options, versions) => {
    const killed = await forEveryRequest(async (nth) => {
      const box = await nodeCluster({ nodes: 2 }, { manifests: web(2), seed: nth });
      const wasKilled = await killAt(box, 'after', nth, (runtime) => box.upgrade(options, runtime));

      expect(await box.upgrade(options)).toMatchObject({ status: 'paused' });
      expect(box.nodeVersions()).toEqual(versions);

      expect(await box.upgrade()).toMatchObject({ status: 'done' });
      expectRolled(box, { size: 2 });
      await box.close();
      return wasKilled;
    });
    expect(killed).toBeGreaterThan(15);
  },
  600_000,
);

test('a bad upgrade with --on-failure rollback, killed after each mutating request in turn, ends rolled back', async () => {
  const options = { onFailure: 'rollback', healthTimeout: '2s' };
  const killed = await forEveryRequest(async (nth) => {
    const box = await nodeCluster(
      { nodes: 2 },
      { manifests: [deployment('web', 2, failsOnNew())], seed: nth },
    );
    const fewest = fewestReady(box, 'web');
    const fail = (runtime) => expect(box.upgrade(options, runtime)).rejects.toBeDefined();
    const wasKilled = await killAt(box, 'after', nth, fail);

    if (wasKilled) await expect(box.upgrade(options)).rejects.toMatchObject({ code: 'workload-unhealthy' });

    expect([fewest(), readyReplicas(box, 'web'), ...box.nodeVersions()]).toEqual([1, 2, OLD, OLD]);
    expectNodesHealthy(box, { size: 2 });
    await box.close();
    return wasKilled;
  });
  expect(killed).toBeGreaterThan(15);
}, 600_000);
