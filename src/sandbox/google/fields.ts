import { badRequest } from './errors.ts';

/** `true` takes the whole field. */
type Selection = Map<string, Selection | true>;

/** A partial reply, for a mask such as `items(name,status),nextPageToken` or `items.name`. */
export function selectFields(value: unknown, mask: string): unknown {
  const tokens = mask.match(/[^\s,()]+|[,()]/g) ?? [];
  const selection: Selection = new Map();
  readList(tokens, selection);
  if (tokens.length > 0) throw badRequest(`Invalid field selection ${mask}`, 'invalidParameter');
  return select(value, selection);
}

function readList(tokens: string[], into: Selection): void {
  do {
    const path = (tokens.shift() ?? '').split(/[/.]/);
    if (tokens[0] === '(') {
      tokens.shift();
      readList(tokens, path.reduce(descend, into));
      tokens.shift();
    } else {
      const last = path.pop() ?? '';
      path.reduce(descend, into).set(last, true);
    }
  } while (tokens[0] === ',' && tokens.shift());
}

function descend(selection: Selection, name: string): Selection {
  const inner = selection.get(name) ?? (new Map() as Selection);
  selection.set(name, inner);
  return inner === true ? (new Map() as Selection) : inner;
}

function select(value: unknown, selection: Selection | true): unknown {
  if (selection === true || typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => select(item, selection));
  const chosen = Object.entries(value).flatMap(([key, item]) => {
    const inner = selection.get(key) ?? selection.get('*');
    return inner ? [[key, select(item, inner)] as const] : [];
  });
  return Object.fromEntries(chosen);
}
