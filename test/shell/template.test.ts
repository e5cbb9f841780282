import fc from 'fast-check';
import { load } from 'js-yaml';
import { renderTemplate } from '../../src/shell/template/render.ts';
import { runScript } from './run.ts';

function render(text, variables = {}, { syntax = 'shell', files = {} } = {}) {
  return renderTemplate(
    { file: 'boot.liquid', text, read: (path) => files[path], syntaxOf: () => syntax },
    variables,
  );
}

function refusalOf(...args) {
  try {
    return render(...args);
  } catch (error) {
    return error.findings[0];
  }
}

const PIECES = [
  ...Array.from('\'"`$\\\n\t\r !#&();<>*?[]{}|~=a0é🎉'),
  '$(echo X)',
  '`echo X`',
  '${x}',
  '$&',
  '\\\n',
  '{{ v }}',
  '\uFDD00\uFDD1',
];
const awkward = fc.oneof(
  fc.string({ unit: fc.constantFrom(...PIECES), maxLength: 12 }),
  fc.string({ unit: 'grapheme', maxLength: 8 }),
);

test('no value can become code: bash reads each back exactly, wherever it stands', () => {
  const places = [
    'show {{ v }}',
    "show '{{ v }}'",
    'show "{{ v }}"',
    'show "$empty{{ v }}"',
    'show $empty{{ v }}',
    "show $'{{ v }}'",
    'a={{ v }}; show "$a"',
    'export b="{{ v }}"; show "$b"',
    'c=({{ v }}); show "${c[0]}"',
    'for d in {{ v }}; do show "$d"; done',
    'e="$(printf %s. "{{ v }}")"; show "${e%.}"',
    'case "$a" in {{ v }}) show "$a";; esac',
    '{% capture f %}{{ v }}{% endcapture %}show {{ f }}',
    'IFS= read -rd "" g <<END\n{{ v }}.\nEND\nshow "${g%.?}"',
    `IFS= read -rd "" h <<'END'\n{{ v }}.\nEND\nshow "\${h%.?}"`,
  ];
  const template = `#!/bin/bash\nshow() { printf '%s\\0' "$#$1"; }\n${places.join('\n')}\n`;
  fc.assert(
    fc.property(awkward, (v) => {
      expect(runScript(render(template, { v }))).toEqual({
        status: 0,
        stderr: '',
        stdout: `1${v}\0`.repeat(places.length),
      });
    }),
    { numRuns: 150, seed: 1 },
  );
});

test("bash's own expansions are left alone, and a value is inserted literally", () => {
  const rest = 'echo ${U:-deploy} ${a[@]} ${#a[@]} $$ ';
  expect(render(`${rest}{{ v }}`, { v: '$&' })).toBe(`${rest}'$&'`);
});

test.each([
  ['echo {{ v | raw }}', 'echo a b'],
  ['echo $(( {{ n }} + 1 )) "${x:-{{ n }}}"', 'echo $(( 3 + 1 )) "${x:-3}"'],
  [
    'for (( i = 0; i < {{ n }}; i++ )); do echo {{ v }}; done',
    "for (( i = 0; i < 3; i++ )); do echo 'a b'; done",
  ],
  ['/opt/{{ v }}/run; sudo apt install {{ v }} # {{ v }}', "/opt/'a b'/run; sudo apt install 'a b' # a b"],
  ['echo{% for x in list %} {{ x }}{% endfor %}', "echo 'x' 'y z'"],
  ['{% capture c %}<{{ v }}>{% endcapture %}echo {{ c | upcase }}', "echo '<A B>'"],
  ["docker ps --format '{% raw %}{{.Names}}{% endraw %}'", "docker ps --format '{{.Names}}'"],
])('%j gives %j', (text, expected) => {
  expect(render(text, { v: 'a b', n: 3, list: ['x', 'y z'] })).toBe(expected);
});

