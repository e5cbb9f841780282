import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, run, scratch } from '../support/cli.ts';
import { expectKept, fixture, PACKAGE } from './support/golden.ts';

/** A project that has the package installed. */
function consumerProject(files) {
  const cwd = scratch({ 'package.json': '{ "type": "module" }', ...files });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(PACKAGE, join(cwd, 'node_modules/kuberoll'));
  symlinkSync(join(ROOT, 'node_modules/@types'), join(cwd, 'node_modules/@types'));
  return cwd;
}

test('every export and entry point is kept', async () => {
  const cwd = consumerProject({
    'list.js': `import * as kuberoll from 'kuberoll';
      for (const [name, value] of Object.entries(kuberoll)) console.log(name + ':', typeof value);`,
  });
  const { stdout } = await run(process.execPath, ['list.js'], { cwd });
  const { bin, exports } = JSON.parse(readFileSync(join(PACKAGE, 'package.json'), 'utf8'));
  expectKept('exports', [
    ...stdout.trimEnd().split('\n'),
    ...Object.keys(bin).map((name) => `bin ${name}`),
    ...Object.keys(exports).map((path) => `import ${path}`),
  ]);
});

test("a program that was written against the release's types compiles", async () => {
  const cwd = consumerProject({ 'consumer.ts': readFileSync(fixture('consumer.ts')) });
  const flags = '--strict --noEmit --skipLibCheck --module nodenext --target es2023 --types node consumer.ts';
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  expect(await run(process.execPath, [tsc, ...flags.split(' ')], { cwd })).toMatchObject({
    stdout: '',
    status: 0,
  });
});
