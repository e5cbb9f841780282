import type { SyntaxNode } from 'unbash';
import type { Script } from './syntax.ts';
import { walk } from './tree.ts';

type Kind = 'word' | 'array-end' | 'here-document';

interface Span {
  pos: number;
  end: number;
}

export interface Outline {
  /** What must be copied byte for byte, in order. Between lie only keywords, operators, blanks and comments. */
  verbatim: (Span & { kind: Kind })[];
  /** Each `[[ … ]]`, in order. */
  tests: Span[];
  /** The tree without its positions: equal for two texts that parse alike. */
  shape: string[];
  /** A here-document with no last line, which takes in the rest of the script. */
  unclosedAt?: number;
}

/** `onNode` sees each node but those inside words. */
export function outline({ text, tree }: Script, onNode?: (node: SyntaxNode) => void): Outline {
  const { verbatim, tests, shape }: Outline = { verbatim: [], tests: [], shape: [] };
  let unclosedAt: number | undefined;
  const keep = (pos: number, end: number, kind: Kind = 'word') => {
    if (end > pos) verbatim.push({ pos, end, kind });
    shape.push(text.slice(pos, end));
    return false;
  };

  const visit = (node: SyntaxNode): boolean => {
    onNode?.(node);
    shape.push(node.type, detailOf(node));
    switch (node.type) {
      case 'Word':
      case 'HereDocDelimiter':
      case 'FileDescriptor':
      case 'FileDescriptorVariable':
      case 'ArithmeticCommand':
        return keep(node.pos, node.end);
      case 'Assignment':
        // Only an array has gaps, and only a plain one is safe to open.
        if (!/^\w+\+?=\(.*\)$/s.test(node.text) || node.value.type !== 'ArrayValue') {
          return keep(node.pos, node.end);
        }
        keep(node.pos, node.value.pos);
        keep(node.end - 1, node.end, 'array-end');
        return true;
      case 'ArithmeticFor':
        keep(node.pos, headerEnd(text, node.pos, node.body.pos));
        walk(node.body, visit);
        return false;
      case 'HereDoc':
        if (!node.closing) unclosedAt ??= node.pos;
        keep(node.body.pos, node.closing ? lineEnd(text, node.closing.end) : node.body.end, 'here-document');
        return true;
      case 'HereDocBody':
        return false;
      case 'TestCommand':
        tests.push(node);
        return true;
      default:
        return true;
    }
  };
  walk(tree, visit);
  verbatim.sort((a, b) => a.pos - b.pos);
  return { verbatim, tests, shape, unclosedAt };
}

const lineEnd = (text: string, from: number) => (text[from] === '\n' ? from + 1 : from);

/** The end of `for (( … ))`: the last `))` before the body that is not in a comment. */
function headerEnd(text: string, start: number, body: number): number {
  const match = /\)\)(?:[\s;]|\\\n|#.*\n)*(?:do|\{)(?:\s|\\\n|#.*\n)*$/.exec(text.slice(start, body));
  return match ? start + match.index + 2 : body;
}

/** What a node means beyond its type and its children's own shapes. */
function detailOf(node: SyntaxNode): string {
  switch (node.type) {
    case 'Script':
      return `${node.shebang}`;
    case 'Statement':
      return node.background ? '&' : '';
    case 'CompoundList':
      return `${node.commands.length}`;
    case 'Command':
      return `${node.prefix.length} ${node.suffix.length}`;
    case 'AndOr':
    case 'Pipeline':
      return node.operators.join();
    case 'CaseItem':
      return node.terminator ?? '';
    case 'While':
      return node.kind;
    default:
      return 'operator' in node ? node.operator : '';
  }
}
