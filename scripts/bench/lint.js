// Usage: node scripts/bench/lint.js [SCRIPT]
// Times `lint --minify` against bare Node, and lint of ten times the sets in each format. Then it sets the minifier
// beside `shfmt -mn` and kube-up's sed rule. With no SCRIPT it uses 38 KB of this project's own boot scripts.
// Exits 1 if a bound is missed.
import { spawnSync } from 'node:child_process';
import { dump } from 'js-yaml';
import { echo, fs, glob, path, tmpdir, which } from 'zx';
import { buildLintPackage } from '../lint-package/build.js';

const ROOT = path.resolve(import.meta.dirname, '../..');
const KUBEROLL = [process.execPath, path.join(ROOT, 'dist/kuberoll.js')];
const BOUNDS = { start: 4, besideClusterFile: 5, growth: 12 };
const SETS = 2000;

const folder = tmpdir();
const env = { PATH: process.env.PATH };
const run = ([command, ...args], cwd = folder) =>
  spawnSync(command, args, { env, cwd, input: 'a\n# b\n', maxBuffer: Infinity });

function save(name, content) {
  fs.outputFileSync(path.join(folder, name), content, { mode: 0o755 });
  return path.join(folder, name);
}

async function ownScript(bytes) {
  const files = (await glob('templates/lib/*.sh', { cwd: ROOT, absolute: true })).sort();
  const all = files.map((file) => fs.readFileSync(file, 'utf8')).join('');
  const text = `#!/bin/bash\n${all.repeat(Math.ceil(bytes / all.length) + 1)}`;
  // It ends with the function in which that size is reached.
  return text.slice(0, text.indexOf('\n}\n', bytes) + 3);
}

/** Median milliseconds of each command. They take turns, so that a busy machine slows all alike. */
function time(runs, rounds = 31) {
  const times = runs.map(() => []);
  for (let round = 0; round < rounds; round++) {
    runs.forEach(({ command, cwd }, i) => {
      const start = performance.now();
      const { status, stderr } = run(command, cwd);
      times[i].push(performance.now() - start);
      // `lint` exits 1 for what it finds, with nothing on stderr.
      if (status !== 0 && stderr.length > 0) throw new Error(`${command.join(' ')}: ${stderr.toString()}`);
    });
  }
  return times.map((list) => list.sort((a, b) => a - b)[rounds >> 1]);
}

function report(what, ms, baseMs, bound) {
  const isMissed = ms / baseMs > bound;
  const verdict = bound ? `, bound ${bound}${isMissed ? ': MISSED' : ''}` : '';
  echo(
    `  ${what.padEnd(48)} ${(ms / baseMs).toFixed(2)} x (${ms.toFixed(0)} ms to ${baseMs.toFixed(0)} ms)${verdict}`,
  );
  if (isMissed) process.exitCode = 1;
}

const CLUSTER = `project: demo
version: v1.34.3
masters: { count: 3 }
nodePools:
  - { name: web, count: 10, machineType: e2-standard-8 }
  - { name: batch, count: 2, nodeLabels: { team: data } }
upgrade: { maxSurge: 2 }
`;

async function timeStart(script, tenfold) {
  const beside = path.dirname(save('cluster/cluster.yaml', CLUSTER));
  const [own, uncached] = ['kuberoll-lint', 'uncached'].map((name) => path.join(folder, name));
  await buildLintPackage(own);
  fs.copySync(own, uncached, { filter: (file) => !file.endsWith('.cache') });
  const [alone, slower] = [own, uncached].map((each) => [process.execPath, `${each}/dist/kuberoll-lint.js`]);

  const lint = (program, file = script) => [...program, 'lint', '--minify', file];
  const runs = [
    { what: 'kuberoll', command: lint(KUBEROLL), bound: BOUNDS.start },
    {
      what: 'kuberoll, beside a cluster.yaml',
      command: lint(KUBEROLL),
      cwd: beside,
      bound: BOUNDS.besideClusterFile,
    },
    { what: 'kuberoll-lint', command: lint(alone), bound: BOUNDS.start },
    {
      what: 'kuberoll-lint, beside a cluster.yaml',
      command: lint(alone),
      cwd: beside,
      bound: BOUNDS.besideClusterFile,
    },
    { what: 'kuberoll-lint, with no code cache for this Node', command: lint(slower) },
  ];
  const [bare, tenTimes, ...times] = time([
    { command: [process.execPath, '-e', '0'] },
    { command: lint(KUBEROLL, tenfold) },
    ...runs,
  ]);
  echo(`lint --minify of ${fs.statSync(script).size} bytes, with only PATH set, to node -e 0:`);
  runs.forEach(({ what, bound }, i) => report(what, times[i], bare, bound));
  report('ten times the script, to the script', tenTimes, times[0], BOUNDS.growth);
}

/** Each VM has a script of its own, and a finding. */
function descriptions(count) {
  const maps = Array.from({ length: count }, (_, i) => ({
    'startup-script': `echo ${i}\n`,
    'user-data': 'x',
  }));
  const vms = maps.map((map, i) => ({
    name: `vm-${i}`,
    metadata: { items: Object.entries(map).map(([key, value]) => ({ key, value })) },
  }));
  const type = 'google_compute_instance';
  const resources = maps.map((metadata, i) => ({ address: `${type}.vm[${i}]`, type, values: { metadata } }));
  const plan = { format_version: '1.2', planned_values: { root_module: { resources } } };
  return {
    'a JSON list': save(`list-${count}.json`, JSON.stringify({ items: vms })),
    'a YAML list': save(`list-${count}.yaml`, vms.map((vm) => `---\n${dump(vm)}`).join('')),
    'a Terraform plan': save(`plan-${count}.json`, JSON.stringify(plan)),
  };
}

function timeGrowth() {
  const sizes = [SETS, 10 * SETS].map(descriptions);
  const cases = [
    ...['text', 'json', 'github', 'sarif'].map((format) => ['a JSON list', format]),
    ['a YAML list', 'text'],
    ['a Terraform plan', 'text'],
  ];
  echo(`lint of ${10 * SETS} sets, to ${SETS}:`);
  for (const [input, format] of cases) {
    const runs = sizes.map((files) => ({ command: [...KUBEROLL, 'lint', '--format', format, files[input]] }));
    const [few, many] = time(runs, 3);
    report(`${input}, --format ${format}`, many, few, BOUNDS.growth);
  }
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
await timeStart(script, tenfold);
timeGrowth();

const tools = {
  'kuberoll minify': [...KUBEROLL, 'minify'],
  'sed rule': ['sed', '-E', '/^[[:space:]]*#([^!].*)?$/d'],
};
if (await which('shfmt', { nothrow: true })) tools['shfmt -mn'] = ['shfmt', '-mn'];
else echo(`shfmt is not on PATH, so it is left out.`);

const cases = await glob('test/shell/fixtures/cases/*.sh', { cwd: ROOT, absolute: true });
const speeds = time(Object.values(tools).map((command) => ({ command: [...command, script] })));
const rows = Object.entries(tools).map(([tool, command], i) => ({
  tool,
  bytes: run([...command, script]).stdout.length,
  ms: Math.round(speeds[i]),
  [`broken, of ${cases.length}`]: cases.filter((file) => breaks(command, file)).length,
}));
console.table(rows);

fs.removeSync(folder);
