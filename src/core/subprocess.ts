import type { Socket } from 'node:net';
import { untilAborted, withDeadline } from './deadline.ts';
import { formatDuration, SECOND } from './duration.ts';
import { messageOf } from './errors.ts';
import type { Runtime } from './runtime.ts';

export interface CommandOptions extends Pick<Runtime, 'cwd' | 'env' | 'signal'> {
  timeoutMs: number;
}

export interface CommandFailure {
  /** Completes a sentence about the command: `ended with 3`. */
  ending: string;
  /** Its last lines. */
  output: string;
}

const OUTPUT_LINES = 10;
const OUTPUT_CHARACTERS = 4000;

/**
 * Runs a user's command in bash, with `args` as `$0`, `$1` and so on. It is over when that shell exits,
 * though a daemon that it started, such as ssh's ControlPersist, may hold its output open for much longer.
 */
export async function runCommand(
  command: string,
  args: string[],
  { cwd, env, signal, timeoutMs }: CommandOptions,
): Promise<CommandFailure | undefined> {
  const { $, quote } = await import('zx/core');
  signal.throwIfAborted();
  // In a process group of its own, so that stopping it stops what it started.
  const running = $({
    cwd,
    env,
    shell: 'bash',
    prefix: '',
    quote,
    detached: true,
    quiet: true,
    nothrow: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  })`exec bash -c ${command} ${args}`;
  const { child } = running;
  const pipes = [child?.stdout, child?.stderr].flatMap((pipe) => (pipe as Socket | undefined) ?? []);
  let tail = '';
  for (const pipe of pipes)
    pipe.on('data', (chunk) => (tail = (tail + String(chunk)).slice(-OUTPUT_CHARACTERS)));

  const exited = new Promise<string | undefined>((resolve) => {
    child?.once('exit', (code, killer) => resolve(code === 0 ? undefined : `ended with ${code ?? killer}`));
    // Only a command that never started settles with no exit.
    void running.then(({ cause }) => resolve(`could not be started by bash in ${cwd}: ${messageOf(cause)}`));
  });
  const ending = await withDeadline(signal, timeoutMs, (stopping) => untilAborted(stopping, exited)).catch(
    () => {
      killGroup(running.pid);
      return `took more than ${formatDuration(timeoutMs)}`;
    },
  );
  // Its last words may still be in the pipes.
  if (ending)
    await withDeadline(signal, SECOND, (stopping) => untilAborted(stopping, running)).catch(() => {});
  // What it left behind must not keep this process alive.
  for (const handle of [child, ...pipes]) handle?.unref();
  signal.throwIfAborted();
  return ending ? { ending, output: tail.trimEnd().split('\n').slice(-OUTPUT_LINES).join('\n') } : undefined;
}

function killGroup(pid?: number): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // It has just ended by itself.
  }
}
