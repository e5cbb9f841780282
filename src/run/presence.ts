import { hostname } from 'node:os';
import type { Cluster } from '../cluster/cluster.ts';
import { withDeadline } from '../core/deadline.ts';
import { SECOND } from '../core/duration.ts';
import { hasCode, messageOf } from '../core/errors.ts';
import { warn } from '../core/report.ts';
import { type BucketHome, type LockedRun, revise, type Session, until } from '../session/session.ts';
import { type Holder, isAlive, LEASE_MS, lockedError, RENEW_MS } from '../state/lock.ts';
import { processTableId } from '../state/process-table.ts';
import {
  bucketsOf,
  homeOf,
  inBucket,
  inCluster,
  inClusterByName,
  type Place,
  type Slot,
} from './lock-places.ts';

// The lock is kept with the state, so a run with another --state would not see it. Every run therefore
// keeps a copy in each place that all runs can find, and looks there for the copies of others.

const PLACE_TIMEOUT_MS = 15 * SECOND;

interface Needs {
  /** The command talks to the cluster through the user's context anyway. */
  usesKubernetes: boolean;
  /** It makes the cluster, if there is none. */
  mayCreate?: boolean;
}

export class Presence {
  /** Those that have this run's copy, as of the last renewal. */
  readonly #held = new Set<Place>();

  private constructor(
    private readonly session: Session,
    private readonly places: Place[],
    /** Whether the lock itself is where others look. */
    private readonly isStateShared: boolean,
    private readonly home?: BucketHome,
  ) {}

  static async of(
    session: Session,
    cluster: Cluster,
    { usesKubernetes, mayCreate }: Needs,
  ): Promise<Presence> {
    const { bucket, folder: prefix } = session.bucket().place;
    const home = (await homeOf(cluster)) ?? (mayCreate ? { bucket, prefix } : undefined);
    const buckets = bucketsOf(session, home);
    const others = buckets.filter((open) => open(session).location !== session.store.location);
    const places = [...others.map(inBucket), usesKubernetes ? inCluster : inClusterByName()];
    return new Presence(session, places, others.length < buckets.length, home);
  }

  /** A live run that keeps its state elsewhere. */
  async otherRun(places = this.places, signal = this.session.signal): Promise<Holder | undefined> {
    const found = await this.#visit(places, signal, async ({ holder }) => this.#ifRival(holder));
    return found.flatMap((outcome) => (outcome.status === 'fulfilled' && outcome.value) || [])[0];
  }

  async expectNoOtherRun(): Promise<void> {
    const other = await this.otherRun();
    this.session.signal.throwIfAborted();
    if (other) throw lockedError(other);
  }

