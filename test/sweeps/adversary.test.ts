// For a longer search: KUBEROLL_SEED=1000 KUBEROLL_RUNS=500 npm run test:sweeps -- adversary
// To watch one case, even if it passes: KUBEROLL_SEED=7 KUBEROLL_RUNS=1 KUBEROLL_TRACE=1
import { inspect } from 'node:util';
import { applyCaseOf, caseOf } from '../support/adversary/cases.ts';
import { play } from '../support/adversary/play.ts';

const first = Number(process.env.KUBEROLL_SEED ?? 1);
const count = Number(process.env.KUBEROLL_RUNS ?? 40);
/** Later seeds that have each shown a fault of another kind. */
const TELLING = process.env.KUBEROLL_SEED ? [] : [45, 50, 54, 224, 506, 544, 550];
const cases = [...Array.from({ length: count }, (_, offset) => first + offset), ...TELLING].map((seed) =>
  caseOf(seed),
);
const ofApply = Array.from({ length: Math.ceil(count / 8) }, (_, offset) => applyCaseOf(first + offset));

test.each([...cases, ...ofApply])('seed $seed: $command of $role', async (spec) => {
  const { violations, trace } = await play(spec);

  const { episodes, ...setting } = spec;
  const story = [inspect(setting, { breakLength: Infinity }), ...trace].join('\n');
  if (process.env.KUBEROLL_TRACE) process.stdout.write(`${story}\n`);
  const verdict = violations.map(({ kind, message }) => `[${kind}] ${message}`).join('\n');
  const report = `${verdict}\n\nKUBEROLL_SEED=${spec.seed} KUBEROLL_RUNS=1\n${story}`;
  expect(verdict ? report : undefined).toBeUndefined();
});
