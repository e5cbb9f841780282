import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runCommand } from '../../src/core/subprocess.ts';
import { until } from '../sandbox/client.ts';
import { scratch } from '../support/cli.ts';

/** Holds the command's output open, from a process group that stopping the command does not reach. */
const DAEMON = 'set -m; sleep 600 & echo $! >.new; mv .new daemon; set +m';

let cwd;
const daemon = () => Number(readFileSync(join(cwd, 'daemon'), 'utf8'));
const daemonStarted = () => until(() => existsSync(join(cwd, 'daemon')));
beforeEach(() => void (cwd = scratch()));
afterEach(() => {
  if (existsSync(join(cwd, 'daemon'))) process.kill(daemon());
});

const run = (command, options = {}, args = []) =>
  runCommand(command, args, {
    cwd,
    env: { PATH: process.env.PATH },
    signal: new AbortController().signal,
    timeoutMs: 600_000,
    ...options,
  });

test('a command that leaves a daemon has succeeded, and the daemon lives on', async () => {
  expect(await run(DAEMON)).toBeUndefined();
  expect(process.kill(daemon(), 0)).toBe(true);
});

test('one that fails is reported with its last lines, daemon or not', async () => {
  expect(await run(`${DAEMON}; seq 100000; exit 3`)).toEqual({
    ending: 'ended with 3',
    output: Array.from({ length: 10 }, (_, i) => 99_991 + i).join('\n'),
  });
});

test('one that hangs ends at its timeout', async () => {
  expect(await run(`${DAEMON}; trap '' TERM; sleep 600`, { timeoutMs: 300 })).toMatchObject({
    ending: 'took more than 300ms',
  });
});

test('an interruption ends it, with what it started in its own group', async () => {
  const controller = new AbortController();
  const running = run(`sleep 600 & echo $! >child; ${DAEMON}; wait`, { signal: controller.signal });
  await daemonStarted();

  controller.abort('stop');

  await expect(running).rejects.toBe('stop');
  // A killed orphan stays a zombie where nothing reaps it.
  const isRunning = 'grep -qs "^State:.[^Z]" /proc/$(cat child)/status';
  expect(await run(`while ${isRunning}; do sleep 0.01; done`)).toBeUndefined();
});

test('arguments stay text', async () => {
  expect((await run('echo "$1"; false', {}, ['hook', '$(id) "x'])).output).toBe('$(id) "x');
});

test('one that cannot start says so', async () => {
  expect((await run('true', { env: { PATH: cwd } })).ending).toMatch(/could not be started by bash .*ENOENT/);
});
