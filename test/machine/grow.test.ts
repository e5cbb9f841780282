// A group's size is absolute, so a request that is out of date would delete VMs undrained.
import { ownCluster } from '../support/harness.ts';
import { GROUP } from '../support/views.ts';

test.each([
  ['up', 4, 4],
  ['up', 2, 3],
  ['apply', 2, 3],
])(
  '%s, which is to grow a pool to 3 that something else sets to %d, leaves %d',
  async (command, set, left) => {
    const box = await ownCluster();
    box.configure({
      nodePools: [
        { name: 'minion', count: 3 },
        { name: 'more', count: 1 },
      ],
    });
    // The run has taken the lock, and seen that its plan holds.
    box.after(/^POST \S+\/instanceTemplates/, () => box.resize(GROUP, set));

    await box[command]();

    expect([box.members(GROUP).length, box.peak(GROUP).size]).toEqual([left, left]);
  },
);

test('`apply` does not take away, unasked, what something else added meanwhile', async () => {
  const box = await ownCluster();
  box.configure({
    nodePools: [
      { name: 'minion', count: 3 },
      { name: 'more', count: 1 },
    ],
  });
  box.after(/^POST \S+\/instanceTemplates/, () => box.resize(GROUP, 4));

  await expect(box.apply()).rejects.toMatchObject({ code: 'plan-stale' });

  expect(box.members(GROUP)).toHaveLength(4);
});

test('a group is seen to have grown, though it was resized between two attempts', async () => {
  const box = await ownCluster();
  box.configure({ nodePools: [{ name: 'minion', count: 3 }] });
  box.fault({ match: /resize/, status: 503, times: 1 });

  await box.up({}, { emit: ({ kind }) => kind === 'retry' && box.resize(GROUP, 2) });

  expect(box.members(GROUP)).toHaveLength(3);
});
