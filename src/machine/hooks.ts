import { untilAborted, withDeadline } from '../core/deadline.ts';
import { formatDuration } from '../core/duration.ts';
import { KuberollError } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { locate } from '../gce/paths.ts';
import type { Session } from '../session/session.ts';
import { BLOCKED } from './drain.ts';

interface Subject {
  node: string;
  /** The VM's path. */
  vm: string;
  group: string;
}

/** Runs the user's command, if they have one. Names reach it as `$1` and as variables, never as code. */
export async function runHook(
  session: Session,
  hook: 'preDrain' | 'postReady',
  { node, vm, group }: Subject,
): Promise<void> {
  const { spec, signal } = session;
  const { [hook]: command, timeout } = spec.upgrade.hooks;
  if (!command) return;
  say(session, node, `running the ${hook} hook`);
  const { $, quote } = await import('zx/core');
  const { name, zone, project } = locate(vm);
  const names = {
    KUBEROLL_NODE: node,
    KUBEROLL_VM: name,
    KUBEROLL_ZONE: zone,
    KUBEROLL_GROUP: group,
    KUBEROLL_PROJECT: project,
  };
  // In a process group of its own, so that stopping it stops what it started.
  const run = $({
    cwd: spec.dir,
    env: { ...session.env, ...names },
    shell: 'bash',
    prefix: '',
    quote,
    detached: true,
    quiet: true,
    nothrow: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const running = run`exec bash -c ${command} ${hook} ${node}`;
  const finished = await withDeadline(signal, timeout, (stopping) => untilAborted(stopping, running)).catch(
    () => killGroup(running.pid),
  );
  const result = await running;
  signal.throwIfAborted();
  if (result.ok) return;

  const ending = !finished
    ? `took more than ${formatDuration(timeout)}`
    : `ended with ${result.exitCode ?? result.signal}`;
  const output = result.stdall.trimEnd().split('\n').slice(-10).join('\n');
  throw new KuberollError(
    hook === 'preDrain' ? BLOCKED : 'hook-failed',
    `The ${hook} hook for ${node} ${ending}.${output && `\n${output}`}`,
    {
      remedy: 'Mend the cause, and run the same command again: it runs the hook again.',
    },
  );
}

function killGroup(pid?: number): undefined {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // It has just ended by itself.
  }
}
