import { join } from 'node:path';
import { readConfigFile } from '../../src/config/file.ts';
import { configSchema } from '../../src/config/schema.ts';
import { validate } from '../../src/config/validate.ts';
import { SAVED_AS } from '../metadata/samples.ts';
import { scratch } from '../support/cli.ts';

async function load(content) {
  const { file, data, locate } = await readConfigFile(join(scratch({ c: content }), 'c'), 'cluster.yaml');
  return validate(configSchema, data, (path) => ({ file, ...locate(path) }));
}

async function complaints(content) {
  const { findings } = await load(content).catch((error) => error);
  return findings.map(({ message, remedy = '' }) => `${message} ${remedy}`.trim());
}

const CLEAN =
  'project: demo\nnodePools:\n  - name: a\n    count: 3\n    metadata:\n      note: |\n        é\n';

test.each(Object.keys(SAVED_AS))('a file saved with %s reads like a clean one', async (way) => {
  expect(await load(SAVED_AS[way](CLEAN))).toEqual(await load(CLEAN));
});

test.each(['', '# nothing\n', '---\n', 'masters:\nupgrade:\nnodePools:\nvars:\nimages: {}\n'])(
  '%j is all defaults',
  async (text) => {
    expect(await load(text)).toEqual(await load('{}'));
  },
);

test('a quoted number is a number, and 1.30 keeps its zero', async () => {
  const config = await load(
    'masters: { count: "3" }\nvars: { a: 1.30, b: 0644, c: 7, d: 12345678901234567890, e: no }',
  );
  expect(config.masters.count).toBe(3);
  expect(config.vars).toEqual({ a: '1.30', b: '0644', c: 7, d: '12345678901234567890', e: 'no' });
});

test('anchors and merges work', async () => {
  const { nodePools } = await load('nodePools:\n  - &a { name: a, count: 2 }\n  - { <<: *a, name: b }\n');
  expect(nodePools).toMatchObject([{ name: 'a' }, { name: 'b', count: 2 }]);
});

const doubling = Array.from({ length: 30 }, (_, i) => `  a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`);

test.each([
  ['project: a\nversion: 1.30\n', /^cluster.yaml:2:1: version must be .*v1\.\d+\.\d+/],
  ['masters:\n\tcount: 1\n', /^cluster.yaml:2:1: not valid YAML: a tab is used to indent/],
  ['zone: a\nname: b\nzone: c\n', /^cluster.yaml:3:1: not valid YAML: duplicate key: zone/],
  ['zoen: a\n', /^cluster.yaml:1:1: zoen is not a known key. Did you mean zone\?/],
  ['nodePools:\n  - name: a\n    machine_type: b\n', /:3:5: nodePools\[0\].machine_type .* machineType\?/],
  ['images:\n  codedns: a\n', /:2:3: images.codedns .* coredns\?/],
  ['maxSurge: 1\n', /It belongs under upgrade/],
  ['nodePools:\n  - count: 1\n', /:2:5: nodePools\[0\].name is missing/],
  ['```yaml\nname: a\n```\n', /:1:1: .*a Markdown fence/],
  ['name:\u00A0a\nzone: b\n', /:1:5: .*a no-break space/],
  ['- a\n', /must be a block of keys/],
  ['name: a\n---\nname: b\n', /:2:1: .*a second YAML document/],
  ['name: "a\n', /^cluster.yaml:\d+:\d+: not valid YAML/],
  [`vars: ${'['.repeat(100_000)}`, /nested more than 64 levels/],
  ['vars: &a { b: *a }\n', /aliases written out, it is nested more than 64/],
  [`vars:\n  a0: &a0 x\n${doubling.join('\n')}`, /aliases written out, it holds more than 200,000 values/],
])('fault %# gets its line and cause', async (text, expected) => {
  expect(await complaints(text)).toEqual([expect.stringMatching(expected)]);
});

test('all faults come at once, in the order of their lines, and no value is quoted', async () => {
  const found = await complaints(
    'masters:\n  count: hunter2\n  metadata:\n    a: { fiel: x }\nzone: hunter2\n',
  );
  expect(found.map((text) => text.split(':')[1])).toEqual(['2', '4', '4', '5']);
  expect(found.join()).toContain('Did you mean file?');
  expect(found.join()).not.toContain('hunter2');
});
