import { coalesced } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import type { KuberollError } from '../core/errors.ts';
import { isLeaving, listMembers, type Member } from '../gce/groups.ts';
import type { Session } from '../session/session.ts';

const REFRESH_MS = 2 * SECOND;
// A failed attempt is still listed for a moment after a new one has been asked for.
const SIGHTINGS_OF_A_FAILURE = 3;

/** A group's members, listed once for all the nodes that are waiting on them. */
export class MemberList {
  readonly #sightings = new Map<string, number>();
  #members = new Map<string, Member>();

  #following = false;
  #failure?: { error: unknown };

  constructor(
    private readonly session: Session,
    private readonly group: string,
  ) {}

  /** Those that are not on their way out. */
  members(): Member[] {
    return [...this.#members.values()].filter((member) => !isLeaving(member));
  }

  names(): string[] {
    return this.members().map(({ name }) => name);
  }

  get(name: string): Member | undefined {
    const member = this.#members.get(name);
    return member && !isLeaving(member) ? member : undefined;
  }

  /** Including one that is still being deleted. */
  lists(name: string): boolean {
    return this.#members.has(name);
  }

  get listed(): number {
    return this.#members.size;
  }

  /** Why the group keeps failing to create this member, if it does. */
  failureOf(name: string): KuberollError | undefined {
    return (this.#sightings.get(name) ?? 0) >= SIGHTINGS_OF_A_FAILURE ? this.get(name)?.failure : undefined;
  }

  forgetFailure(name: string): void {
    this.#sightings.delete(name);
  }

  readonly refresh = coalesced(async () => {
    const members = await listMembers(this.session.compute, this.group);
    this.#members = new Map(members.map((member) => [member.name, member]));
    for (const { name, failure } of members)
      this.#sightings.set(name, failure ? (this.#sightings.get(name) ?? 0) + 1 : 0);
  });

  /** For a poll: sees to it that another listing is on its way, without waiting for it. */
  follow(): this {
    if (this.#failure) throw this.#failure.error;
    if (!this.#following) void this.#refreshLater();
    return this;
  }

  async #refreshLater(): Promise<void> {
    this.#following = true;
    try {
      await this.session.clock.sleep(REFRESH_MS, this.session.signal);
      await this.refresh();
    } catch (error) {
      this.#failure = { error };
    }
    this.#following = false;
  }
}
