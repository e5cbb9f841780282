// bash's own parse of a script, as an independent judge of the minifier. Nothing is ever run: keep `-n`, and
// never add `-c`.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

function parsedByBash(text, ...options) {
  const folder = mkdtempSync(join(tmpdir(), 'kuberoll-oracle-'));
  try {
    const file = join(folder, 'script');
    writeFileSync(file, text);
    const { status, stdout } = spawnSync('bash', [...options, '-n', '-O', 'extglob', file], {
      env: { PATH: process.env.PATH },
      encoding: 'latin1',
      maxBuffer: Infinity,
    });
    return status === 0 ? stdout : undefined;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const printed = (text) => parsedByBash(text, '--pretty-print');

export const bashAccepts = (text) => parsedByBash(text) !== undefined;

/** `--pretty-print` needs bash 5.2; macOS ships 3.2. */
export const hasOracle = () => printed('echo  $(a   b) # c\n')?.trim() === 'echo $(a b)';

const VIEWS = {
  commands: (text) => printed(`f() {\n:\n${text}\n}\n`),
  // Which commands share a line matters to `alias` and `shopt`.
  lines: (text) => printed(text)?.replace(/\n+/g, '\n').trim(),
  shebang: (text) => /^#!.*/.exec(text)?.[0],
};

/** The first view in which bash tells two scripts apart, if any. */
export function difference(before, after) {
  if (printed(before) === undefined) throw new Error('bash does not parse the original.');
  return Object.keys(VIEWS).find((view) => VIEWS[view](before) !== VIEWS[view](after));
}
