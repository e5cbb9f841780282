import type { Json } from './described.ts';

const ITEM = /^([\w.[\]]*items)\[(\d+)]\.(key|value): *(.*)$/;
const ESCAPES: Record<string, string> = { f: '\f', n: '\n', r: '\r', t: '\t' };

export const isFlattened = (text: string): boolean => /^[\w.[\]]*items\[\d+]\.key: /m.test(text);

/** gcloud's `--format=flattened` or `text`, as the documents that hold its names and its metadata. */
export function parseFlattened(text: string): Json[] {
  return text.split(/^---$/m).flatMap((record) => {
    const name = /^name: +(.*)/m.exec(record)?.[1];
    const holders = new Map<string, Map<string, Json>>();
    for (const line of record.split('\n')) {
      const [, path, index = '', field = '', value = ''] = ITEM.exec(line) ?? [];
      if (path === undefined) continue;
      const items = holders.get(path) ?? new Map<string, Json>();
      holders.set(path, items.set(index, { ...items.get(index), [field]: unquoted(value) }));
    }
    return [...holders].map(([path, items]) => ({
      name,
      [path.split('.').at(-2) ?? 'metadata']: { items: [...items.values()] },
    }));
  });
}

/** gcloud quotes only a value that has a line break, or a blank at either end. */
function unquoted(value: string): string {
  if (!/^".*"$/s.test(value)) return value;
  const text = value.slice(1, -1).replace(/\\(.)/gs, (_, char: string) => ESCAPES[char] ?? char);
  return /\n|^\s|\s$/.test(text) ? text : value;
}
