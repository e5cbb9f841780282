// Usage: node scripts/bench/lint.js [SCRIPT]
// Times `lint --minify` against bare Node, and sets the minifier beside `shfmt -mn` and kube-up's sed rule.
// With no SCRIPT it uses 38 KB of this project's own boot scripts. Exits 1 if a target is missed.
import { spawnSync } from 'node:child_process';
import { echo, fs, glob, path, tmpdir, which } from 'zx';

const ROOT = path.resolve(import.meta.dirname, '../..');
const KUBEROLL = [process.execPath, path.join(ROOT, 'dist/kuberoll.js')];
const ROUNDS = 15;
const TARGETS = { start: 6, growth: 12 };

const folder = tmpdir();
const env = { PATH: process.env.PATH };
const run = ([command, ...args]) =>
  spawnSync(command, args, { env, cwd: folder, input: 'a\n# b\n', maxBuffer: Infinity });

function save(name, content) {
  fs.writeFileSync(path.join(folder, name), content, { mode: 0o755 });
  return path.join(folder, name);
}

async function ownScript(bytes) {
  const files = (await glob('templates/lib/*.sh', { cwd: ROOT, absolute: true })).sort();
  let text = '#!/bin/bash\n';
  for (let i = 0; text.length < bytes; i++) text += fs.readFileSync(files[i % files.length], 'utf8');
  return text;
}

/** Median milliseconds of each command. They take turns, so that a busy machine slows all alike. */
function time(commands) {
  const times = commands.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    commands.forEach((command, i) => {
      const start = performance.now();
      const { status, stderr } = run(command);
      times[i].push(performance.now() - start);
      // `lint` exits 1 for a script that is too large, with nothing on stderr.
      if (status !== 0 && stderr.length > 0) throw new Error(`${command.join(' ')}: ${stderr.toString()}`);
    });
  }
  return times.map((list) => list.sort((a, b) => a - b)[ROUNDS >> 1]);
}

function behaviour(text) {
  const { status, stdout } = run(['bash', '--norc', '-c', save('case', text)]);
  return `${status} ${stdout.toString('latin1')}`;
}

function breaks(command, file) {
  const { status, stdout } = run([...command, file]);
  return status !== 0 || behaviour(stdout) !== behaviour(fs.readFileSync(file));
}

const text = process.argv[2] ? fs.readFileSync(process.argv[2], 'utf8') : await ownScript(38_000);
const [script, tenfold] = [save('script.sh', text), save('tenfold.sh', text.repeat(10))];
const lint = (file) => [...KUBEROLL, 'lint', '--minify', file];

const [bare, once, tenTimes] = time([[process.execPath, '-e', '0'], lint(script), lint(tenfold)]);
const ratios = { start: once / bare, growth: tenTimes / once };
echo(`node -e 0: ${bare.toFixed(0)} ms`);
echo(
  `lint --minify, ${Buffer.byteLength(text)} bytes: ${once.toFixed(0)} ms, ${ratios.start.toFixed(1)} x bare Node (target ${TARGETS.start})`,
);
echo(
  `ten times the input: ${tenTimes.toFixed(0)} ms, ${ratios.growth.toFixed(1)} x as long (target ${TARGETS.growth})`,
);

const tools = {
  'kuberoll minify': [...KUBEROLL, 'minify'],
  'sed rule': ['sed', '-E', '/^[[:space:]]*#([^!].*)?$/d'],
};
if (await which('shfmt', { nothrow: true })) tools['shfmt -mn'] = ['shfmt', '-mn'];
else echo(`shfmt is not on PATH, so it is left out.`);

const cases = await glob('test/shell/fixtures/cases/*.sh', { cwd: ROOT, absolute: true });
const speeds = time(Object.values(tools).map((command) => [...command, script]));
const rows = Object.entries(tools).map(([tool, command], i) => ({
  tool,
  bytes: run([...command, script]).stdout.length,
  ms: Math.round(speeds[i]),
  [`broken, of ${cases.length}`]: cases.filter((file) => breaks(command, file)).length,
}));
console.table(rows);

fs.removeSync(folder);
process.exitCode = ratios.start <= TARGETS.start && ratios.growth <= TARGETS.growth ? 0 : 1;
