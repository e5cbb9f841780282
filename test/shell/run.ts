import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from '../support/cli.ts';

const folder = scratch();

/** Runs a script as Compute Engine's guest agent does: through bash, which honours a `#!` line. */
export function runScript(text, { args = [], input = 'one\n# two\n', env = {} } = {}) {
  const file = join(folder, 'script');
  writeFileSync(file, text, { mode: 0o755 });
  const { status, signal, stdout, stderr } = spawnSync('bash', ['--norc', '-c', '"$0" "$@"', file, ...args], {
    cwd: folder,
    input,
    encoding: 'utf8',
    env: { PATH: process.env.PATH, TMPDIR: folder, ...env },
    timeout: 60_000,
  });
  return { status: signal ?? status, stdout, stderr };
}

/** What must not change. Error messages hold line numbers, so they may. */
export function behaviour(text, options = {}) {
  const { status, stdout } = runScript(text, options);
  return { status, stdout };
}
