import type { HereDoc } from 'unbash';
import { shellQuote } from '../quote.ts';
import { syntaxError } from '../syntax.ts';
import type { Place } from './place.ts';
import { placesIn } from './shell-places.ts';
import { type Fill, fillVerbatim, isInert, replaceMarkers, slotsIn, Unparsable, Unsafe } from './slots.ts';

const REMEDY = 'Assign it to a variable first (NAME={{ value }}), or mark it as trusted code with `| raw`.';

/** bash drops NUL, and uses the other two as its own quote marks. */
const UNCARRIABLE = ['\u0000', '\u0001', '\u007F'];

/** Writes each value so that the shell reads exactly that text, or refuses. */
export const fillShell: Fill = (marked, values) => {
  const error = syntaxError(marked);
  if (error) throw new Unparsable(error.code, `is not valid shell at line ${error.line}: ${error.message}`);
  const places = placesIn(marked);

  const filled = replaceMarkers(marked, (slot, offset) => {
    const value = String(values[slot]);
    const place = places.get(slot);
    const before = marked.slice(Math.max(0, offset - 300), offset).replaceAll('\\\n', '');
    const objection =
      objectionTo(value, place, before) ?? (inShebang(marked, offset) && 'stands in the #! line');
    if (objection) throw new Unsafe(slot, objection, REMEDY);
    return place ? escape(value, place, before) : value;
  });
  for (const document of new Set([...places.values()].map((place) => place.document))) {
    if (document) checkHereDocument(document, values);
  }
  return filled;
};

const inShebang = (marked: string, offset: number) =>
  marked.startsWith('#!') && !marked.slice(0, offset).includes('\n');

const endsInEscape = (text: string) => /(?<!\\)(\\\\)*\\$/.test(text);
const endsInDollar = (text: string) => text.endsWith('$') && !endsInEscape(text.slice(0, -1));
const endsInVariable = (text: string) => /\$[A-Za-z_]\w*$/.test(text);

function objectionTo(value: string, place: Place | undefined, before: string): string | undefined {
  if (UNCARRIABLE.some((character) => value.includes(character))) return 'holds a control character';
  if (!place) return /[\r\n]/.test(value) ? 'holds a line break, and stands in a comment' : undefined;
  if (place.refusal) return `stands ${place.refusal}`;
  if (place.only === 'integer' && !/^-?\d+$/.test(value))
    return 'is not an integer, and stands where bash evaluates it';
  if (place.only === 'inert' && !isInert(value))
    return 'holds special characters, and stands where quotes do not hold';
  if (place.quoting === 'single' || place.quoting === 'quoted-here-document') return undefined;
  if (endsInEscape(before) || endsInDollar(before)) return 'directly follows a $ or a backslash';
  const cannotEndName = place.only !== undefined || place.quoting === 'here-document';
  return cannotEndName && endsInVariable(before) ? 'would lengthen the $name before it' : undefined;
}

function escape(value: string, { quoting, only }: Place, before: string): string {
  if (only === 'integer') return value;
  // Inside "${…}" and here-documents, quotes would be taken as text.
  if (only === 'inert' && quoting !== 'bare') return value;
  switch (quoting) {
    case 'bare':
      return shellQuote(value);
    case 'single':
      return shellQuote(value).slice(1, -1);
    case 'ansi-c':
      return `'${shellQuote(value)}$'`;
    case 'double':
      return (endsInVariable(before) ? '""' : '') + value.replace(/[\\$`"]/g, '\\$&');
    case 'here-document':
      return value.replace(/[\\$`]/g, '\\$&');
    case 'quoted-here-document':
      return value;
  }
}

/** Nothing can escape a line that ends a here-document, or a tab that `<<-` strips. */
function checkHereDocument({ body, delimiter, operator }: HereDoc, values: Parameters<Fill>[1]): void {
  const end = delimiter?.value ?? '';
  const text = delimiter?.quoted ? body.text : body.text.replaceAll('\\\n', '');
  for (const line of text.split('\n')) {
    const [slot] = slotsIn(line);
    if (slot === undefined) continue;
    const strips = operator === '<<-';
    const own = strips ? line.replace(/^\t+/, '') : line;
    const lines = fillVerbatim(own, values).split('\n');
    // Inside `$( )`, bash also stops at the delimiter followed by a parenthesis.
    if (lines.some((written) => written === end || (written.startsWith(end) && written.includes(')')))) {
      throw new Unsafe(
        slot,
        `holds a line that would end the here-document ${end}`,
        'Choose another delimiter.',
      );
    }
    if (strips && lines.some((written) => written.startsWith('\t'))) {
      throw new Unsafe(slot, 'starts a line with a tab, which <<- would strip', 'Use << instead.');
    }
  }
}
