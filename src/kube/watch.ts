import { SECOND } from '../core/duration.ts';
import { coalesced } from '../core/collections.ts';
import { hasCode, KuberollError } from '../core/errors.ts';
import type { Runtime } from '../core/runtime.ts';
import { Kube } from './client.ts';
import type { Connection } from './connection.ts';
import type { ObjectMeta } from './types.ts';

/** A connection can die without a word, so a watch that says nothing for this long is checked against a list. */
const LONGEST_SILENCE = 30 * SECOND;
/** For a user who may list but not watch. */
const POLL_INTERVAL = 2 * SECOND;

export interface Index<Item> {
  reset(items: Item[]): void;
  put(item: Item): void;
  remove(item: Item): void;
}

interface Subject<Raw, Item, Items> {
  path: string;
  /** The part of each object that is kept. */
  slim: (object: Raw) => Item;
  index: Items;
}

/** Every object of one kind, kept current by one watch until the runtime's signal aborts. */
export class Watch<Raw extends { metadata: ObjectMeta }, Item, Items extends Index<Item>> {
  #following?: AbortController;
  #failure?: { error: unknown };
  #heardAt = -Infinity;
  #longestSilence = LONGEST_SILENCE;

  constructor(
    private readonly connection: Connection,
    private readonly runtime: Runtime,
    private readonly subject: Subject<Raw, Item, Items>,
  ) {}

  /** Throws once the watch has failed for good, so that nothing is decided on an old picture. */
  get items(): Items {
    if (this.#failure) throw this.#failure.error;
    return this.subject.index;
  }

  /** Starts again from a list, which has every change so far. A watch may lag behind even our own. */
  readonly catchUp = coalesced(async () => {
    this.#following?.abort();
    this.#following = new AbortController();
    const replaced = this.#following.signal;
    const signal = AbortSignal.any([this.runtime.signal, replaced]);
    const kube = new Kube(this.connection, { ...this.runtime, signal });
    this.#follow(kube, await this.#list(kube), signal).catch((error: unknown) => {
      if (hasCode(error, 'kube-forbidden')) this.#longestSilence = POLL_INTERVAL;
      else if (!replaced.aborted) this.#failure = { error };
    });
  });

  /** For a verdict, which must not rest on a watch that has gone quiet. */
  async current(): Promise<Items> {
    if (this.runtime.clock.now() - this.#heardAt >= this.#longestSilence) await this.catchUp();
    return this.items;
  }

  /** Checks each silence as it happens, for those who read `items` without asking first. */
  protected keepCurrent(): void {
    const { clock, signal } = this.runtime;
    const check = async () => {
      for (;;) {
        await clock.sleep(Math.max(SECOND, this.#heardAt + this.#longestSilence - clock.now()), signal);
        await this.current();
      }
    };
    check().catch((error: unknown) => (this.#failure = { error }));
  }

  async #list(kube: Kube): Promise<string> {
    const { path, slim, index } = this.subject;
    const askedAt = this.runtime.clock.now();
    const { items, resourceVersion } = await kube.scan(path, slim);
    this.#heardAt = askedAt;
    index.reset(items);
    return resourceVersion;
  }

  async #follow(kube: Kube, resourceVersion: string, signal: AbortSignal): Promise<void> {
    const { path, slim, index } = this.subject;
    for (;;) {
      try {
        await kube.watch<Raw>(path, resourceVersion, ({ type, object }) => {
          if (signal.aborted) return;
          this.#heardAt = this.runtime.clock.now();
          resourceVersion = object.metadata.resourceVersion ?? resourceVersion;
          if (type === 'DELETED') index.remove(slim(object));
          else index.put(slim(object));
        });
      } catch (error) {
        if (!hasCode(error, 'expired') && !(error instanceof KuberollError && error.transient)) throw error;
        resourceVersion = await this.#list(kube);
      }
      await this.runtime.clock.sleep(SECOND / 4, signal);
    }
  }
}
