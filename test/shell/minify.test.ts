import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { minify } from '../../src/shell/minify.ts';
import { pack } from '../../src/shell/pack.ts';
import { ROOT } from '../support/cli.ts';
import { generateScript } from './generator.ts';
import { behaviour } from './run.ts';

const CASES = join(ROOT, 'test/shell/fixtures/cases');

function expectSameInEveryForm(script) {
  const { text, note } = minify(script);
  expect(note?.code).not.toBe('kept-unverified');
  expect(minify(text).text).toBe(text);
  const plain = behaviour(script);
  expect(behaviour(text)).toEqual(plain);
  expect(behaviour(pack(text))).toEqual(plain);
}

describe('behaves the same plain, minified and packed', () => {
  test.each(readdirSync(CASES))('%s', (name) =>
    expectSameInEveryForm(readFileSync(join(CASES, name), 'utf8')),
  );

  // KUBEROLL_SEEDS=5000 for a longer search.
  const seeds = Array.from({ length: Number(process.env.KUBEROLL_SEEDS ?? 60) }, (_, index) => index + 1);
  test.each(seeds)('generated script %i', (seed) => expectSameInEveryForm(generateScript(seed)));
});

test('a thousand generated scripts all shrink, pass the second parse, and shrink no further', () => {
  for (let seed = 1; seed <= 1000; seed++) {
    const script = generateScript(seed);
    const { text, note } = minify(script);
    expect([seed, note?.code ?? 'kept-lines', text.length < script.length]).toEqual([
      seed,
      'kept-lines',
      true,
    ]);
    expect(minify(text).text).toBe(text);
  }
});

test('a line that starts with # survives in a string and in a here-document', () => {
  const script = 'a="one\n# keep\n  three"\ncat<<E\n  one\n# keep\nE\n';
  expect(minify(`# gone\n${script}`).text).toBe(script);
});

test('of all the hashes on a line, only the comment goes', () => {
  const line = `printf '%s' "a ## b" \${#v} \${v#x} $# $((16#ff))`;
  expect(minify(`${line} # gone\n`).text).toBe(`${line}\n`);
  expect(behaviour(line).stdout).toBe('a ## b00255');
});

test.each([
  ['if a ; then\n    b  |\n  c\nfi', 'if a;then\nb|c\nfi\n'],
  ['a \\\n  b &&  # why\n c', 'a b&&c\n'],
  ['echo 2 > f; echo a 2> f', 'echo 2 >f;echo a 2>f\n'],
  ['a & > f b; ( ( c ) ); cat < <(d)', 'a& >f b; ( (c) );cat< <(d)\n'],
  ['local a=( 1 # one\n  2 ) b=() c', 'local a=(1\n2) b=() c\n'],
  ['[[ $a =~ b ||  ( c ) ]] && d', '[[ $a =~ b || ( c ) ]]&&d\n'],
  ['cat <<E |\n  x\nE\n  wc', 'cat<<E|\n  x\nE\nwc\n'],
  ['#!/bin/sh -e\n\n# only\n', '#!/bin/sh -e\n'],
  ['# nothing\n', ''],
])('%j becomes %j', (script, expected) => {
  expect(minify(script)).toEqual({ text: expected });
});

test.each(['echo $LINENO', "trap 'echo ${BASH_LINENO[0]}' ERR", 'f() { caller; }', 'x=$(caller 0)'])(
  '%s keeps every line at its number',
  (line) => {
    const { text, note } = minify(`#!/bin/bash\n# one\n\na \\\n  b\n  ${line} # two\n`);
    expect(note).toMatchObject({ code: 'kept-lines', line: 6 });
    expect(text.split('\n').slice(0, 5)).toEqual(['#!/bin/bash', '', '', 'a \\', 'b']);
  },
);

test('LINENO in a comment costs nothing', () => {
  expect(minify('# $LINENO\n\necho "the caller"\n')).toEqual({ text: 'echo "the caller"\n' });
});

test.each([
  'grep "^#" "$0"',
  'cat < "${BASH_SOURCE[0]}"',
  'x=$(<"$0")',
  'me=$(readlink -f "$0"); other=$me; tail -n 3 "$other"',
  'echo "`sed 1d $0`"',
  'cat "$(dirname "$0")/$(basename "$0")"',
  'cat "$dir/${0##*/}"',
  'help() { sed -n 2p "$1"; }; help "$0"',
  'for f in "$0"; do unknown-tool "$f"; done',
  'sudo cp "$0" /usr/local/bin',
  'eval "head -2 $0"',
  `sh -c 'cat "$1"' - "$0"`,
  'echo "$0" | xargs cat',
  'dd if="$0"',
  'cat <<E\n$(head -3 "$0")\nE',
  'cat <<E; true\n$(head -3 "$0")\nE',
  'show() { cat "$me"; }\nme=$it\nit=$0',
  'cat /proc/$$/fd/255',
])('a script that runs %j is kept whole, and told why', (line) => {
  const script = `# comment\n${line}\n`;
  expect(minify(script)).toMatchObject({ text: script, note: { code: 'kept-text' } });
});

test.each([
  'echo "usage: $0 FILE"',
  'cd "$(dirname "$0")"',
  'source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"',
  'cat "${0%/*}/data" "$0.log"',
  'name=$(basename "$0"); systemd-cat -t "$name"',
  '[[ "${BASH_SOURCE[0]}" == "$0" ]] && main',
  'exec sudo -u app "$0" "$@"',
  'flock /run/lock "$0" locked',
  `awk '{ print $0 }' file`,
  'die() { echo "$1"; }; die "$0"',
  'cat <<E\nusage: $0\nE',
])('%j uses $0 only as a name or a path', (line) => {
  const { text, note } = minify(`# comment\n${line}\n`);
  expect(note).toBeUndefined();
  expect(text).not.toContain('comment');
});

test.each(['exit 0', 'main "$@"; exit', '{ main; exit; }', 'exec python3 -x file'])(
  'data after %j is kept',
  (last) => {
    const script = `# comment\n${last}\nit's ( data\n`;
    expect(minify(script)).toMatchObject({ text: script, note: { code: 'kept-data', line: 3 } });
  },
);

test('a path handed on through too many variables to follow counts as read', () => {
  const chain = Array.from({ length: 60 }, (_, i) => `v${i}=$v${i + 1}\n`).join('');
  expect(minify(`${chain}v60=$0\n`).note.code).toBe('kept-text');
});

test('a comment after exit is not data', () => {
  expect(minify('exit 0\n\n# vim: ft=sh\n')).toEqual({ text: 'exit 0\n' });
});

test('a here-document that never ends is pointed out', () => {
  expect(minify('  cat <<E\n  x\n  E\n')).toMatchObject({
    text: 'cat<<E\n  x\n  E\n',
    note: { code: 'unclosed-here-document', line: 1 },
  });
});
