import { positionAt } from '../core/position.ts';
import { type Outline, outline } from './outline.ts';
import { print } from './print.ts';
import { findSelfRead } from './self-reading.ts';
import {
  errorAt,
  parseScript,
  parseUnchecked,
  type Script,
  ShellSyntaxError,
  withinDepth,
} from './syntax.ts';
import { tokenize } from './tokens.ts';

/** Each completes "The script …". */
const NOTES = {
  'kept-data': 'carries data after its last command, so it is kept whole',
  'kept-text': 'may read its own text, so it is kept whole',
  'kept-lines': 'uses its own line numbers, so every line keeps its number',
  'kept-unverified': 'did not parse the same once minified, so it is kept whole',
  'unclosed-here-document': 'opens a here-document that never ends, so all that follows is data',
};

type NoteCode = keyof typeof NOTES;

export interface Minified {
  text: string;
  /** Why the script shrank less than it might have. */
  note?: { code: NoteCode; message: string; line?: number };
}

/**
 * Drops comments and needless blanks, and copies every word and here-document as it is.
 * Throws `ShellSyntaxError`.
 */
export function minify(text: string): Minified {
  const { result, shape, code, offset } = draft(text);
  // The first tree is garbage by now, so the collector does not copy it while the second is made.
  if (shape && !parsesAs(result, shape)) return { text, note: noteOn(text, 'kept-unverified') };
  return code ? { text: result, note: noteOn(text, code, offset) } : { text: result };
}

function noteOn(text: string, code: NoteCode, offset?: number): Minified['note'] {
  return {
    code,
    message: NOTES[code],
    line: offset === undefined ? undefined : positionAt(text, offset).line,
  };
}

interface Draft {
  result: string;
  /** What the result must parse as, unless it is the input. */
  shape?: string[];
  code?: NoteCode;
  offset?: number;
}

function draft(text: string): Draft {
  const script = parseScript(text);
  if (script.dataAt !== undefined) return { result: text, code: 'kept-data', offset: script.dataAt };
  const selfRead = withinDepth(() => findSelfRead(script));
  if (selfRead !== undefined) return { result: text, code: 'kept-text', offset: selfRead };

  const parts = outline(script);
  const lineUse = findLineNumberUse(text, parts);
  const compacted = { result: compact(script, parts, lineUse !== undefined), shape: parts.shape };
  if (parts.unclosedAt !== undefined) {
    return { ...compacted, code: 'unclosed-here-document', offset: parts.unclosedAt };
  }
  return lineUse === undefined ? compacted : { ...compacted, code: 'kept-lines', offset: lineUse };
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

/** The shape holds every word, so equal shapes have the words of the input, which has parsed. */
function parsesAs(text: string, shape: string[]): boolean {
  try {
    let isValid = true;
    const { shape: after } = withinDepth(() =>
      outline(parseUnchecked(text), (node) => (isValid &&= !errorAt(node, text))),
    );
    return isValid && after.length === shape.length && after.every((item, index) => item === shape[index]);
  } catch (error) {
    if (error instanceof ShellSyntaxError) return false;
    throw error;
  }
}
