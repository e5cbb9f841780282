import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { keyOf, timestamp } from './facts.ts';
import { merged } from './merge.ts';
import type { KubeObject, Metadata } from './objects.ts';

export interface Change<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: T;
  former?: T;
}

export interface Draft {
  metadata: Partial<Metadata> & { name: string };
  [field: string]: unknown;
}

/** How many changes a watch can catch up on before it is told that its version is too old. */
const HISTORY = 5000;

/** The objects of one resource. They are replaced, never changed, so they can share their parts. */
export class Table<T extends KubeObject = KubeObject> {
  private readonly objects = new Map<string, T>();
  private readonly listeners = new Set<(change: Change<T>) => void>();
  private history: Change<T>[] = [];
  private forgottenUpTo = 0;

  constructor(
    private readonly nextVersion: () => number,
    readonly now: () => number,
  ) {}

  get(name: string | undefined, namespace?: string): T | undefined {
    return name === undefined ? undefined : this.objects.get(keyOf({ metadata: { name, namespace } }));
  }

  /** The present state of this very object, not of a later one under its name. */
  latest({ metadata }: KubeObject): T | undefined {
    const object = this.get(metadata.name, metadata.namespace);
    return object?.metadata.uid === metadata.uid ? object : undefined;
  }

  all(): T[] {
    return [...this.objects.values()];
  }

  create(draft: Draft): T {
    const metadata = { ...draft.metadata, uid: randomUUID(), creationTimestamp: timestamp(this.now()) };
    return this.put({ ...draft, metadata } as unknown as T);
  }

  put(next: T): T {
    const former = this.objects.get(keyOf(next));
    if (former && isDeepStrictEqual(former, next)) return former;
    const object = this.stamped(next);
    this.objects.set(keyOf(object), object);
    this.announce({ type: former ? 'MODIFIED' : 'ADDED', object, former });
    return object;
  }

  /** Merge-patches the object, if it is still there. */
  update(object: KubeObject, patch: object): void {
    const latest = this.latest(object);
    if (latest) this.put(merged(latest, patch));
  }

  upsert(draft: Draft): void {
    const former = this.get(draft.metadata.name, draft.metadata.namespace);
    if (former) this.update(former, draft);
    else this.create(draft);
  }

  remove(object: KubeObject | undefined): void {
    const former = object && this.latest(object);
    if (!former) return;
    this.objects.delete(keyOf(former));
    this.announce({ type: 'DELETED', object: this.stamped(former), former });
  }

  /** Returns the function that stops listening. */
  onChange(listener: (change: Change<T>) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  changesSince(version: number): Change<T>[] | undefined {
    if (version < this.forgottenUpTo) return undefined;
    return this.history.filter(({ object }) => Number(object.metadata.resourceVersion) > version);
  }

  /** A look-up by `valueOf` that stays current. Make it before the first object or listener. */
  index(valueOf: (object: T) => string | undefined): (value: string | undefined) => T[] {
    const groups = new Map<string | undefined, Map<string, T>>();
    this.onChange(({ type, object, former }) => {
      const value = valueOf(object);
      if (former && (type === 'DELETED' || valueOf(former) !== value))
        groups.get(valueOf(former))?.delete(keyOf(former));
      if (type !== 'DELETED')
        groups.set(value, (groups.get(value) ?? new Map<string, T>()).set(keyOf(object), object));
    });
    return (value) => [...(groups.get(value)?.values() ?? [])];
  }

  private stamped(object: T): T {
    return { ...object, metadata: { ...object.metadata, resourceVersion: String(this.nextVersion()) } };
  }

  private announce(change: Change<T>): void {
    if (this.history.push(change) > 2 * HISTORY) {
      this.forgottenUpTo = Number(this.history[HISTORY - 1]?.object.metadata.resourceVersion);
      this.history = this.history.slice(HISTORY);
    }
    for (const listener of this.listeners) listener(change);
  }
}
