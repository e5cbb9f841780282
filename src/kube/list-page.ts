import { pages } from '../core/pages.ts';

export interface ListPage<T> {
  metadata?: { continue?: string; resourceVersion?: string };
  items?: T[] | null;
}

type OnToken = (token: string) => void;

const NEXT_PAGE = /^[^[]*?"continue":"([\w=+/-]+)"/;
/** Their array holds no other, so it ends at the first bracket outside a string. */
const MANAGED_FIELDS = /"managedFields":\[[^"[\]]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"[\]]*)*\]/g;

/** Each page in turn. The server writes the next while this one is read and parsed, and is never further ahead. */
export function pagesReadAhead<T>(
  getPage: (token: string | undefined, onToken: OnToken) => Promise<ListPage<T>>,
) {
  const ahead = new Map<string | undefined, Promise<ListPage<T>>>();
  const request = (token?: string, formerHasEnded = Promise.resolve()): Promise<ListPage<T>> => {
    const askFor = (next: string) => {
      if (!ahead.has(next)) ahead.set(next, request(next, hasEnded));
    };
    const page = getPage(token, (next) => void formerHasEnded.then(() => askFor(next)));
    // Its failure is met when its turn comes, if that ever does.
    const hasEnded = Promise.allSettled([page]).then(() => undefined);
    return page;
  };
  return pages(
    (token) => (ahead.get(token) ?? request(token)).finally(() => ahead.delete(token)),
    ({ metadata }) => metadata?.continue,
  );
}

/** The next page's token comes before the items, so it is told as soon as the body begins. */
export async function readPage(body: AsyncIterable<Buffer>, onToken: OnToken): Promise<string> {
  const chunks: Buffer[] = [];
  for await (const chunk of body) {
    const token = chunks.length === 0 && NEXT_PAGE.exec(chunk.toString())?.[1];
    if (token) onToken(token);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** They are half of the time that it takes to parse a list of pods. */
export const withoutManagedFields = (text: string) => text.replace(MANAGED_FIELDS, '"managedFields":[]');
