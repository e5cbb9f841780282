import { gzipSync } from 'node:zlib';
import { fitMetadata } from '../../src/metadata/fit.ts';
import { withYamlChecked } from '../../src/metadata/inspect.ts';
import { unpack } from '../../src/shell/unpack.ts';
import { behaviour } from '../shell/run.ts';
import { wordyScript } from './samples.ts';

const fit = (values, limit = 32_768) => fitMetadata('vm', values.map(withYamlChecked), limit);
const findingsOf = (metadata, extra = {}) =>
  fit(Object.entries(metadata).map(([key, text]) => ({ key, text, ...extra }))).findings;
const warning = (code, words, more = {}) => [
  { severity: 'warning', code, message: expect.stringContaining(words), ...more },
];

const CONFIG = '#cloud-config\npackages: [jq]\n';
const SCRIPT = '#!/bin/sh\necho hello\n';
const IGNITION = '{"ignition":{"version":"3.4.0"},"passwd":{}}';
const MIME_HEAD = 'Content-Type: multipart/mixed; boundary="CUT"\nMIME-Version: 1.0\n\n';
const part = (type, body, headers = '') => `--CUT\nContent-Type: ${type}\n${headers}\n${body}\n`;
const mime = (...parts) => `${MIME_HEAD}${parts.join('')}--CUT--\n`;
const zipped = (text) => gzipSync(text).toString('base64');
const BASE64 = 'Content-Transfer-Encoding: base64\n';

