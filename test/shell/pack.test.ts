import { gunzipSync } from 'node:zlib';
import { pack } from '../../src/shell/pack.ts';
import { unpack } from '../../src/shell/unpack.ts';
import { behaviour, runScript } from './run.ts';

const SCRIPT = '#!/bin/bash\nprintf "<%s>" "${0##*/}" "$@"; cat; exit 7\n';

test('name, arguments, stdin and exit status pass through', () => {
  expect(runScript(pack(SCRIPT), { args: ['a b', '', '*'], input: 'in' })).toEqual({
    status: 7,
    stdout: '<script><a b><><*>in',
    stderr: '',
  });
});

test.each([
  ['#!/bin/bash -eu\nfalse\necho reached\n', 1, ''],
  ['#! /usr/bin/env bash\necho ${BASH_VERSION:+bash}\n', 0, 'bash\n'],
  ['echo ${BASH_VERSION:+bash}\n', 0, 'bash\n'],
  [`#!/usr/bin/env node\nconsole.log(6 * 7)\n`, 0, '42\n'],
  ['#!/bin/bash\n[[ ${BASH_SOURCE[0]} == "$0" ]] && echo main\n', 0, 'main\n'],
  ['#!/bin/sh\n[ $# = 1 ] && echo again || "$0" x\n', 0, 'again\n'],
  ['#!/bin/sh\nkill -TERM $$\n', 'SIGTERM', ''],
])('%j keeps its interpreter, options and ending', (script, status, stdout) => {
  expect(behaviour(pack(script))).toEqual({ status, stdout });
});

const payload = pack(SCRIPT).split('\n')[3];

test.each([
  ['a damaged payload', pack(SCRIPT).replace(payload, `${payload.slice(0, -12)}AAAA${payload.slice(-8)}`)],
  ['a value cut short', pack(SCRIPT).slice(0, -30)],
  ['no room to unpack', pack(SCRIPT).replace('mktemp -d', 'false')],
  ['no gzip', pack(SCRIPT).replace('|gzip', '|no-such-gzip')],
])('%s fails loudly and runs nothing', (_, packed) => {
  expect(runScript(packed)).toEqual({
    status: 125,
    stdout: '',
    stderr: expect.stringContaining('could not unpack'),
  });
  expect(unpack(packed)).toBeUndefined();
});

test('the gzip header holds no time and a fixed system', () => {
  const bytes = Buffer.from(payload, 'base64');
  expect(bytes.toString('hex', 0, 10)).toBe('1f8b0800000000000203');
  expect(gunzipSync(bytes).toString()).toBe(SCRIPT);
});

test('unpack undoes pack, and knows nothing else', () => {
  expect(unpack(pack('echo é🎉'))).toBe('echo é🎉');
  expect(unpack(SCRIPT)).toBeUndefined();
});
