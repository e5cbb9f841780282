// kube-env is a flat YAML map. It is edited as text, so that every other byte survives.

const QUOTED = `'[^']*(?:''[^']*)*'|"[^"\\\\]*(?:\\\\[\\s\\S][^"\\\\]*)*"`;
// A plain value or a block scalar's header, with its indented lines.
const BARE = '.*(?:(?:\\r?\\n)+[ \\t].*)*';
const ENTRY = new RegExp(`^([A-Za-z_]\\w*):([ \\t]*)(${QUOTED}|${BARE})`, 'gm');

const quoted = (value: string) =>
  /[\n\r]/.test(value) ? JSON.stringify(value) : `'${value.replaceAll("'", "''")}'`;

function unquoted(source: string): string {
  if (source.startsWith("'")) return source.slice(1, -1).replaceAll("''", "'");
  return source.startsWith('"') ? source.slice(1, -1).replaceAll('\\n', '\n') : source.trim();
}

/** Block scalars are given as they are written. */
export function readKubeEnv(text: string): Map<string, string> {
  return new Map([...text.matchAll(ENTRY)].map(([, key = '', , source = '']) => [key, unquoted(source)]));
}

/** Sets keys in place, and adds those that are missing at the end. */
export function editKubeEnv(text: string, changes: Record<string, string>): string {
  const present = readKubeEnv(text);
  const edited = text.replace(ENTRY, (entry: string, key: string, gap: string) => {
    const value = Object.hasOwn(changes, key) ? changes[key] : undefined;
    return value === undefined || value === present.get(key) ? entry : `${key}:${gap || ' '}${quoted(value)}`;
  });
  const added = Object.entries(changes).filter(([key]) => !present.has(key));
  if (added.length === 0) return edited;
  return (
    edited.replace(/(?<=[^\n])$/, '\n') + added.map(([key, value]) => `${key}: ${quoted(value)}\n`).join('')
  );
}
