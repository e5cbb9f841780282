import { parsePairs, readSources, templateVariables } from '../../src/boot/sources.ts';
import { SAVED_AS } from '../metadata/samples.ts';
import { scratch } from '../support/cli.ts';

const SCRIPT = '#!/bin/bash\n# é\ncat <<E\nx\nE\n';

async function read(content, { key = 'startup-script', file = 'mon café.sh' } = {}) {
  const [value] = await readSources({ [key]: { file } }, {}, scratch({ [file]: content }));
  return value;
}

test.each(Object.keys(SAVED_AS))('a script saved with %s gives the same bytes, and a notice', async (way) => {
  expect(await read(SAVED_AS[way](SCRIPT))).toMatchObject({
    text: SCRIPT,
    findings: [{ severity: 'notice', code: 'normalized' }],
  });
});

test('a script gets its final newline, and a plain value does not', async () => {
  expect((await read(SCRIPT.trimEnd())).text).toBe(SCRIPT);
  expect((await read('TRUE', { key: 'enable-oslogin', file: 'value' })).text).toBe('TRUE');
});

test('a CR inside an LF script is data', async () => {
  const text = '#!/bin/bash\na="x\ry\r\n"\n';
  expect(await read(text)).toMatchObject({ text, findings: [] });
});

test('a Windows script keeps its line ends', async () => {
  expect((await read('\uFEFFa\r\nb\r\n', { key: 'windows-startup-script-cmd', file: 'a.cmd' })).text).toBe(
    'a\r\nb\r\n',
  );
});

test('only *.liquid is rendered, with includes saved any way', async () => {
  const dir = scratch({
    'boot/a.sh.liquid': '#!/bin/sh\n{% include "b.sh" %}',
    'boot/b.sh': SAVED_AS['UTF-16']('echo {{ region }} {{ team }}'),
    'plain.sh': 'echo {{ team }}\n',
  });
  const variables = templateVariables(
    { role: 'node', cluster: 'c', zone: 'europe-west1-b' },
    { team: 'data' },
  );
  const values = await readSources(
    { a: { file: 'boot/a.sh.liquid' }, b: { file: 'plain.sh' } },
    variables,
    dir,
  );
  expect(values.map(({ text }) => text)).toEqual([
    "#!/bin/sh\necho 'europe-west1' 'data'\n",
    'echo {{ team }}\n',
  ]);
});

test('every file that cannot be read is named at once', async () => {
  const dir = scratch({
    'folder/x': '',
    binary: Buffer.from([0x7f, 0x45, 0x4c, 0x46, 0, 0]),
    latin1: Buffer.from('a\ncafé\n', 'latin1'),
    huge: 'a'.repeat(4 * 1024 * 1024 + 1),
  });
  const sources = Object.fromEntries(
    ['none', 'folder', 'binary', 'latin1', 'huge'].map((file) => [file, { file }]),
  );
  const { findings } = await readSources(sources, {}, dir).catch((error) => error);
  expect(findings.map(({ message }) => message)).toEqual([
    'none does not exist.',
    'folder is a directory, not a file.',
    'binary is not text: it holds a NUL byte.',
    'latin1 is not UTF-8 text: line 2 holds other bytes.',
    'huge is larger than 4 MiB, the most that kuberoll reads.',
  ]);
});

test.each([
  [['a=1,b=x=y', 'c='], 'a 1|b x=y|c '],
  [['^;^a=1,2;b=3'], 'a 1,2|b 3'],
  [['^--^a=1--a=2'], 'a 1|a 2'],
])('%j is read as gcloud reads it', (args, expected) => {
  expect(
    parsePairs('--metadata', args)
      .map((pair) => pair.join(' '))
      .join('|'),
  ).toBe(expected);
});

test('an item with no key is refused without being quoted', () => {
  expect(() => parsePairs('--metadata', ['a=1,secret'])).toThrow(
    /^--metadata: item 2 is not of the form KEY=VALUE.$/,
  );
});
