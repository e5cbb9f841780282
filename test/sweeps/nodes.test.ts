import pMap from 'p-map';
import { expectRolled, expectWithinLimits } from '../support/expectations.ts';
import { IN_PLACE, nodeCluster, SURGE, web } from '../support/harness.ts';
import { killAt } from '../support/interruptions.ts';
import { GROUP } from '../support/views.ts';

const AT_ONCE = 4;

/** Kills a run at its first mutating request, another at its second, and so on, until one finishes first. */
async function forEveryRequest(attempt) {
  let killed = 0;
  for (let first = 1; killed === first - 1; first += AT_ONCE) {
    const batch = Array.from({ length: AT_ONCE }, (_, offset) => first + offset);
    const outcomes = await pMap(batch, (nth) =>
      attempt(nth).catch((error) => {
        error.message = `Killed at request ${nth}: ${error.message}`;
        throw error;
      }),
    );
    killed += outcomes.filter(Boolean).length;
  }
  return killed;
}

describe.each([
  ['in place', IN_PLACE],
  ['with a surge', SURGE],
])('a roll %s', (_, limits) => {
  test.each(['before', 'after'])(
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
