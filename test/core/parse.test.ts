import { parseJson } from '../../src/core/parse.ts';
import { parseYaml, parseYamlStream } from '../../src/core/yaml.ts';

function failure(parse, text) {
  try {
    parse({ file: 'f', text });
  } catch (error) {
    return `${error.message} ${error.remedy ?? ''}`;
  }
  throw new Error('It was parsed.');
}

test.each([
  '*hunter2',
  '!hunter2 x',
  '!hunter2!x y',
  '!<hunter2> x',
  '!hunter2{ x',
  '!!int hunter2',
  '"\\hunter2"',
  '{hunter2, hunter2}',
])('the password %s is not quoted in a YAML error', (value) => {
  const message = failure(parseYaml, `user: a\npassword: ${value}\n`);
  expect(message).toMatch(/^f:2:\d+: not valid YAML: \w/);
  expect(message).not.toContain('unter2');
});

test('an unquoted * gets its remedy', () => {
  expect(failure(parseYaml, 'password: *abc')).toContain('Quote any text that starts with *');
});

test('aliases of one long text count in full', () => {
  const text = `a: &a ${'x'.repeat(100_000)}\nb: [${'*a,'.repeat(1000)}]`;
  expect(failure(parseYaml, text)).toMatch(/aliases written out, it holds more than 67,108,864 characters/);
});

test('the limit on values covers all documents together', () => {
  const parse = (source) => parseYamlStream(source, { mostValues: 5 });
  expect(parse({ file: 'f', text: '[1]\n---\n---\n[2]' }).documents).toEqual([[1], [2]]);
  expect(failure(parse, '[1, 2]\n---\n[3, 4]')).toMatch(/more than 5 values/);
});

test.each([
  ['', /^f: not valid JSON: it is empty/],
  ['{\n"token": "hunter2" x}', /^f:2:20: not valid JSON: it is malformed or cut short\. $/],
  ['{"token": hunter2}', /^f[:\d]*: not valid JSON: it is malformed or cut short\. $/],
  [`${'['.repeat(100_000)}${']'.repeat(100_000)}`, /nested more than 64 levels deep/],
])('JSON fault %# names the file and the cause', (text, expected) => {
  expect(failure(parseJson, text)).toMatch(expected);
});
