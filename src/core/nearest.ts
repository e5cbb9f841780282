import { distance } from 'fastest-levenshtein';

const plain = (name: string) => name.toLowerCase().replace(/[-_ ]/g, '');

/** The name that `key` is probably a misspelling of. */
export function nearestTo(key: string, names: string[]): string | undefined {
  const [best] = names
    .map((name) => ({ name, edits: distance(plain(key), plain(name)) }))
    .sort((a, b) => a.edits - b.edits);
  if (best && best.edits <= Math.max(key.length > 3 ? 2 : 1, key.length / 3)) return best.name;
  // `codedns_autoscaler`: the first word may be the one that was meant.
  const [first = key] = key.split(/[-_]/);
  if (first !== key) return nearestTo(first, names);
  return key.length > 3 ? names.find((name) => plain(name).includes(plain(key))) : undefined;
}
