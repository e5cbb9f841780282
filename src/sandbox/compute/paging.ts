import { by } from '../../core/collections.ts';
import { invalid } from '../google/errors.ts';
import { parseFilter } from './filter.ts';

// A page may hold fewer items than were asked for, so the first one always does.
const FIRST_PAGE = 2;
const LARGEST_PAGE = 500;

export interface Page<T> {
  items: T[];
  nextPageToken?: string;
}

/** One page of the items that pass the query's filter, in order of `keyOf`. */
export function pageOf<T extends object>(
  items: T[],
  query: URLSearchParams,
  keyOf: (item: T) => string,
): Page<T> {
  const asked = Number(query.get('maxResults')) || LARGEST_PAGE;
  if (asked < 0 || asked > LARGEST_PAGE) throw invalid('maxResults', asked, 'Must be between 0 and 500.');
  const after = readToken(query.get('pageToken'));
  const passes = parseFilter(query.get('filter') ?? '');
  const left = items
    .map((item) => ({ item, key: keyOf(item) }))
    .filter(({ item, key }) => key > after && passes(item))
    .sort(by(({ key }) => key));
  const page = left.slice(0, after ? asked : Math.min(asked, FIRST_PAGE));
  const token = Buffer.from(`after ${page.at(-1)?.key}`).toString('base64url');
  return {
    items: page.map(({ item }) => item),
    nextPageToken: page.length < left.length ? token : undefined,
  };
}

function readToken(token: string | null): string {
  if (!token) return '';
  const after = /^after (.+)$/.exec(Buffer.from(token, 'base64url').toString())?.[1];
  if (!after) throw invalid('pageToken', token, 'Must be a token from an earlier page.');
  return after;
}
