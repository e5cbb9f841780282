import { memoize } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import { failure, unless } from '../core/errors.ts';
import { Pending } from '../core/wait.ts';
import { kubeletVersion, type Node } from '../kube/types.ts';
import { awaitBoot, BootLog, nodePending } from '../machine/await-boot.ts';
import type { GroupRoll } from './group.ts';
import { hasVersion } from './progress.ts';

const REMEDY =
  'No further node was drained. `kuberoll rollback` goes back; or fix the cause, and run the same command again.';
const CONSOLE_INTERVAL = 20 * SECOND;

/** Waits until a VM's Node shows a boot other than `oldBoot`, at the target version and Ready, and its group agrees. */
export function awaitNewBoot(group: GroupRoll, vm: string, oldBoot?: string): Promise<Node> {
  const {
    roster,
    target,
    roll: { session },
  } = group;
  const code = 'never-joined';
  const log = memoize((path: string) => new BootLog(session, path, group.boot));
  let lastLook = session.clock.now();
  let isConfirmed = false;
  const wait = {
    what: `${vm} to join`,
    intervalMs: 50,
    code,
    remedy: REMEDY,
    suspect: () => roster.get(vm)?.path,
  } as const;
  return awaitBoot(session, wait, async () => {
    const member = roster.follow().get(vm);
    if (!member) throw failure('vanished', `${vm} has left ${group.name}.`);
    const lastFailure = roster.failureOf(vm);
    if (lastFailure) throw lastFailure;
    const node = group.nodeOf(vm);
    const pending = nodePending(node, oldBoot);
    if (pending && member.action === 'NONE' && session.clock.now() - lastLook >= CONSOLE_INTERVAL) {
      lastLook = session.clock.now();
      // The console only spares a wait, so one that cannot be read is no reason to stop.
      await unless(['forbidden', 'unavailable', 'rate-limited'], log(member.path).pending(code));
    }
    if (pending || !node) return pending ?? new Pending('it has no Node');
    // The last listing may be older than the recreation. Ask once at once, and after that at the roster's pace.
    if (!isConfirmed) await roster.refresh();
    isConfirmed = true;
    const { action, template } = roster.get(vm) ?? {};
    if (action !== 'NONE') return new Pending(`its group shows it as ${action}`);
    if (template !== target.path) return new Pending('it was not made from the new template');
    if (hasVersion(node, target)) return node;
    throw failure(code, `${vm} joined at ${kubeletVersion(node)}, not at ${target.version}.`);
  });
}