test.each([
  ['{{ v }} now', 'reboot'],
  ['sudo {{ v }}', 'reboot'],
  ['sudo -u app env A=b {{ v }}', 'reboot'],
  ['python3 <<E\nprint("{{ v }}")\nE', '");exit("'],
  ["cat >f <<'E'\n#!/bin/sh\necho {{ v }}\nE", ';id'],
  ['(( {{ v }} ))', 'a[$(id)]'],
  ['for ((;{{ v }};)); do :; done', 'a[$(id)]'],
  ['eval "echo {{ v }}"', 'a'],
  ["trap 'rm {{ v }}' EXIT", 'a'],
  ['sudo bash -ec "echo {{ v }}"', 'a'],
  ['bash <<E\necho {{ v }}\nE', 'a'],
  ['echo {{ v }} | sh', 'a'],
  ['. <(echo {{ v }})', 'a'],
  ['echo `echo {{ v }}`', 'a'],
  ['echo $(( {{ v }} ))', 'a[$(id)]'],
  ['[[ {{ v }} -gt 1 ]]', 'a[$(id)]'],
  ['declare -i n; n={{ v }}', 'a[$(id)]'],
  ['declare -a n={{ v }}', '($(id))'],
  ['a[{{ v }}]=1', '$(id)'],
  ['a=([{{ v }}]=1)', '$(id)'],
  ['read {{ v }}', 'a[$(id)]'],
  ['echo >&{{ v }}', '$(id)'],
  ['echo "${x:-{{ v }}}"', '$(id)'],
  ['echo ${x:{{ v }}}', 'a'],
  ['echo ${{ v }}', 'a'],
  ['echo "\\{{ v }}"', '"'],
  ['# {{ v }}', '\nid'],
  ['cat <<E\n{{ v }}\nE', 'a\nE\nid'],
  ["cat <<'EOF'\nE{{ v }}\nEOF", 'OF'],
  ['cat <<-E\n\t{{ v }}\nE', '\tE'],
  ['cat <<{{ v }}\na', 'a'],
  ['echo {{ v }}', 'a\0b'],
])('%j refuses %j, with the line', (text, v) => {
  const line = text.slice(0, text.indexOf('{{ v')).split('\n').length + 1;
  expect(refusalOf(`echo {{ 1 }}\n${text}\n`, { v })).toMatchObject({
    code: 'template-unsafe',
    file: 'boot.liquid',
    line,
  });
});

test('a raw value cannot leave a quote open for the next one to escape through', () => {
  expect(runScript(render(`echo {{ q | raw }}{{ v }}'`, { q: "'", v: '; echo X' })).stdout).toBe(
    '; echo X\n',
  );
});

describe('includes', () => {
  const files = {
    'lib/a.sh': 'a={{ v }}\n{% include "./b.sh" %}',
    'lib/b.sh': 'b="{{ v }}"\n',
    'lib/unknown.sh': '\n\n{{ nope }}',
    'lib/loop.sh': '{% include "lib/loop.sh" %}',
  };

  test('are rendered and escaped like the rest', () => {
    expect(render('{% include "lib/a.sh" %}', { v: '$x' }, { files })).toBe(`a='$x'\nb="\\$x"\n`);
  });

  test.each([
    ['{% include "lib/unknown.sh" %}', 'lib/unknown.sh:3:4: unknown variable nope'],
    ['\n{% if nope %}{% endif %}', 'boot.liquid:2:7: unknown variable nope'],
    ['{% include "none.sh" %}', 'boot.liquid:1:1: there is no file "none.sh"'],
    ['{% include "lib/loop.sh" %}', 'includes itself'],
    ['{{ v }}=(1)', 'not valid shell at line 1'],
    ['{% echo v %}', 'unescaped'],
    ['{{ v | nope }}', 'undefined filter'],
    ['{{ v | split: "" }}', 'a list or a map'],
    ['{% for i in (1..1000000000) %}{% endfor %}', 'limit'],
  ])('%j is an error', (text, message) => {
    expect(refusalOf(text, { v: 'a' }, { files }).message).toContain(message);
  });
});

describe('in #cloud-config', () => {
  const template = `#cloud-config
plain: {{ v }}
quoted: "<{{ v }}>"
count: {{ n }}
mode: '0644'
block: |
  <{{ v }}>
runcmd:
  - printf %s {{ v }}
  - [echo, {{ v }}]
`;

  test('no value can add a key, or become a command', () => {
    fc.assert(
      fc.property(fc.oneof(awkward, fc.constantFrom('no', '1.30', '', 'a: b', '\nusers: []')), (v) => {
        const text = render(template, { v, n: 3 }, { syntax: 'yaml' });
        const { runcmd, ...rest } = load(text);
        expect(text.startsWith('#cloud-config\n')).toBe(true);
        expect(rest).toEqual({ plain: v, quoted: `<${v}>`, count: 3, mode: '0644', block: `<${v}>\n` });
        expect([runScript(runcmd[0]).stdout, runcmd[1]]).toEqual([v, ['echo', v]]);
      }),
      { numRuns: 80, seed: 1 },
    );
  });
});

test('in any other language only a plain value is written unmarked', () => {
  const other = { syntax: 'other' };
  expect(render('v = "{{ v }}"', { v: 'v1.33.4' }, other)).toBe('v = "v1.33.4"');
  expect(refusalOf('v = "{{ v }}"', { v: '"; exit()' }, other).code).toBe('template-unsafe');
  expect(render('v = {{ v | json | raw }}', { v: '"' }, other)).toBe('v = "\\""');
});
