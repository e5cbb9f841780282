import type { Finding } from './findings.ts';
import { place, type Position, positionAt } from './position.ts';
import { grouped } from './words.ts';

// What reading users' JSON and YAML has in common. YAML has its own file, since its parser is slow to load.

export const MOST_DEPTH = 64;
export const TOO_DEEP = `it is nested more than ${MOST_DEPTH} levels deep`;

/** A file's text, and its name in messages. */
export interface Source {
  file: string;
  text: string;
}

export interface Fault {
  /** Never quotes a value, which may be a secret. */
  reason: string;
  offset?: number;
  remedy?: string;
}

/** JSON or YAML that is malformed or past a limit. Each caller reports it under a code of its own. */
export class ParseError extends Error {
  readonly reason: string;
  readonly remedy?: string;
  readonly at: { file: string } & Partial<Position>;

  constructor(language: 'JSON' | 'YAML', { file, text }: Source, { reason, offset, remedy }: Fault) {
    const at = { file, ...(offset !== undefined && positionAt(text, offset)) };
    super(`${place(at)}: not valid ${language}: ${reason}.`);
    this.reason = reason;
    this.remedy = remedy;
    this.at = at;
  }

  toFinding(code: Finding['code']): Finding {
    return { severity: 'error', code, message: this.message, remedy: this.remedy, ...this.at };
  }
}

/** Throws `ParseError`. */
export function parseJson(source: Source): unknown {
  let data: unknown;
  try {
    data = JSON.parse(source.text);
  } catch (error) {
    // The parser's own message quotes the text.
    const offset = / at position (\d+)/.exec(String(error))?.[1];
    const reason = source.text.trim() ? 'it is malformed or cut short' : 'it is empty';
    throw new ParseError('JSON', source, { reason, offset: offset ? Number(offset) : undefined });
  }
  const reason = excessOf(data);
  if (reason) throw new ParseError('JSON', source, { reason });
  return data;
}

/** The limit that the data passes, if any. What aliases share is counted each time, as its readers will meet it. */
export function excessOf(
  data: unknown,
  most = { values: Infinity, characters: Infinity },
): string | undefined {
  let { values, characters } = most;
  const visit = (value: unknown, depth: number): string | undefined => {
    if (depth > MOST_DEPTH) return TOO_DEEP;
    if (--values < 0) return `it holds more than ${grouped(most.values)} values`;
    if (typeof value === 'string') characters -= value.length;
    if (characters < 0) return `it holds more than ${grouped(most.characters)} characters`;
    if (typeof value !== 'object' || value === null) return undefined;
    for (const [key, item] of Object.entries(value)) {
      characters -= key.length;
      const excess = visit(item, depth + 1);
      if (excess) return excess;
    }
    return undefined;
  };
  return visit(data, 0);
}
