import { failure } from '../core/errors.ts';
import { say } from '../core/report.ts';
import { runCommand } from '../core/subprocess.ts';
import { locate } from '../gce/paths.ts';
import type { Session } from '../session/session.ts';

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
  const { name, zone, project } = locate(vm);
  const names = {
    KUBEROLL_NODE: node,
    KUBEROLL_VM: name,
    KUBEROLL_ZONE: zone,
    KUBEROLL_GROUP: group,
    KUBEROLL_PROJECT: project,
  };
  const env = { ...session.env, ...names };
  const failed = await runCommand(command, [hook, node], { cwd: spec.dir, env, signal, timeoutMs: timeout });
  if (!failed) return;
  const { ending, output } = failed;
  throw failure(
    hook === 'preDrain' ? 'blocked' : 'hook-failed',
    `The ${hook} hook for ${node} ${ending}.${output && `\n${output}`}`,
    'Fix the cause, and run the same command again: it runs the hook again.',
  );
}
