import { fileURLToPath } from 'node:url';
import { $, fs, tmpdir } from 'zx';

const KUBEROLL = fileURLToPath(new URL('../../dist/kuberoll.js', import.meta.url));
const MEASURE = fileURLToPath(new URL('measure.cjs', import.meta.url));

const jsonLines = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** Runs one kuberoll command in a new sandbox. Time and memory are those of that whole process alone. */
export async function inSandbox(scenario, args) {
  const dir = tmpdir();
  try {
    await fs.writeJson(`${dir}/scenario.yaml`, scenario);
    const env = {
      PATH: process.env.PATH,
      METADATA_SERVER_DETECTION: 'none',
      USAGE_FILE: `${dir}/usage.json`,
    };
    const command = [process.execPath, '--require', MEASURE, KUBEROLL, ...args];
    const run = $({ cwd: dir, env, quiet: true });
    const { stdout } =
      await run`${process.execPath} ${KUBEROLL} sandbox --scenario scenario.yaml --dir box -- ${command}`;
    const requests = jsonLines(await fs.readFile(`${dir}/box/requests.jsonl`, 'utf8'));
    return { stdout, events: () => jsonLines(stdout), requests, ...(await fs.readJson(env.USAGE_FILE)) };
  } finally {
    await fs.remove(dir);
  }
}

/** Prints a figure beside its bound, and fails the run if it is over. */
export function report(what, value, most, unit = '') {
  const verdict = most === undefined ? '' : ` (at most ${most}${unit}: ${value <= most ? 'holds' : 'FAILS'})`;
  console.log(`  ${what}: ${value.toFixed(2)}${unit}${verdict}`);
  if (value > most) process.exitCode = 1;
}
