import { bootOutcome } from '../boot/kubeadm/console.ts';
import { SECOND } from '../core/duration.ts';
import { failure, hasCode, KuberollError } from '../core/errors.ts';
import { Pending, type Wait, waitFor } from '../core/wait.ts';
import { consoleTail, quoteConsole } from '../gce/console.ts';
import { bootId, isReady, kubeletVersion, type Node } from '../kube/types.ts';
import { hasVersion } from './progress.ts';
import type { GroupRoll } from './group.ts';

export const VANISHED = 'vanished';
export const NEVER_JOINED = 'never-joined';

const REMEDY =
  'No further node was drained. `kuberoll rollback` goes back; or mend the cause, and run the same command again.';
const CONSOLE_INTERVAL = 20 * SECOND;

/** Waits until a VM's Node shows a boot other than `oldBoot`, at the target version and Ready, and its group agrees. */
export async function awaitNewBoot(group: GroupRoll, vm: string, oldBoot?: string): Promise<Node> {
  const { session } = group.roll;
  const wait: Wait = {
    what: `${vm} to join`,
    timeoutMs: session.spec.upgrade.bootTimeout,
    intervalMs: 50,
    code: NEVER_JOINED,
  };
  const checkConsole = consoleChecker(group, vm);
  let confirmed = false;
  try {
    return await waitFor(session, wait, async () => {
      if (!group.roster.follow().get(vm)) throw failure(VANISHED, `${vm} has left ${group.name}.`);
      const lastFailure = group.roster.failureOf(vm);
      if (lastFailure) throw lastFailure;
      const node = group.nodeOf(vm);
      if (!node || bootId(node) === oldBoot || !isReady(node)) {
        await checkConsole();
        return new Pending(
          !node
            ? 'it has no Node'
            : bootId(node) === oldBoot
              ? 'its Node shows no new boot'
              : 'its Node is not Ready',
        );
      }
      // The last listing may be older than the recreation. Ask once at once, and after that at the roster's pace.
      if (!confirmed) await group.roster.refresh();
      confirmed = true;
      return settled(group, vm, node);
    });
  } catch (error) {
    throw error instanceof KuberollError && hasCode(error, NEVER_JOINED)
      ? await withConsole(group, vm, error)
      : error;
  }
}

function settled({ roster, target }: GroupRoll, vm: string, node: Node): Node | Pending {
  const { action, template } = roster.get(vm) ?? {};
  if (action !== 'NONE') return new Pending(`its group shows it as ${action}`);
  if (template !== target.path) return new Pending('it was not made from the new template');
  if (hasVersion(node, target)) return node;
  throw failure(NEVER_JOINED, `${vm} joined at ${kubeletVersion(node)}, not at ${target.version}.`);
}

/** Our own boot scripts say when they have given up, which spares the wait for the deadline. */
function consoleChecker({ roll: { session }, roster, target }: GroupRoll, vm: string): () => Promise<void> {
  let lastLook = session.clock.now();
  return async () => {
    const member = roster.get(vm);
    if (
      target.boot !== 'kubeadm' ||
      member?.action !== 'NONE' ||
      session.clock.now() - lastLook < CONSOLE_INTERVAL
    )
      return;
    lastLook = session.clock.now();
    const outcome = bootOutcome(await consoleTail(session.compute, member.path, Infinity).catch(() => ''));
    if (outcome && !outcome.ok) throw failure(NEVER_JOINED, `${vm} failed to boot: ${outcome.message}`);
  };
}

async function withConsole(
  { roll, roster }: GroupRoll,
  vm: string,
  error: KuberollError,
): Promise<KuberollError> {
  const quoted = await quoteConsole(roll.session.compute, roster.get(vm)?.path ?? '');
  const message = error.message + (quoted || ' Its serial console has nothing to show.');
  return failure(NEVER_JOINED, message, REMEDY);
}