describe('a #! line after blanks', () => {
  const sent = (key, text, limit?) => fit([{ key, text }], limit).entries[0].value;

  test.each(['\n', '  ', '\t\n\n '])('after %j it is kept, as the guest agent trims them', (blanks) => {
    expect(sent('startup-script', `${blanks}#!/bin/bash -e\n# c\nfalse\n`)).toBe('#!/bin/bash -e\nfalse\n');
  });

  test.each(['', 'cat "$0" >/dev/null\n'])('it still counts once packed, also with %j', (line) => {
    const packed = sent('shutdown-script', `\n#!/bin/bash -e\n${line}false\n${wordyScript(9000)}`, 2500);
    expect(unpack(packed)).toMatch(/^#!\/bin\/bash -e\n/);
    expect(behaviour(packed)).toEqual({ status: 1, stdout: '' });
  });

  test.each([
    ['startup-script', '\n#!/usr/bin/python3\nif x:\n    y()\n'],
    ['startup-script', '\n#!/bin/sh\n# kept\ncat "$0"\n'],
    ['user-data', '\n#!/bin/sh\n# kept\n'],
  ])('%s of %j is sent as it is', (key, text) => {
    expect(sent(key, text)).toBe(text);
  });

  test("a syntax error has the file's line", () => {
    expect(findingsOf({ 'startup-script': '\n\n#!/bin/sh\nfi\n' })).toMatchObject([{ line: 4 }]);
  });
});

describe('the guest agent', () => {
  test.each([
    ['startup-script', 'echo hello'],
    ['startup-script', '#!/usr/bin/env -S bash -e\n'],
    ['startup-script', '#!/usr/bin/perl -w -T\n'],
    ['startup-script', '# Licence\n#!/bin/bash\necho\n'],
    ['startup-script', `cat <<E\n#!/usr/bin/python3\n${CONFIG}E\n`],
    ['startup-script', '#include the tools\n{ echo; }\n'],
    ['startup-script-url', 'gs://bucket/a b.sh\n'],
    ['startup-script-url', ''],
    ['windows-startup-script-url', 'https://example.com/a.ps1?signature=1'],
    ['windows-startup-script-ps1', '#!/usr/bin/env pwsh\nGet-Date\n'],
    ['sysprep-specialize-script-cmd', '@echo off\r\n'],
    ['startup-script-custom', CONFIG],
  ])('takes %s=%j', (key, text) => {
    expect(findingsOf({ [key]: text })).toEqual([]);
  });

  test.each([
    ['startup-script', CONFIG, 'wrong-key', 'belongs under user-data'],
    ['startup-script', '# mine\npackages:\n- jq\n', 'wrong-key', 'is a cloud-config'],
    ['startup-script', IGNITION, 'wrong-key', 'is an Ignition config, which belongs under user-data'],
    ['startup-script', mime(part('text/cloud-config', CONFIG)), 'wrong-key', 'is a MIME message'],
    ['shutdown-script', '<# help #>\n', 'wrong-key', 'under windows-shutdown-script-ps1'],
    ['startup-script', 'gs://bucket/a.sh', 'wrong-key', 'is a URL'],
    ['startup-script', '```sh\necho\n```\n', 'markdown-fence', 'Markdown'],
    ['startup-script', '#!/bin/bash -euo pipefail\n', 'bad-shebang', 'as one argument'],
    ['startup-script', '\n#!/usr/bin/env python3 -u\n', 'bad-shebang', '(line 2) will not start'],
    ['startup-script', '# Licence\n#!/bin/bash -e\n', 'bad-shebang', 'below a comment'],
    ['startup-script-url', 'bucket/a.sh', 'bad-script-url', 'not a URL'],
    ['shutdown-script-url', 'gs://bucket', 'bad-script-url', 'not a URL'],
    ['windows-startup-script-url', 'gs://bucket/a.PS1', 'bad-script-url', 'Windows'],
    ['windows-startup-script-ps1', SCRIPT, 'wrong-key', 'belongs under startup-script'],
    ['windows-startup-script-ps1', '<powershell>\nGet-Date\n</powershell>', 'wrong-key', 'EC2'],
    ['windows-startup-script-ps1', '@ECHO OFF\n', 'wrong-key', 'under windows-startup-script-cmd'],
    ['sysprep-specialize-script-bat', '#Requires -Version 5\n', 'wrong-key', 'sysprep-specialize-script-ps1'],
  ])('%s=%j gives %s', (key, text, code, words) => {
    expect(findingsOf({ [key]: text })).toMatchObject(warning(code, words));
  });

  test.each([
    ['startup_script', 'startup-script'],
    ['userData', 'user-data'],
    ['windows-startup-script', 'windows-startup-script-ps1'],
    ['shutdown-script-bat', 'windows-shutdown-script-bat'],
  ])('nothing reads %s, unless a script fetches it', (key, meant) => {
    expect(findingsOf({ [key]: 'x' })).toMatchObject(
      warning('wrong-key', key, { remedy: `Did you mean ${meant}?` }),
    );
    expect(findingsOf({ [key]: 'x', 'startup-script': `curl $url/attributes/${key}` })).toEqual([]);
  });
});

describe('user-data', () => {
  test.each([
    `\n  ${CONFIG}`,
    '#CLOUD-CONFIG\n',
    '#cloud-config\npackages: [\n  jq,\n]#c\nfinal_message: "a\nb"\napt_proxy: x\n',
    '#cloud-config\n#\tc\nruncmd:\n- "a\tb" # \t\n- |\n  a\n  \tb\nwrite_files:\n- content: !!binary |\n    aGk=\n    ...\n',
    '#cloud-config\ncoreos: {}\nwrite-files: []\n',
    '#!/bin/sh\necho "MIME-Version: 1.0"\n',
    `#cloud-boothook\n${SCRIPT}`,
    '#include\nhttps://example.com/a\n# gs://b/c\n',
    '## template: jinja\n#cloud-config\n{% if a %}\nhostname: {{ b }}\n{% endif %}\n',
    '#cloud-config-archive\n- "packages: [jq]"\n- { type: text/x-shellscript, content: "#!/bin/sh" }\n',
    '#cloud-config-jsonp\n[]',
    '#ps1_sysnative\nGet-Date\n',
    'version: v1alpha1\nmachine: {}\n',
    IGNITION,
    '{"Ignition":{"Version":"2.3.0"},"networkd":{}}',
    mime(part('TEXT/Cloud-Config; charset="utf-8"', 'packages: [jq]'), part('text/plain', SCRIPT)),
    mime(part('text/x-shellscript', CONFIG), part('text/x-shellscript-per-boot', btoa(SCRIPT), BASE64)),
    mime(part('application/x-gzip', zipped(CONFIG), BASE64)),
    mime(part('text/x-shellscript', '#=21/bin/=\nsh', 'Content-Transfer-Encoding: quoted-printable\n')),
    mime(part('text/part-handler', '# python'), part('text/mine', 'x')),
    mime(part('text/x-shellscript', '#!/bin/sh\nif a; then b; fi')).replaceAll('\n', '\r\n'),
    `From nobody\nContent-Type: multipart/mixed;\n boundary=CUT\nMime-Version: 1.0\n\n${part('text/plain', CONFIG)}`,
  ])('%j is taken', (text) => {
    expect(findingsOf({ 'user-data': text })).toEqual([]);
  });

  const named = 'Content-Disposition: attachment; filename="a.sh"\n';
  test.each([
    ['packages:\n  - jq\n', 'user-data-header', 'does not start with a header'],
    [`# Licence\n${CONFIG}`, 'user-data-header', 'does not start with a header'],
    [`\uFEFF${CONFIG}`, 'user-data-header', 'byte order mark'],
    ['variant: fcos\nversion: 1.5.0\n', 'user-data-header', 'Butane'],
    [`## template:jinja\n${CONFIG}`, 'user-data-header', 'template header'],
    [`\n## template: jinja\n${CONFIG}`, 'user-data-header', 'first line'],
    ['## template: jinja\nhostname: {{ a }}\n', 'user-data-header', 'no second header'],
    ['#cloud-config-jsonp\na: b\n', 'user-data-header', 'JSON list'],
    [`  ${SCRIPT}`, 'bad-shebang', 'blanks before its #! line'],
    ['#cloud-boothook\necho\n', 'bad-shebang', '(line 2) has no #! line'],
    ['#include\ngs://bucket/a\n', 'bad-script-url', '(line 2)'],
    [`${CONFIG}run_cmd: []\n`, 'cloud-config-key', '(line 3) has the top-level key run_cmd'],
    [`${CONFIG}hostname:\ta\n`, 'yaml-syntax', '(line 3) has a tab'],
    ['#cloud-config-archive\n- "a: b"\n', 'cloud-config-key', 'Part 1 of'],
    [btoa(CONFIG), 'user-data-encoding', 'user-data-encoding is not set'],
    [zipped(SCRIPT), 'user-data-encoding', 'user-data-encoding is not set'],
    [btoa(IGNITION), 'user-data-encoding', 'Ignition does not decode'],
    [`${MIME_HEAD}CUT\n\n${CONFIG}`, 'user-data-mime', 'no line that opens a part'],
    [`\n${mime(part('text/plain', CONFIG))}`, 'user-data-mime', 'blanks before its MIME headers'],
    [mime(part('text/plain', CONFIG)).replace(/MIME.*\n/, ''), 'user-data-mime', 'no MIME-Version'],
    [mime().replace(/; b.*/, ''), 'user-data-mime', 'names no boundary'],
    [mime(part('text/plain', CONFIG)) + part('text/plain', SCRIPT), 'user-data-mime', 'after its closing'],
    [mime(part('text/plain', CONFIG), part('text/yaml', CONFIG)), 'user-data-mime', 'Part 2 of'],
    [mime('--CUT\nContent-Type: text/cloud-config\npackages: []\n'), 'user-data-mime', 'read as headers'],
    [mime(part('application/gzip', CONFIG)), 'user-data-mime', 'cannot be gunzipped'],
    [mime(part('text/x-shellscript', SCRIPT, named).repeat(2)), 'user-data-mime', 'same filename'],
    [mime(part('text/x-shellscript', 'echo')), 'bad-shebang', 'has no #! line'],
    [mime(part('text/x-shellscript', '#!/bin/sh\nfi')), 'shell-syntax', 'Part 1 of user-data (line 8)'],
    [mime(part('text/cloud-config', btoa('a: *hunter2'), BASE64)), 'yaml-syntax', 'Part 1 of user-data'],
    ['{"ignition":{"version":"3.4"}}', 'ignition-config', 'no version'],
    ['{"ignition":{"version":"3.4.0"},\n"a":hunter2}', 'ignition-config', 'not valid JSON'],
    ['{"ignition":{"version":"3.2.0"},"kernelArguments":{}}', 'ignition-config', 'kernelArguments'],
    [`${CONFIG}hunter2 is/secret: a\n`, 'cloud-config-key', 'has a top-level key'],
  ])('%j gives %s', (text, code, words) => {
    const findings = findingsOf({ 'user-data': text });
    expect(findings).toMatchObject(warning(code, words));
    expect(JSON.stringify(findings)).not.toContain('hunter2');
  });

  test.each([
    [btoa(CONFIG), 'base64', []],
    [zipped(mime(part('text/plain', SCRIPT))).replace(/.{60}/g, '$&\n'), 'base64', []],
    [btoa(`${CONFIG}runcmds: []\n`), 'base64', warning('cloud-config-key', 'runcmds', { line: undefined })],
    [CONFIG, 'base64', warning('user-data-encoding', 'is not base64')],
    [zipped(' '.repeat(5_000_000)), 'base64', warning('user-data-encoding', 'is not base64 of text')],
    [btoa(CONFIG), 'BASE64', warning('user-data-encoding', 'not exactly')],
    [CONFIG, 'gzip', warning('user-data-encoding', 'knows only')],
  ])('encoding case %#', (text, encoding, expected) => {
    expect(findingsOf({ 'user-data': text, 'user-data-encoding': encoding })).toMatchObject(expected);
  });

  test.each([
    ['#!/bin/sh\nfi\n', 'shell-syntax', 2],
    ['#cloud-config\npackages: [a\nruncmd: b\nusers: c\n', 'yaml-syntax', 3],
  ])('%j is one error', (text, code, line) => {
    expect(findingsOf({ 'user-data': text })).toMatchObject([{ severity: 'error', code, line }]);
  });

  test('a value that is already live is left alone', () => {
    expect(findingsOf({ 'user-data': 'no header' }, { carried: true })).toEqual([]);
  });
});
