import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { noise, SAVED_AS, wordyScript } from '../metadata/samples.ts';
import { behaviour } from '../shell/run.ts';
import { KUBEROLL, kuberoll, run, scratch } from '../support/cli.ts';

const within = (files, args, options = {}) => kuberoll(args, { cwd: scratch(files), ...options });

describe('lint', () => {
  const files = { 'a, é.sh': 'echo\n  fi\n' };

  test('shows a table, the findings and a count, and exits 1', async () => {
    const { status, stdout } = await within({ 'a.sh': wordyScript(40_000) }, ['lint', 'a.sh']);
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /KEY +SOURCE +MINIFIED +PACKED +SENT +LIMIT +HEADROOM +FORM\n +startup-script +40,\d+ .* 32,768 +-7,\d+ +as-is/,
    );
    expect(stdout).toMatch(/error \[value-too-large\].*\n.*\n1 value checked: 1 error, 0 warnings.\n$/);
  });

  test('--json reads stdin, and never prints a value', async () => {
    const { status, stdout } = await within({}, ['lint', '--json', '-'], { input: 'echo hunter2\n' });
    expect(status).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      ok: true,
      entries: [{ file: 'stdin', bytes: 13 }],
      findings: [],
    });
    expect(stdout).not.toContain('hunter2');
  });

  test('--format github annotates the line', async () => {
    const { stdout } = await within(files, ['lint', '--format', 'github', 'a, é.sh']);
    expect(stdout).toContain('\n::error file=a%2C é.sh,line=2,col=3,title=shell-syntax::startup-script');
  });

  test('--format sarif gives a rule and a location', async () => {
    const log = JSON.parse((await within(files, ['lint', '--format', 'sarif', 'a, é.sh'])).stdout);
    const physicalLocation = {
      artifactLocation: { uri: 'a%2C%20%C3%A9.sh' },
      region: { startLine: 2, startColumn: 3 },
    };
    expect(log).toMatchObject({
      version: '2.1.0',
      runs: [
        {
          tool: { driver: { rules: [{ id: 'shell-syntax' }] } },
          results: [{ level: 'error', locations: [{ physicalLocation }] }],
        },
      ],
    });
  });

  const names = [
    '::error::a',
    ' ::stop-commands::a',
    'a\n::error::b',
    'a\r\u001B[2J\u009B\u202E',
    'a##[error]b',
  ];
  const hostile = names.map((name) => ({ name, metadata: { items: [{ key: name, value: 'x' }] } }));
  const commandsIn = (output) =>
    output.split('\n').filter((line) => /^\s*::(?!error file=[^:]*title=)|##\[|[\p{Cc}\u202E]/u.test(line));

  test.each(['text', 'github', 'json', 'sarif'])('names stay text in --format %s', async (format) => {
    const files = { 'list.json': JSON.stringify(hostile) };
    const { stdout } = await within(files, ['lint', '--format', format, 'list.json', ...names]);
    expect(stdout).toContain('stop-commands');
    expect(commandsIn(stdout)).toEqual([]);
    if (format === 'json') expect(JSON.parse(stdout).entries.map(({ set }) => set)).toEqual(names);
  });

  test.each(['lint', 'minify'])(
    '%s refuses a missing file in one line, whatever its name',
    async (command) => {
      const { stderr } = await within({}, [command, 'a\n::error::b']);
      expect(stderr).toBe('error [unreadable-file] a\\u000a::error::b does not exist.\n');
    },
  );

  test('a directory is refused in one line', async () => {
    expect(await within({}, ['lint', '.'])).toMatchObject({
      status: 1,
      stderr: 'error [unreadable-file] . is a directory, not a file.\n',
    });
  });
});

describe('minify', () => {
  test('reads stdin, and says on stderr why a script shrank less', async () => {
    expect(await within({}, ['minify'], { input: '# a\n  echo $LINENO' })).toMatchObject({
      status: 0,
      stdout: '\necho $LINENO\n',
      stderr: expect.stringContaining('[kept-lines]'),
    });
  });

  test('prints nothing for a script that does not parse', async () => {
    expect(await within({ 'a.sh': 'echo\n  fi\n' }, ['minify', 'a.sh'])).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringContaining('a.sh:2:3'),
    });
  });

  test('Ctrl-C ends a wait for stdin', async () => {
    const cwd = scratch({ 'tell.cjs': "process.stdin.once('newListener', () => console.log('reading'));" });
    const child = spawn(process.execPath, ['--require', './tell.cjs', KUBEROLL, 'minify'], { cwd, env: {} });
    await once(child.stdout, 'data');
    child.kill('SIGINT');
    expect(await once(child, 'exit')).toEqual([130, null]);
  });

  test('passes Python through', async () => {
    const input = '#!/usr/bin/env python3\n# a\nif x:\n    y()\n';
    expect(await within({}, ['minify'], { input })).toMatchObject({ status: 0, stdout: input });
  });

  test('knows no limit without --fit; with it, packs or fails', async () => {
    const files = { 'a.sh': wordyScript(90_000), 'b.sh': `echo ${noise(600_000)}\n` };
    expect(await within(files, ['minify', 'b.sh'])).toMatchObject({ status: 0, stderr: '' });
    expect(await within(files, ['minify', '--fit', 'b.sh'])).toMatchObject({ status: 1, stdout: '' });
    const result = JSON.parse((await within(files, ['minify', '--fit', '--json', 'a.sh'])).stdout);
    expect(result).toEqual({ script: expect.any(String), form: 'packed', bytes: `${result.script.length}` });
    expect(behaviour(result.script)).toEqual({ status: 0, stdout: 'this is step 1\n' });
  });
});

