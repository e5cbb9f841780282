import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { load } from 'js-yaml';
import { installBuildTools } from '../../scripts/lint-package/install.js';
import { LINT_LIBRARIES } from '../../scripts/lint-package/packages.js';
import { kuberoll, ROOT, run, scratch } from '../support/cli.ts';
import { installed } from './support/programs.ts';

const INSTALL_MS = 300_000;
const BROKEN = '#!/bin/sh\nif\n';
const json = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
const yaml = (name) => load(readFileSync(join(ROOT, name), 'utf8'));

// What installs runs with this machine's own settings, to reach its registry as `npm ci` does.
const installing = (cwd, command, args, env = {}) =>
  spawnSync(command, args, { cwd, encoding: 'utf8', env: { ...process.env, ...env } });

/** The project as git has it: nothing installed and nothing built. */
function clone() {
  const copy = join(scratch(), 'a clone');
  const list = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', ':!test'];
  const files = execFileSync('git', list, { cwd: ROOT, encoding: 'utf8' }).split('\0');
  for (const file of files.filter((name) => name && existsSync(join(ROOT, name)))) {
    cpSync(join(ROOT, file), join(copy, file));
  }
  return copy;
}

describe('installed from the tarball of `npm run pack:lint`', () => {
  let dir;
  const command = () => join(dir, 'node_modules/.bin/kuberoll-lint');
  beforeAll(() => {
    const packed = scratch();
    dir = scratch();
    installing(clone(), 'npm', ['run', 'pack:lint', '--', '--pack-destination', packed]);
    installing(dir, 'npm', ['install', '--prefix', dir, '--offline', join(packed, readdirSync(packed)[0])]);
  }, INSTALL_MS);

  test('it is one package of at most 3 MB', () => {
    const modules = join(dir, 'node_modules');
    const sizes = readdirSync(modules, { recursive: true }).map((name) => statSync(join(modules, name)).size);
    expect(readdirSync(modules).filter((name) => !name.startsWith('.'))).toEqual(['kuberoll-lint']);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(3_000_000);
  });

  test('it has three commands, and gives examples under its own name', async () => {
    const { stdout } = await run(command(), ['--help']);
    expect(stdout.match(/(?<=^ {2})\w+(?= \[options])/gm)).toEqual(['lint', 'minify', 'render']);
    expect((await run(command(), ['lint', '--help'])).stdout).toContain('  kuberoll-lint lint startup.sh');
  });

  test.each([
    ['this Node', () => process.execPath],
    ['a Node for which it has no code cache', () => installed('node-current', 'node')],
  ])('on %s, it gives what kuberoll gives', async (_, node) => {
    const files = { 'cluster.yaml': 'project: demo\n', 'a.sh.liquid': 'echo  {{ zone }} # c\n' };
    const env = { PATH: dirname(node()) + delimiter + process.env.PATH };
    const [ours, full] = [scratch(files), scratch(files)];
    for (const args of ['lint --json', 'minify a.sh.liquid', 'render --out out']) {
      const expected = await kuberoll(args.split(' '), { cwd: full });
      expect(await run(command(), args.split(' '), { cwd: ours, env })).toEqual({ ...expected, status: 0 });
    }
    const script = (cwd) => readFileSync(join(cwd, 'out/master/startup-script'), 'utf8');
    expect(script(ours)).toBe(script(full));
  });
});

test(
  "a clone installs only the bundler and the lint's libraries, at the lock file's versions",
  () => {
    const { packages } = json(installBuildTools(scratch()), '.package-lock.json');
    const locked = json(ROOT, 'package-lock.json').packages;
    const names = Object.keys(packages).map((path) => path.replace(/.*node_modules\//, ''));
    const others = names.filter((name) => !LINT_LIBRARIES.includes(name) && !name.includes('esbuild'));
    expect(others).toEqual(['argparse']);
    for (const [path, { version }] of Object.entries(packages)) expect(version).toBe(locked[path].version);
  },
  INSTALL_MS,
);

describe('from a clone', () => {
  let root;
  beforeAll(() => void (root = clone()));

  test(
    'the pre-commit hooks build kuberoll-lint once, and lint',
    async () => {
      const [files, cluster] = yaml('.pre-commit-hooks.yaml').map(({ entry }) => entry.split(' '));
      const cwd = scratch({ 'startup.sh': BROKEN, 'cluster.yaml': 'project: demo\n' });
      expect(installing(cwd, join(root, files[0]), [...files.slice(1), 'startup.sh'])).toMatchObject({
        status: 1,
        stdout: expect.stringContaining('[shell-syntax]'),
      });
      expect(readdirSync(join(root, '.cache'))).toEqual(['kuberoll-lint']);
      expect(await run(join(root, cluster[0]), cluster.slice(1), { cwd })).toMatchObject({
        status: 0,
        stdout: expect.stringContaining('master\n'),
        stderr: '',
      });
    },
    INSTALL_MS,
  );

  /** Runs the Action's step as GitHub's runner does. */
  function action(cwd, given) {
    const { inputs, runs } = yaml('action.yml');
    const [step] = runs.steps;
    const env = { GITHUB_ACTION_PATH: root };
    for (const [variable, expression] of Object.entries(step.env)) {
      const [, name] = /^\$\{\{ inputs\.([\w-]+) }}$/.exec(expression);
      env[variable] = given[name] ?? inputs[name].default;
    }
    return installing(cwd, step.shell, ['--noprofile', '--norc', '-eo', 'pipefail', '-c', step.run], env);
  }

  test('the Action takes paths, patterns and pairs as text, annotates, and writes SARIF', () => {
    const odd = '-a $(touch ran) [1].sh';
    const cwd = scratch({ 'x y/z/b.sh': BROKEN, [odd]: BROKEN, 'cloud.yaml': 'packages: []\n  b: [\n' });
    const files = `x y/**/*.sh\n\n  ${odd} \nkube-env=cloud.yaml\nnone/*.sh\n`;
    const { status, stdout } = action(cwd, { files, 'sarif-file': 'lint.sarif' });
    expect(status).toBe(1);
    expect(stdout.match(/(?<=^::error file=)[^,]+/gm)).toEqual([
      'x y/z/b.sh',
      odd,
      'none/*.sh',
      'cloud.yaml',
    ]);
    expect(json(cwd, 'lint.sarif').runs[0].results).toHaveLength(4);
    expect(existsSync(join(cwd, 'ran'))).toBe(false);
  });

  test.each([
    [{}, 0],
    [{ config: 'none.yaml' }, 1],
    [{ files: 'a.sh', limit: '6' }, 1],
    [{ files: 'a.sh', limit: '6', minify: 'true' }, 0],
    [{ files: 'empty.sh' }, 0],
    [{ files: 'empty.sh', strict: 'true' }, 1],
    [{ files: 'a.sh', strict: 'yes' }, 1],
  ])('the Action, given %j, exits %i', (inputs, status) => {
    const cwd = scratch({ 'cluster.yaml': 'project: demo\n', 'a.sh': 'echo # comment\n', 'empty.sh': '' });
    expect(action(cwd, inputs).status).toBe(status);
  });
});
