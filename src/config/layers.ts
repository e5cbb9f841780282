import { isMapping } from '../core/collections.ts';

type Tree = Record<PropertyKey, unknown>;

/** A value from a flag or a variable, to lay over the file. */
export interface Setting {
  /** The flag or variable, for messages. */
  name: string;
  /** Dotted. `pool` stands for the pool named `minion`, else the first. */
  key: string;
  value: unknown;
}

export interface Layered {
  data: unknown;
  /** The flag or variable that gave the value at `path`, if one did. */
  setBy: (path: PropertyKey[]) => string | undefined;
}

const isList = (value: unknown): value is unknown[] => Array.isArray(value);

/** Lays settings over a file's data, in order. Anything misshapen is left for the schema to report. */
export function layer(base: unknown, settings: Setting[]): Layered {
  const data: unknown = structuredClone(base ?? {});
  const origins: { path: PropertyKey[]; name: string }[] = [];
  if (isMapping(data)) {
    const pools = data.nodePools ?? [];
    if (isList(pools) && pools.length === 0) data.nodePools = [{ name: 'minion' }];
    const minion = isList(pools) ? pools.findIndex((pool) => isMapping(pool) && pool.name === 'minion') : 0;
    for (const { name, key, value } of settings) {
      const path = key
        .split('.')
        .flatMap((part) => (part === 'pool' ? ['nodePools', Math.max(minion, 0)] : part));
      if (put(data, path, value)) origins.unshift({ path, name });
    }
  }
  const setBy = (path: PropertyKey[]) =>
    origins.find((origin) => origin.path.every((part, i) => part === path[i]))?.name;
  return { data, setBy };
}

function put(tree: unknown, [key = '', ...rest]: PropertyKey[], value: unknown): boolean {
  if (!isMapping(tree) && !isList(tree)) return false;
  const parent = tree as Tree;
  if (rest.length > 0) return put((parent[key] ??= {}), rest, value);
  parent[key] = merged(parent[key], value);
  return true;
}

/** Maps and lists add to what the file has. */
function merged(earlier: unknown, later: unknown): unknown {
  if (isMapping(earlier) && isMapping(later)) return { ...earlier, ...later };
  return isList(earlier) && isList(later) ? [...earlier, ...later] : later;
}
