import { isMapping, unique } from '../core/collections.ts';

/** Each value that is set, by its dotted key. A pool is known by its name, and a variable's `3` is the file's. */
function flatten(value: unknown, key = ''): [string, string][] {
  const within = (name: string) => (key ? `${key}.${name}` : name);
  if (key === 'nodePools' && Array.isArray(value))
    return value.filter(isMapping).flatMap((pool) => flatten(pool, within(String(pool.name))));
  if (isMapping(value)) return Object.entries(value).flatMap(([name, item]) => flatten(item, within(name)));
  return value === undefined || value === null
    ? []
    : [[key, JSON.stringify(value).replace(/^"(.*)"$/, '$1')]];
}

/** The keys that two cluster files set differently, such as `nodePools.web.nodeLabels.team`. */
export function changedKeys(from: unknown, to: unknown): string[] {
  const [before, after] = [new Map(flatten(from)), new Map(flatten(to))];
  return unique([...before.keys(), ...after.keys()]).filter((key) => before.get(key) !== after.get(key));
}
