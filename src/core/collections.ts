export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function sum<T>(items: Iterable<T>, valueOf: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += valueOf(item);
  return total;
}

/** Computes each key's value once. */
export function memoize<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
}

export function once<Value>(compute: () => Value): () => Value {
  return memoize<void, Value>(compute);
}

/** Runs what it is given one at a time, in order. */
export function inTurn(): <T>(work: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => undefined);
    return result;
  };
}

/** A comparator that, unlike `localeCompare`, gives the same order on every machine. */
export function by<T>(keyOf: (item: T) => string): (a: T, b: T) => number {
  return (a, b) => (keyOf(a) < keyOf(b) ? -1 : Number(keyOf(a) > keyOf(b)));
}

export const byName = by<{ name: string }>(({ name }) => name);

export const when = <T>(condition: unknown, ...items: T[]): T[] => (condition ? items : []);

export function pick<T extends object>(object: T, isKept: (key: string) => boolean): T {
  return Object.fromEntries(Object.entries(object).filter(([key]) => isKept(key))) as T;
}

export const omit = <T extends object>(object: T, ...keys: string[]): T =>
  pick(object, (key) => !keys.includes(key));

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The first of each key. */
export function uniqueBy<T>(items: Iterable<T>, keyOf: (item: T) => unknown): T[] {
  return [...groupBy(items, keyOf).values()].flatMap((same) => same.slice(0, 1));
}

/** Resolves after a run of `work` that began after the call. Callers who arrive together share one. */
export function coalesced(work: () => Promise<void>): () => Promise<void> {
  const turn = inTurn();
  let queued: Promise<void> | undefined;
  return () =>
    (queued ??= turn(() => {
      queued = undefined;
      return work();
    }));
}
