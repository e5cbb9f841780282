import { positionAt } from '../core/position.ts';
import { type Outline, outline } from './outline.ts';
import { print } from './print.ts';
import { findSelfRead } from './self-reading.ts';
import { parseScript, type Script, ShellSyntaxError, withinDepth } from './syntax.ts';
import { tokenize } from './tokens.ts';

/** Each completes "The script …". */
const NOTES = {
  'kept-data': 'carries data after its last command, so it is kept whole',
  'kept-text': 'may read its own text, so it is kept whole',
  'kept-lines': 'uses its own line numbers, so every line keeps its number',
  'kept-unverified': 'did not parse the same once minified, so it is kept whole',
  'unclosed-here-document': 'opens a here-document that never ends, so all that follows is data',
};

export interface Minified {
  text: string;
  /** Why the script shrank less than it might have. */
  note?: { code: keyof typeof NOTES; message: string; line?: number };
}

/**
 * Drops comments and needless blanks, and copies every word and here-document as it is.
 * Throws `ShellSyntaxError`.
 */
export function minify(text: string): Minified {
  const script = parseScript(text);
  const noted = (result: string, code: keyof typeof NOTES, offset?: number): Minified => {
    const line = offset === undefined ? undefined : positionAt(text, offset).line;
    return { text: result, note: { code, message: NOTES[code], line } };
  };

  if (script.dataAt !== undefined) return noted(text, 'kept-data', script.dataAt);
  const selfRead = withinDepth(() => findSelfRead(script));
  if (selfRead !== undefined) return noted(text, 'kept-text', selfRead);

  const before = outline(script);
  const lineUse = findLineNumberUse(text, before);
  const result = compact(script, before, lineUse !== undefined);
  if (!parsesAs(result, before)) return noted(text, 'kept-unverified');
  if (before.unclosedAt !== undefined) return noted(result, 'unclosed-here-document', before.unclosedAt);
  return lineUse === undefined ? { text: result } : noted(result, 'kept-lines', lineUse);
}

function compact({ text, tree }: Script, parts: Outline, keepLines: boolean): string {
  const body = print(tokenize(text, parts), keepLines);
  // To the tokens the shebang is a comment; with lines kept, its line break is already there.
  const head = tree.shebang === undefined ? '' : tree.shebang + (keepLines ? '' : '\n');
  const result = head + body;
  return result === '' || /[\n\\]$/.test(result) || endsInHereDocument(text, parts) ? result : `${result}\n`;
}

function endsInHereDocument(text: string, { verbatim }: Outline): boolean {
  const last = verbatim.at(-1);
  return last?.kind === 'here-document' && last.end === text.length;
}

/** Strings count too: `trap` and `PS4` expand theirs later. */
const LINE_NUMBERS = /\b(BASH_)?LINENO\b|(^|[('`;]\s*|^")caller\b(?![-=./])/;

function findLineNumberUse(text: string, { verbatim }: Outline): number | undefined {
  if (!/LINENO|caller/.test(text)) return undefined;
  return verbatim.find(({ pos, end }) => LINE_NUMBERS.test(text.slice(pos, end)))?.pos;
}

function parsesAs(text: string, { shape }: Outline): boolean {
  try {
    const after = outline(parseScript(text)).shape;
    return after.length === shape.length && after.every((item, index) => item === shape[index]);
  } catch (error) {
    if (error instanceof ShellSyntaxError) return false;
    throw error;
  }
}
