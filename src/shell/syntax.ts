import { type ParsedScript, type ParseError, parse, type SyntaxNode } from 'unbash';
import { KuberollError } from '../core/errors.ts';
import { type Position, positionAt } from '../core/position.ts';
import { overlookedError } from './overlooked.ts';
import { walk, wordsOf } from './tree.ts';

export class ShellSyntaxError extends KuberollError implements Position {
  override readonly name = 'ShellSyntaxError';
  readonly line: number;
  readonly column: number;

  constructor(message: string, { line, column }: Position) {
    super('shell-syntax', message);
    this.line = line;
    this.column = column;
  }
}

const TOO_DEEP = 'it is nested too deeply';

export interface Script {
  text: string;
  tree: ParsedScript;
  /** Where data starts that follows the script's last `exit`. The shell never reads that far. */
  dataAt?: number;
}

/** Parses as bash does before it runs anything: backquotes and here-documents are not looked into. */
export const parseScript = (text: string): Script => withinDepth(() => parseOrThrow(text));

/** The tree, with whatever errors it has. For a caller that walks it anyway, and asks `errorAt` of each node. */
export function parseUnchecked(text: string): Script {
  refuseEndlessOpening(text);
  return { text, tree: parse(text) };
}

export function errorAt(node: SyntaxNode, text: string): ParseError | undefined {
  return node.type === 'Script' ? (node as ParsedScript).errors?.[0] : overlookedError(node, text);
}

/** Runs work that follows a script's nesting, and refuses the script if that goes too deep. */
export function withinDepth<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof RangeError) throw new ShellSyntaxError(TOO_DEEP, { line: 1, column: 1 });
    throw error;
  }
}

const MOST_OPEN = 256;

/** The parser takes quadratic time over substitutions that never close, so they are counted first. */
function refuseEndlessOpening(text: string): void {
  let open = 0;
  for (const { 0: token, index } of text.matchAll(/[$<>]\(|\)/g)) {
    open = token === ')' ? Math.max(open - 1, 0) : open + 1;
    if (open > MOST_OPEN) throw new ShellSyntaxError(TOO_DEEP, positionAt(text, index));
  }
}

function parseOrThrow(text: string): Script {
  const { tree } = parseUnchecked(text);
  const dataAt = findData(text, tree);
  const errors = errorsIn(text, tree).filter(({ pos }) => dataAt === undefined || pos < dataAt);
  const [first] = errors.sort((a, b) => a.pos - b.pos);
  if (!first) return { text, tree, dataAt };
  const offset = Math.min(first.pos, text.trimEnd().length);
  throw new ShellSyntaxError(withoutContent(first.message), positionAt(text, offset));
}

export function syntaxError(text: string): ShellSyntaxError | undefined {
  try {
    parseScript(text);
    return undefined;
  } catch (error) {
    if (error instanceof ShellSyntaxError) return error;
    throw error;
  }
}

const SUBSTITUTION = /[$<>]\(|\$\{[\s|]/;

function errorsIn(text: string, tree: ParsedScript): ParseError[] {
  const errors: ParseError[] = [];
  walk(tree, (node) => {
    const error = errorAt(node, text);
    if (error) errors.push(error);
    switch (node.type) {
      case 'Word':
      case 'Assignment':
        // Splitting a word into parts is the parser's slow path.
        return SUBSTITUTION.test(node.text);
      case 'CommandExpansion':
        return !node.text.startsWith('`');
      default:
        return node.type !== 'HereDocBody';
    }
  });
  return errors;
}

/** A stray word may be part of a secret; keywords and operators are not. */
function withoutContent(message: string): string {
  if (message.startsWith('unexpected argument')) return 'unexpected argument to a conditional operator';
  const token = /^unexpected token '(.*)'$/s.exec(message)?.[1];
  const isGrammar = /^(\W{1,3}|newline|then|else|elif|fi|do|done|esac|in)$/.test(token ?? '');
  return token === undefined || isGrammar ? message : 'unexpected word';
}

function findData(text: string, tree: ParsedScript): number | undefined {
  const last = tree.commands.find(endsScript);
  if (!last) return undefined;
  let end = last.end;
  walk(last, (node) => {
    if (node.type === 'HereDoc') end = Math.max(end, node.closing?.end ?? node.body.end);
    return node.type !== 'Word';
  });
  // The shell parses a whole line before it runs any of it.
  for (const next of tree.commands) {
    if (next.end > end && !text.slice(end, next.pos).includes('\n')) return undefined;
    if (next.end > end) break;
  }
  const start = text.indexOf('\n', end) + 1;
  return start > 0 && /^[ \t]*[^\s#]/m.test(text.slice(start)) ? start : undefined;
}

function endsScript(node: SyntaxNode): boolean {
  switch (node.type) {
    case 'Statement':
      return !node.background && endsScript(node.command);
    case 'Command':
      return node.name?.text === 'exit' || (node.name?.text === 'exec' && wordsOf(node).length > 0);
    case 'BraceGroup':
      return endsScript(node.body);
    case 'CompoundList':
      return node.commands.some(endsScript);
    case 'If':
      return [node.then, ...node.elif.map(({ then }) => then), node.else].every(
        (branch) => branch !== undefined && endsScript(branch),
      );
    default:
      return false;
  }
}
