import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const KUBEROLL = join(ROOT, 'dist/kuberoll.js');

const scratchRoot = mkdtempSync(join(tmpdir(), 'kuberoll-test-'));
afterAll(() => rmSync(scratchRoot, { recursive: true, force: true }));

/** A new folder holding `files`, removed when the suite ends. */
export function scratch(files = {}) {
  const dir = mkdtempSync(join(scratchRoot, 'case-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

/** Starts a program with none of this machine's settings or credentials, and only loopback in reach. */
export function start(command, args, { env = {}, cwd = scratch(), input = '' } = {}) {
  const child = spawn(command, args, {
    cwd,
    env: {
      PATH: process.env.PATH,
      HOME: cwd,
      METADATA_SERVER_DETECTION: 'none',
      NODE_OPTIONS: `--require ${JSON.stringify(join(ROOT, 'test/support/loopback-only.cjs'))}`,
      ...env,
    },
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  // A program may exit without reading its input.
  child.stdin.on('error', () => {}).end(input);
  const done = new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (status, signal) => resolve({ status, signal, ...output }));
  });
  return { child, output, done };
}

export const run = (command, args, options = {}) => start(command, args, options).done;

export const kuberoll = (args, options = {}) => run(process.execPath, [KUBEROLL, ...args], options);
