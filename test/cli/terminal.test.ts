import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { Progress } from '../../src/cli/progress.ts';
import { formatFinding } from '../../src/cli/style.ts';
import { KUBEROLL, kuberoll, run, scratch } from '../support/cli.ts';

const complete = async (...words) =>
  (await kuberoll(['__complete', '--', ...words])).stdout.split('\n').filter(Boolean);

function screen(traits) {
  const stream = { text: '', write: (text) => (stream.text += text), hasColors: () => true, ...traits };
  return stream;
}

test('every command has help with examples, within 80 columns', async () => {
  const top = (await complete('')).filter((name) => !['help', 'etcd'].includes(name));
  const etcd = (await complete('etcd', '')).filter((name) => name !== 'help');
  expect(top).toEqual(expect.arrayContaining(['lint', 'upgrade', 'up', 'sandbox']));

  for (const command of [[], ...top.map((name) => [name]), ...etcd.map((name) => ['etcd', name])]) {
    const { stdout } = await kuberoll([...command, '--help']);
    const tooWide = stdout.split('\n').filter((line) => line.length > 80);
    expect({ command, hasExamples: stdout.includes('\nExamples:\n'), tooWide }).toEqual({
      command,
      hasExamples: true,
      tooWide: [],
    });
  }
});

test.each([
  [['upgarde'], 'upgrade'],
  [['upgrade', '--max-surg', '1'], '--max-surge'],
])('%j gets a suggestion', async (args, suggestion) => {
  expect(await kuberoll(args)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`Did you mean ${suggestion}?`),
  });
});

test('bash completes commands, flags and their values', async () => {
  const bin = scratch();
  writeFileSync(join(bin, 'kuberoll'), `#!/bin/sh\nexec '${process.execPath}' '${KUBEROLL}' "$@"\n`, {
    mode: 0o755,
  });
  const script = `eval "$(kuberoll completion bash)"
    try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _kuberoll kuberoll "\${!#}"; echo "\${COMPREPLY[*]}"; }
    try kuberoll ro; try kuberoll upgrade --max; try kuberoll plan --on-blocked ''; try kuberoll etcd s`;

  const { stdout } = await run('bash', ['-c', script], { env: { PATH: bin + delimiter + process.env.PATH } });

  expect(stdout).toBe('rollback\n--max-surge --max-unavailable --max-duration\nstop defer\nsnapshot\n');
});

test('a terminal gets a live line with an estimate, and a log gets plain lines', () => {
  const [terminal, log] = [screen({ isTTY: true, columns: 80 }), screen({})];
  for (const progress of [new Progress(terminal), new Progress(log)]) {
    progress.show({ kind: 'progress', done: 1, total: 4, active: ['b'], remainingMs: 250_000 });
    progress.show({ kind: 'step', subject: 'b', message: 'cordoned' });
    progress.clear();
  }

  expect(terminal.text).toMatch(/█{5}░{15} 1 of 4 machines done, about 4m10s left/);
  expect(log.text).toMatch(/^\S+Z 1 of 4 machines done, about 4m10s left\n\S+Z b: cordoned\n$/);
});

test('a finding is folded to the terminal, and NO_COLOR holds', () => {
  process.env.NO_COLOR = '1';
  const finding = {
    severity: 'error',
    code: 'x',
    message: 'word '.repeat(40).trim(),
    remedy: 'more '.repeat(30).trim(),
  };

  const text = formatFinding(screen({ isTTY: true, columns: 60 }), finding);

  expect(text).not.toContain('\u001B');
  expect(Math.max(...text.split('\n').map((line) => line.length))).toBeLessThanOrEqual(60);
  expect(text.replace(/\s+/g, ' ')).toBe(`error [x] ${finding.message} ${finding.remedy}`);
});
