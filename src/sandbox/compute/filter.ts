import { isMapping } from '../../core/collections.ts';
import { invalid } from '../google/errors.ts';

type Test = (item: object) => boolean;

const TERM = /^([\w.-]+)(?:\s+(eq|ne)\s+|\s*(!=|=|:)\s*)(.+)$/s;
const QUOTED = /^(["'])(.*)\1$/s;

/** Both of the API's forms: `name eq "regex"`, and `labels.a = b AND (x != y OR z:*)`. They cannot be mixed. */
export function parseFilter(filter: string): Test {
  const operators = new Set<string>();
  const malformed = () => invalid('filter', filter, 'Invalid list filter expression.');

  function parse(text: string): Test {
    // As in all of Google's filters, OR binds tighter than AND.
    const all = splitOutside(text, /(\s+AND\s+|(?<=\))\s*(?=\())/);
    if (all.length > 1) return combine(all.map(parse), 'every');
    const any = splitOutside(text, /\s+OR\s+/);
    if (any.length > 1) return combine(any.map(parse), 'some');
    if (text.startsWith('(') && text.endsWith(')')) return parse(text.slice(1, -1).trim());
    const [, field, word, symbol, literal] = TERM.exec(text) ?? [];
    if (!field || !literal) throw malformed();
    operators.add(word ? 'pattern' : 'comparison');
    return term(field, word ?? symbol, literal.replace(QUOTED, '$2'));
  }

  if (filter.trim() === '') return () => true;
  try {
    const test = parse(filter.trim());
    if (operators.size === 1) return test;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  throw malformed();
}

function combine(tests: Test[], how: 'every' | 'some'): Test {
  return (item) => tests[how]((test) => test(item));
}

function term(field: string, operator: string | undefined, literal: string): Test {
  const pattern = operator === 'eq' || operator === 'ne' ? new RegExp(`^(?:${literal})$`) : undefined;
  const matches = (value: string) =>
    pattern ? pattern.test(value) : value === literal || (operator === ':' && literal === '*');
  const negated = operator === 'ne' || operator === '!=';
  return (item) => valuesAt(item, field.split('.')).some(matches) !== negated;
}

function valuesAt(value: unknown, [name, ...rest]: string[]): string[] {
  if (name === undefined)
    return [value].flat().flatMap((one) => (one === undefined ? [] : `${one as string}`));
  return [value].flat().flatMap((one) => (isMapping(one) ? valuesAt(one[name], rest) : []));
}

/** Splits at `separator`, but not inside parentheses or quotes. */
function splitOutside(text: string, separator: RegExp): string[] {
  const sticky = new RegExp(separator, 'y');
  const parts: string[] = [];
  let [start, depth, quote] = [0, 0, ''];
  for (let at = 0; at < text.length; at++) {
    sticky.lastIndex = at;
    if (!quote && depth === 0 && at > start && sticky.test(text)) {
      parts.push(text.slice(start, at));
      at = start = sticky.lastIndex;
    }
    const character = text[at];
    if (quote) quote = character === quote ? '' : quote;
    else if (character === '"' || character === "'") quote = character;
    else depth += Number(character === '(') - Number(character === ')');
  }
  return [...parts, text.slice(start)];
}
