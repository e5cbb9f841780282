import { Pending, waitFor } from '../../src/core/wait.ts';
import { testRuntime, virtualClock } from '../support/runtime.ts';

const WAIT = { what: 'it', timeoutMs: 60_000 };

/** Each step is how long a probe takes, and what it answers. The last one repeats. */
function waitOver(steps) {
  const clock = virtualClock();
  const asked = [];
  const waiting = waitFor(testRuntime({ clock }), WAIT, async (isLast) => {
    const [ms, answer] = steps[asked.length] ?? steps.at(-1);
    asked.push(isLast);
    await clock.sleep(ms);
    return answer;
  });
  return { waiting, asked };
}

const NOT_YET = new Pending('it did not');

test('a probe that began before the deadline cannot fail a wait', async () => {
  const { waiting, asked } = waitOver([
    [61_000, NOT_YET],
    [0, 'done'],
  ]);
  expect(await waiting).toBe('done');
  expect(asked).toEqual([false, true]);
});

test('after a long suspension, the network gets time to come back', async () => {
  const { waiting } = waitOver([
    [3_600_000, NOT_YET],
    [0, NOT_YET],
    [0, NOT_YET],
    [0, 'done'],
  ]);
  expect(await waiting).toBe('done');
});

test.each([0, 45_000, 3_600_000])('with probes that take %d ms, a wait still ends', async (ms) => {
  const { waiting, asked } = waitOver([[ms, NOT_YET]]);
  await expect(waiting).rejects.toMatchObject({
    code: 'timeout',
    message: 'Waited 1m for it, but it did not.',
  });
  expect(asked.at(-1)).toBe(true);
});
