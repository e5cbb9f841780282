import { project } from '../support/harness.ts';
import { killAt } from '../support/interruptions.ts';

const exhaustive = process.env.KUBEROLL_TEST_EXHAUSTIVE ? test : test.skip;

exhaustive.each([
  [1, 'before'],
  [1, 'after'],
  [3, 'before'],
  [3, 'after'],
])(
  '%i master(s), killed %s each request in turn (set KUBEROLL_TEST_EXHAUSTIVE=1)',
  async (count, moment) => {
    for (let nth = 1, wasKilled = true; wasKilled; nth++) {
      const box = await project({ masters: { count }, nodePools: [{ name: 'minion', count: 1 }] });
      wasKilled = await killAt(box, moment, nth, (runtime) => box.up({}, runtime));
      expect([nth, (await box.up()).status]).toEqual([nth, 'done']);
      expect(Object.values(box.bootCounts())).toEqual(Array(count + 1).fill(1));
      expect(box.list('instanceTemplates')).toHaveLength(2);
      await box.close();
    }
  },
  1_800_000,
);