  /** For `unlock --yes`. The answer is whose copy it was. */
  async breakCopies(): Promise<Holder | undefined> {
    let broken: Holder | undefined;
    await this.#visit(this.places, this.session.signal, async (slot) => {
      if (!slot.holder) return;
      broken ??= slot.holder;
      await slot
        .remove()
        .catch((error: unknown) => warn(this.session, 'lock-kept', error, 'Its lease will run out.'));
    });
    return broken;
  }

  /** For a run that is about to make the VMs' bucket anyway: until then, a new cluster has no place at all. */
  async prepareBucket(): Promise<void> {
    if (!this.isStateShared) await this.session.bucket(this.home).prepare();
  }

  /** Runs `work` with the copies in place. Its lock is then also lost to a run that has taken one over. */
  async during<T>(run: LockedRun, holder: () => Holder, work: (run: LockedRun) => Promise<T>): Promise<T> {
    // The copies must outlive an interrupt, as the lock does.
    const [ended, overtaken] = [new AbortController(), new AbortController()];
    const written = new Set<Place>();
    let hasWarned = false;
    const yieldTo = (other?: Holder) => {
      if (other) overtaken.abort(lockedError(other));
      overtaken.signal.throwIfAborted();
    };
    const renew = async () => {
      const { other, causes } = await this.#renew(holder(), ended.signal, written);
      yieldTo(other);
      if (this.isStateShared || this.#held.size > 0 || hasWarned || ended.signal.aborted) return;
      hasWarned = true;
      const message = `A run with another --state cannot see this one's lock. ${causes.join(' ')}`;
      warn(run, 'lock-unshared', message, `Make sure that nobody else changes the cluster meanwhile.`);
    };
    const keepRenewing = async () => {
      for (;;) {
        await run.clock.sleep(2 * RENEW_MS, ended.signal);
        run.lock.lost.throwIfAborted();
        await renew();
      }
    };
    const lock = {
      lost: AbortSignal.any([run.lock.lost, overtaken.signal]),
      assertHeld: async () => {
        // A place that did not answer a moment ago would hold up every deletion.
        const places = this.places.filter((place) => this.#held.has(place) || place === inCluster);
        yieldTo(await this.otherRun(places, ended.signal));
        await run.lock.assertHeld();
      },
    };

    let renewing: Promise<void> | undefined;
    try {
      await renew();
      renewing = keepRenewing().catch(() => undefined);
      return await work(until({ ...run, lock }, overtaken.signal));
    } catch (error) {
      throw overtaken.signal.aborted ? overtaken.signal.reason : error;
    } finally {
      ended.abort();
      await renewing;
      await this.#visit([...written], new AbortController().signal, async (slot) => {
        // A restore brings back the copy of the run that took the backup.
        const isLeftOver = slot.holder && !lock.lost.aborted && !this.#ifRival(slot.holder);
        if (slot.holder?.id === holder().id || isLeftOver) await slot.remove();
      });
    }
  }

  /** `written` gains every place that may have a copy, since a write whose reply is lost may have been made. */
  async #renew(holder: Holder, signal: AbortSignal, written: Set<Place>) {
    const { clock, store } = this.session;
    const copy = {
      ...holder,
      state: store.location,
      expires: new Date(clock.now() + LEASE_MS).toISOString(),
    };
    const claim = async (slot: Slot, place: Place) => {
      const other = this.#ifRival(slot.holder);
      if (other) return other;
      written.add(place);
      await slot.write(copy);
      return undefined;
    };
    const outcomes = await this.#visit(this.places, signal, (slot, place, session) =>
      claim(slot, place).catch(async (error: unknown) => {
        // Another run was quicker, or it was this one's own earlier request.
        if (!hasCode(error, 'conflict', 'precondition-failed')) throw error;
        return claim(await place(session), place);
      }),
    );
    this.#held.clear();
    for (const [index, place] of this.places.entries())
      if (outcomes[index]?.status === 'fulfilled') this.#held.add(place);
    return {
      other: outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' && outcome.value) || [])[0],
      causes: outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? messageOf(outcome.reason) : [])),
    };
  }

  /** Each place gets a short time and makes no noise: the run goes on without one that cannot be used. */
  #visit<T>(
    places: Place[],
    parent: AbortSignal,
    use: (slot: Slot, place: Place, session: Session) => Promise<T>,
  ): Promise<PromiseSettledResult<T>[]> {
    return withDeadline(parent, PLACE_TIMEOUT_MS, (signal) => {
      const session = revise(this.session, { signal, emit: () => undefined });
      return Promise.allSettled(places.map(async (place) => use(await place(session), place, session)));
    });
  }

  /** A folder of the same name on another machine, or in another container, may be another folder. */
  #ifRival(holder: Slot['holder']): Holder | undefined {
    if (!holder) return undefined;
    const { state, host, processTable } = holder;
    const isHere = host === hostname() && processTable === (processTableId() ?? 'unknown');
    const sharesState = state === this.session.store.location && (state.includes('://') || isHere);
    return !sharesState && isAlive(holder, this.session.clock.now()) ? holder : undefined;
  }
}