describe('render', () => {
  const cluster = `project: demo
version: v1.33.4
vars: { team: "it's é" }
nodePools:
  - name: batch
    group: mig
    metadata:
      startup-script: { file: big.sh.liquid }
      shutdown-script: { file: small.sh }
`;
  const scripts = {
    'big.sh.liquid': `${wordyScript(90_000)}echo {{ team }} {{ version }}\n`,
    'small.sh': wordyScript(2000),
  };

  test.each([
    ['LF', (text) => text],
    ['BOM and CRLF', SAVED_AS['BOM and CRLF']],
  ])('with nothing but Node on PATH, files saved with %s give the pinned bytes', async (_, save) => {
    const cwd = scratch(
      Object.fromEntries(
        Object.entries({ ...scripts, 'cluster.yaml': cluster }).map(([name, text]) => [name, save(text)]),
      ),
    );
    const bin = scratch();
    symlinkSync(process.execPath, join(bin, 'node'));
    expect(await kuberoll(['render', '--out', 'out'], { cwd, env: { PATH: bin } })).toMatchObject({
      status: 0,
    });
    const hash = (key) =>
      createHash('sha256')
        .update(readFileSync(join(cwd, 'out/batch', key)))
        .digest('hex');
    // These bytes name instance templates. If they change, every user's next upgrade replaces every node.
    expect([hash('startup-script'), hash('shutdown-script')]).toEqual([
      'b0e30584b4e8936d865e3394438206c89985a3a3745a52fe5cfe293d4663fc58',
      'af87fada6b58cb422718dc4c34e2983a456fdafb8c5f5053b9da96ad181973cf',
    ]);
  });

  test('marks what only a live cluster knows', async () => {
    const cwd = scratch({ 'cluster.yaml': 'project: demo\n' });
    await kuberoll(['render', '--out', 'out'], { cwd });
    expect(readFileSync(join(cwd, 'out/master/startup-script'), 'utf8')).toContain('STAND-IN');
    expect(existsSync(join(cwd, 'out/minion/startup-script'))).toBe(true);
  });

  test.each([
    ['too large', 'extra: { file: x }'],
    ['a key that is a path', '"../../escape": x'],
  ])("writes nothing for any role if the masters' metadata is %s", async (_, entry) => {
    const cwd = scratch({ 'cluster.yaml': `masters: { metadata: { ${entry} } }\n`, x: noise(33_000) });
    expect((await kuberoll(['render', '--out', 'out'], { cwd })).status).toBe(1);
    expect(existsSync(join(cwd, 'out'))).toBe(false);
  });
});

describe('start-up', () => {
  /** The installed packages that a command imports or requires. */
  async function packagesLoadedBy(args) {
    const cwd = scratch({
      'a.sh': 'echo\n',
      'hooks.mjs': `import { writeSync } from 'node:fs';
        export const load = (url, context, next) => (writeSync(2, url + '\\n'), next(url, context));`,
      'watch.mjs': `import { createRequire, register } from 'node:module';
        register('./hooks.mjs', import.meta.url);
        process.on('exit', () => console.error(Object.keys(createRequire(import.meta.url).cache).join('\\n')));`,
    });
    const watch = pathToFileURL(join(cwd, 'watch.mjs')).href;
    const { status, stderr } = await run(process.execPath, ['--import', watch, KUBEROLL, ...args], { cwd });
    expect(status).toBe(0);
    return [...new Set(stderr.match(/(?<=node_modules\/)[^/]+/g))];
  }

  test.each(['--help', 'lint --minify a.sh', 'minify a.sh', 'lint', 'render --out out'])(
    '%s loads no package at all',
    async (command) => {
      expect(await packagesLoadedBy(command.split(' '))).toEqual([]);
    },
  );

  test('V8 takes the code cache that the build made', async () => {
    const cwd = scratch({
      'watch.cjs': `const vm = require('node:vm');
        vm.Script = class extends vm.Script {
          runInThisContext() { console.error('rejected:', this.cachedDataRejected); return super.runInThisContext(); }
        };`,
    });
    const { stderr } = await run(process.execPath, ['-r', './watch.cjs', KUBEROLL, 'lint', '--help'], {
      cwd,
    });
    expect(stderr).toBe('rejected: false\n');
  });
});
