import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ROOT, run, scratch } from '../support/cli.ts';
import { expectRolled } from '../support/expectations.ts';
import { nodeCluster } from '../support/harness.ts';
import { startSandbox } from '../support/sandbox.ts';
import { installed } from './support/programs.ts';

const OF_2016 = { madeBy: 'kube-up-2016', version: 'v1.4.6', masterVersion: 'v1.5.0', nodes: 2 };
const GIT_URL = `git+${pathToFileURL(ROOT).href}`;
const INSTALL_MS = 600_000;

// Only npm runs with this machine's own settings, to reach its registry as `npm ci` does.
const npm = (cwd, ...args) => execFileSync('npm', args, { cwd, encoding: 'utf8', stdio: 'pipe' });

function installInEmptyFolder(source) {
  const dir = scratch();
  npm(dir, 'install', '--prefix', dir, '--prefer-offline', '--no-audit', source);
  return dir;
}

/** Packing builds again, which must not take `dist/` from under the other tests. */
function copyOfProject() {
  const copy = scratch();
  cpSync(ROOT, copy, {
    recursive: true,
    filter: (path) => !['node_modules', '.git', 'dist'].includes(basename(path)),
  });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  return copy;
}

const inPackage = (dir, ...parts) => join(dir, 'node_modules/kuberoll', ...parts);

describe('installed from a packed tarball', () => {
  let dir;
  beforeAll(() => {
    const packed = scratch();
    npm(copyOfProject(), 'pack', '--pack-destination', packed);
    dir = installInEmptyFolder(join(packed, readdirSync(packed)[0]));
  }, INSTALL_MS);

  test('it holds only what runs', () => {
    const top = readdirSync(inPackage(dir)).filter((name) => name !== 'node_modules');
    expect(top.sort()).toEqual([
      'LICENSE',
      'README.md',
      'cluster',
      'cluster.schema.json',
      'dist',
      'package.json',
      'templates',
    ]);
  });

  test.each([
    ['dash', () => [installed('busybox', 'dash')]],
    ['busybox sh', () => [installed('busybox', 'busybox'), 'sh']],
  ])('upgrade.sh runs the main job under %s, through a symlink, from another folder', async (_, shell) => {
    const box = await nodeCluster(OF_2016);
    const link = join(scratch(), 'a link');
    symlinkSync(inPackage(dir, 'cluster/gce/upgrade.sh'), link);
    const [program, ...args] = shell();

    expect(await run(program, [...args, link, '-N', 'v1.5.0'], { env: box.env })).toMatchObject({
      status: 0,
    });
    expectRolled(box, { size: 2, version: 'v1.5.0' });
  });

  test('on current Node, the scripts make, upgrade, validate and delete a cluster', async () => {
    const box = await startSandbox({ bootSeconds: 0.05 });
    const node = installed('node-current', 'node');
    const env = { ...box.env, NUM_NODES: '1', PATH: dirname(node) + delimiter + process.env.PATH };
    const script = (name, ...args) =>
      run(installed('busybox', 'dash'), [inPackage(dir, 'cluster', name), ...args], { env });

    expect(await script('kube-up.sh', 'v1.33.4')).toMatchObject({ status: 0 });
    expect(await script('gce/upgrade.sh', 'v1.33.5')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('1 node'),
    });
    expect(await script('validate-cluster.sh')).toMatchObject({ status: 0 });
    expect(await script('kube-down.sh')).toMatchObject({ status: 0 });
    expect(box.list('instances')).toEqual([]);
  });

  test('a strictly typed program can use the library, and a wrong option does not compile', async () => {
    const compilerOptions = {
      strict: true,
      module: 'nodenext',
      target: 'es2023',
      noEmit: true,
      skipLibCheck: true,
      types: [],
    };
    writeFileSync(join(dir, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['use.mts'] }));
    const compile = (options) => {
      const program = `import { upgrade } from 'kuberoll';\nconst names: string[] = (await upgrade(${options})).nodes.replaced;`;
      writeFileSync(join(dir, 'use.mts'), program);
      return run(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc')], { cwd: dir });
    };

    expect(await compile("{ version: 'v1.34.3', onEvent: (event) => event.kind }")).toMatchObject({
      status: 0,
    });
    expect((await compile("{ only: 'workers' }")).stdout).toContain('workers');
  });
});

test(
  'installed from a git URL, kuberoll and upgrade.sh run the main job',
  async () => {
    const dir = installInEmptyFolder(GIT_URL);
    const box = await nodeCluster(OF_2016);

    expect(
      await run(inPackage(dir, 'cluster/gce/upgrade.sh'), ['-N', 'v1.5.0'], { env: box.env }),
    ).toMatchObject({ status: 0 });

    expectRolled(box, { size: 2, version: 'v1.5.0' });
    const again = await run(join(dir, 'node_modules/.bin/kuberoll'), ['upgrade', '-N', 'v1.5.0'], {
      env: box.env,
    });
    expect(again).toMatchObject({ status: 0, stdout: expect.stringContaining('Nothing to do') });
  },
  INSTALL_MS,
);
