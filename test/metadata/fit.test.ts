import { errorsIn } from '../../src/core/findings.ts';
import { fitMetadata } from '../../src/metadata/fit.ts';
import { unpack } from '../../src/shell/unpack.ts';
import { noise, wordyScript } from './samples.ts';

const fit = (values, limit = 32_768) => fitMetadata('pool', [values].flat(), limit);
const codes = ({ findings }) => findings.map(({ severity, code }) => `${severity} ${code}`);

test('a value of exactly the limit is accepted, with a warning', () => {
  expect(codes(fit({ key: 'data', text: 'a'.repeat(32_768) }))).toEqual(['warning value-nearly-full']);
  expect(codes(fit({ key: 'data', text: 'a'.repeat(29_491) }))).toEqual([]);
});

test.each([
  ['a'.repeat(32_769), '32,769 bytes, 1 over'],
  ['é'.repeat(16_385), '32,770 bytes, 2 over'],
])('one byte more is refused with key, file, size, limit and excess (%#)', (text, size) => {
  expect(fit({ key: 'data', file: 'data.txt', text }).findings).toEqual([
    {
      severity: 'error',
      code: 'value-too-large',
      file: 'data.txt',
      message: `pool: data (data.txt) is ${size} the limit of 32,768.`,
      remedy: expect.stringContaining('--limit 262144'),
    },
  ]);
});

test('three values that each fit are refused on their total, and 95% of it warns', () => {
  const three = (bytes) => ['a', 'b', 'c'].map((key) => ({ key, text: 'é'.repeat(bytes / 2) }));
  expect(fit(three(180_000), 262_144).findings).toMatchObject([
    { code: 'total-too-large', message: expect.stringContaining('540,003 bytes in all, 15,715 over') },
  ]);
  expect(codes(fit(three(166_000), 262_144))).toEqual(['warning total-nearly-full']);
});

test('a script is packed to make the total fit', () => {
  const data = ['a', 'b'].map((key) => ({ key, text: 'a'.repeat(230_000) }));
  const { entries, findings } = fit(
    [...data, { key: 'startup-script', text: wordyScript(200_000) }],
    262_144,
  );
  expect(entries.map(({ form }) => form)).toEqual(['as-is', 'as-is', 'packed']);
  expect(findings.filter(({ severity }) => severity === 'error')).toEqual([]);
});

test.each([
  ['startup-script', 40_000, 'minified'],
  ['startup-script', 90_000, 'packed'],
  ['configure-sh', 90_000, 'packed'],
  ['user-data', 90_000, 'packed'],
])('%s of %i bytes is sent %s', (key, bytes, form) => {
  const { entries, findings } = fit({ key, text: wordyScript(bytes) });
  expect(findings).toEqual([]);
  expect(entries).toMatchObject([{ form, bytes: Buffer.byteLength(entries[0].value) }]);
});

test('a key that the VM does not execute is never packed', () => {
  const result = fit({ key: 'library', text: wordyScript(90_000) });
  expect([result.entries[0].form, codes(result)]).toEqual(['minified', ['error value-too-large']]);
});

test.each([
  ['startup-script', undefined, '#!/usr/bin/env python3\nif x:\n    y = (1,  # one\n      2)\n'],
  ['startup-script', undefined, '#!/bin/zsh\n  # note\n  for x (a b) echo $x\n'],
  ['startup-script', 'boot.py', 'import os\n  # note\n'],
  ['startup-script', 'boot.ps1', '# note\nif ($x) { y }\n'],
  ['startup-script', undefined, '#cloud-config\n# note\nruncmd:\n  - a\n'],
  ['windows-startup-script-ps1', undefined, '# note\nWrite-Host   "x"\n'],
  ['user-data', undefined, 'Content-Type: multipart/mixed\n\n# note\n'],
  ['ssh-keys', undefined, 'me:ssh-ed25519   AAAA # laptop'],
])('%s from %s is not treated as shell: %j', (key, file, text) => {
  const { entries, findings } = fit({ key, file, text });
  expect(entries).toMatchObject([{ value: text, form: 'as-is' }]);
  expect(errorsIn(findings)).toEqual([]);
});

test('a Python script that is too large is packed untouched', () => {
  const text = `#!/usr/bin/python3\n${'# note\n'.repeat(9000)}`;
  expect(unpack(fit({ key: 'startup-script', text }).entries[0].value)).toBe(text);
});

test('a packed script is left as it is', () => {
  const [{ value }] = fit({ key: 'startup-script', text: wordyScript(90_000) }).entries;
  expect(fit({ key: 'startup-script', text: value }).entries[0].value).toBe(value);
});

test('what cannot fit names its largest function and here-document, and quotes nothing', () => {
  const secret = noise(50_000);
  const [{ message, remedy }] = fit({
    key: 'startup-script',
    text: `small() { :; }\nbig() {\ncat <<BLOB\n${secret}\nBLOB\n}\n`,
  }).findings;
  expect(remedy).toMatch(
    /function big \(line 2, 50,0\d\d bytes\), here-document BLOB \(line 3, 50,001 bytes\)/,
  );
  expect(message + remedy).not.toContain(secret.slice(0, 8));
});

test('a carried value is never altered, and only warns', () => {
  const text = `${wordyScript(40_000)}fi\n`;
  const result = fit({ key: 'startup-script', text, carried: true });
  expect(result.entries[0].value).toBe(text);
  expect(codes(result)).toEqual(['warning shell-syntax', 'warning value-too-large']);
});

test('every bad and repeated key is reported at once', () => {
  const keys = ['a.b', '', 'é', 'k'.repeat(128), 'k'.repeat(127), 'ok', 'ok'];
  expect(codes(fit(keys.map((key) => ({ key, text: '' }))))).toEqual([
    ...Array(4).fill('error bad-key'),
    'error duplicate-key',
  ]);
});
