import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { z } from 'zod';
import { timestamp } from '../core/clock.ts';
import { inTurn } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import { failure, hasCode, KuberollError, unless } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { type Document, type DocumentKind, readDocument, writeDocument } from './document.ts';
import { processTableId } from './process-table.ts';
import type { Store, StoreReader } from './store.ts';

/** What a run is working on, and how many of its machines are done. */
export const positionSchema = z.object({
  at: z.array(z.string()),
  done: z.number().optional(),
  total: z.number().optional(),
});

export type Position = z.output<typeof positionSchema>;

export const holderSchema = z.object({
  id: z.string(),
  user: z.string(),
  host: z.string(),
  pid: z.number(),
  /** Where `pid` has a meaning, since containers can share a hostname. The first release wrote none. */
  processTable: z.string().optional(),
  command: z.string(),
  since: z.iso.datetime(),
  expires: z.iso.datetime(),
  /** As of the last renewal. */
  position: positionSchema.optional(),
  /** Only in a copy: where its run keeps its state, and the lock itself. */
  state: z.string().optional(),
});

export type Holder = z.output<typeof holderSchema>;

export const LOCK: DocumentKind<Holder> = {
  name: 'lock.json',
  format: 1,
  schema: holderSchema,
  remedy: 'If no run is under way, remove it with `kuberoll unlock --yes`.',
};

// The lease outlasts a full round of retries, so a brief outage of Storage does not end a run.
export const LEASE_MS = 120 * SECOND;
export const RENEW_MS = 20 * SECOND;

export const userOf = (env: Runtime['env']) => env.USER || env.LOGNAME || 'unknown';

export function describeHolder({ user, host, pid, command, since }: Holder): string {
  return `${user}@${host} (\`kuberoll ${command}\`, process ${pid}, since ${since})`;
}

/** False once its lease has run out, or its process is known to be gone. */
export function isAlive(holder: Holder, now: number): boolean {
  if (Date.parse(holder.expires) <= now) return false;
  const here = processTableId();
  const isVisible =
    holder.host === hostname() && here !== undefined && here === (holder.processTable ?? here);
  if (!isVisible) return true;
  try {
    return process.kill(holder.pid, 0);
  } catch (error) {
    return !hasCode(error, 'ESRCH');
  }
}

export function lockedError(holder: Holder): KuberollError {
  const state = holder.state ? ` It keeps its state in ${holder.state}.` : '';
  return failure(
    'locked',
    `The cluster is locked by ${describeHolder(holder)}.${state}`,
    `Wait for that run. If it is dead, its lease ends at ${holder.expires}, or \`kuberoll unlock --yes\` breaks it now.`,
  );
}

/** Fails if a run holds the lock. Otherwise, what there is to write over. */
export async function expectUnlocked(store: StoreReader, now: number): Promise<Document<Holder>> {
  const found = await readDocument(store, LOCK);
  if (found.content && isAlive(found.content, now)) throw lockedError(found.content);
  return found;
}

interface Observer {
  /** Called before a dead run's lock is written over. */
  onTakeover?: (dead: Holder) => Promise<void>;
  position?: () => Position | undefined;
}

/** A lease on a cluster's state, renewed until it is released. */
export class Lock {
  readonly #lost = new AbortController();
  readonly #released = new AbortController();
  readonly #inTurn = inTurn();
  /** Aborts when the lock turns out to be someone else's. */
  readonly lost: AbortSignal = this.#lost.signal;

  private constructor(
    private readonly store: Store,
    private readonly clock: Runtime['clock'],
    public holder: Holder,
    private generation: string,
    private readonly position: Observer['position'],
  ) {}

  static async acquire(
    store: Store,
    { clock, env }: Runtime,
    command: string,
    { onTakeover, position }: Observer = {},
  ): Promise<Lock> {
    const { content: dead, generation } = await expectUnlocked(store, clock.now());
    if (dead) await onTakeover?.(dead);
    const since = timestamp(clock);
    const holder = {
      id: randomUUID(),
      user: userOf(env),
      host: hostname(),
      pid: process.pid,
      processTable: processTableId() ?? 'unknown',
      command,
      since,
      expires: since,
    };
    const lock = new Lock(store, clock, holder, generation, position);
    try {
      await lock.#renew();
    } catch (error) {
      // Someone was quicker. Say who.
      if (hasCode(error, 'precondition-failed')) await expectUnlocked(store, clock.now());
      throw error;
    }
    void lock.#keepRenewing();
    return lock;
  }

  /** Nothing fences Compute's calls, so ask again before each step that cannot be undone. */
  async assertHeld(): Promise<void> {
    const { content } = await readDocument(this.store, LOCK);
    if (content?.id !== this.holder.id)
      this.#lose(content ? `${describeHolder(content)} has it now` : 'it was broken');
    this.lost.throwIfAborted();
  }

  async release(): Promise<void> {
    this.#released.abort();
    if (this.lost.aborted) return;
    await this.#inTurn(() => unless(['precondition-failed'], this.store.delete(LOCK.name, this.generation)));
  }

  #renew(): Promise<void> {
    return this.#inTurn(async () => {
      const expires = new Date(this.clock.now() + LEASE_MS).toISOString();
      const holder = { ...this.holder, expires, position: this.position?.() };
      this.generation = await writeDocument(this.store, LOCK, holder, this.generation);
      this.holder = holder;
    });
  }

  async #keepRenewing(): Promise<void> {
    const { signal } = this.#released;
    while (!signal.aborted && !this.lost.aborted) {
      try {
        await this.clock.sleep(RENEW_MS, signal);
        await this.#renew();
      } catch (error) {
        if (hasCode(error, 'precondition-failed')) this.#lose('someone broke it');
        else if (Date.parse(this.holder.expires) <= this.clock.now())
          this.#lose('its lease could not be renewed');
      }
    }
  }

  #lose(cause: string): void {
    const remedy = 'Nothing more was changed. Once no other run is under way, run the same command again.';
    this.#lost.abort(failure('lock-lost', `This run lost the cluster's lock: ${cause}.`, remedy));
  }
}
