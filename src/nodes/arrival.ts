import { memoize } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import { failure, unless } from '../core/errors.ts';
import { Pending } from '../core/wait.ts';
import type { Member } from '../gce/groups.ts';
import { metadataValue } from '../gce/metadata.ts';
import { nameOf } from '../gce/paths.ts';
import type { Instance } from '../gce/types.ts';
import { NODES } from '../kube/nodes.ts';
import { bootId, kubeletVersion, type Node } from '../kube/types.ts';
import { awaitBoot, BootLog, nodePending, predates } from '../machine/await-boot.ts';
import { deleteNode } from '../machine/destroy.ts';
import type { GroupRoll } from './group.ts';
import { hasVersion } from './progress.ts';

const REMEDY =
  'No further node was drained. `kuberoll rollback` goes back; or fix the cause, and run the same command again.';
const CODE = 'never-joined';
/** Between looks at a VM that is slow to join. */
const LOOK_INTERVAL = 20 * SECOND;

/** The wait for one VM of a group to join. */
export class Arrival {
  /** When the VM that joined was started. */
  bootedAt = 0;
  readonly #log = memoize((path: string) => new BootLog(this.session, path, this.group.boot));
  #lookedAt: number;
  #isConfirmed = false;

  constructor(
    private readonly group: GroupRoll,
    private readonly vm: string,
    /** The boot that is being replaced. */
    private oldBoot?: string,
  ) {
    this.#lookedAt = this.session.clock.now();
  }

  private get session() {
    return this.group.roll.session;
  }

  /** Its Node, once that shows the boot that we asked for. `undefined` if the VM came up from another template. */
  wait(): Promise<Node | undefined> {
    const suspect = () => this.group.memberList.get(this.vm)?.path;
    return awaitBoot(
      this.session,
      { what: `${this.vm} to join`, intervalMs: 50, code: CODE, remedy: REMEDY, suspect },
      (isLast) => this.#probe(isLast),
    );
  }

  async #probe(isLast: boolean): Promise<Node | Pending | undefined> {
    const { group, vm } = this;
    const { memberList, target } = group;
    if (isLast) await Promise.all([group.roll.watch.catchUp(), memberList.refresh()]);
    const isSettled = () =>
      memberList.get(vm)?.action === 'NONE' && memberList.get(vm)?.template === target.path;
    const node = group.nodeOf(vm);
    const pending = nodePending(node, this.oldBoot);
    // The last listing may be older than the recreation. Ask once at once, and after that at the member list's pace.
    if (!pending && !isSettled() && !this.#isConfirmed) await memberList.refresh();
    this.#isConfirmed ||= !pending;

    const member = memberList.follow().get(vm);
    if (!member) throw failure('vanished', `${vm} has left ${group.name}.`);
    const lastFailure = memberList.failureOf(vm);
    if (lastFailure) throw lastFailure;
    if (member.template !== target.path) await group.noticeChanges();
    if (member.action !== 'NONE') return pending ?? new Pending(`its group shows it as ${member.action}`);
    if (!node || pending) return this.#lookCloser(member, node).then(() => pending);

    if (member.template !== target.path) return undefined;
    if (!(await this.#isOurBoot(member, node))) return new Pending('its Node shows no new boot');
    if (hasVersion(node, target)) return node;
    throw failure(CODE, `${vm} joined at ${kubeletVersion(node)}, not at ${target.version}.`);
  }

  /** A VM that its group repairs boots too, from the old template, and its Node can look Ready after it has gone. */
  async #isOurBoot({ path }: Member, node: Node): Promise<boolean> {
    const { compute, clock, signal } = this.session;
    const instance = await compute.find<Instance>(path);
    if (instance?.status !== 'RUNNING') return clock.sleep(SECOND, signal).then(() => false);
    const template = metadataValue(instance, 'instance-template');
    const isOurs =
      !predates(node, instance) && (!template || nameOf(template) === this.group.target.body.name);
    if (isOurs) this.bootedAt = Date.parse(instance.lastStartTimestamp ?? '') || 0;
    else this.oldBoot = bootId(node);
    return isOurs;
  }

  /** A boot script may have given up, or be refused over a Node that an earlier boot left. */
  async #lookCloser({ path }: Member, node?: Node): Promise<void> {
    const { session, group } = this;
    if (session.clock.now() - this.#lookedAt < LOOK_INTERVAL) return;
    this.#lookedAt = session.clock.now();
    // The console only spares a wait, so one that cannot be read is no reason to stop.
    await unless(['forbidden', 'unavailable', 'rate-limited'], this.#log(path).pending(CODE));
    const instance =
      node && group.boot.mustDeleteNode?.(node) ? await session.compute.find<Instance>(path) : undefined;
    // The watch may lag, and the Node that it shows must not be one that this VM has just made its own.
    const current = instance && (await session.kube.find<Node>(`${NODES}/${node?.metadata.name}`));
    if (instance && current && predates(current, instance)) await deleteNode(session, current);
  }
}
