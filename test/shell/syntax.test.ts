import { syntaxError } from '../../src/shell/syntax.ts';

test.each([
  ['true\n  fi\n', 2, 3],
  ['if true; then\n  echo\n', 2, 7],
  ['echo\necho "open\n', 2, 6],
  ['x=$(\n  if )\n', 2, 6],
  ['foo(\n', 1, 4],
  ['while a; do b\n; done\n', 2, 1],
  ['for (i=0;i<1;i++)); do a; done\n', 1, 1],
  ['cat <<"E\nx\nE\n', 1, 7],
  ['echo ${ foo;\n', 1, 6],
  ['[ -e x ] && exit\n)\n', 2, 1],
  ['exit; )\necho\n', 1, 7],
])('%j is an error at %i:%i', (script, line, column) => {
  expect(syntaxError(script)).toMatchObject({ code: 'shell-syntax', line, column });
});

test.each([
  'echo `if`\n',
  'cat <<E\n$(if)\nE\n',
  '{ cat <<E\n;\nE\n}\n',
  'case a in a) b\n;; c) d; ;; esac\n',
  'exit\n)\n',
])('%j is accepted, as by bash', (script) => {
  expect(syntaxError(script)).toBeUndefined();
});

test('an error never quotes a word of the script', () => {
  expect(syntaxError('(true) hunter2\n').message).toBe('unexpected word');
});

test.each([
  ['( ', ' )'],
  ['{ ', '; }'],
  ['echo $(', ')'],
  ['$(', ''],
  ['echo "$(', ')"'],
  ['if a; then ', '; fi'],
])('nesting %j ten thousand deep is refused in words', (open, close) => {
  expect(syntaxError(`${open.repeat(10_000)}a${close.repeat(10_000)}`).message).toMatch(/nest/);
});
