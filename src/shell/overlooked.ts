import type { ParseError, SyntaxNode } from 'unbash';

const PARENTHESIS = /[ \t]*\(/y;
const SECOND_SEPARATOR = /[ \t]*(?:;(?!;)|\n)\s*;(?![;&])/y;

/** What bash refuses and the parser lets pass. */
export function overlookedError(node: SyntaxNode, text: string): ParseError | undefined {
  switch (node.type) {
    case 'Command':
      return node.name && unexpected(PARENTHESIS, text, node.name.end);
    case 'CompoundList': {
      const error = unexpected(SECOND_SEPARATOR, text, node.end);
      // The next line may be a here-document's.
      const line = error && text.slice(text.lastIndexOf('\n', node.end - 1) + 1, node.end);
      return line?.includes('<<') ? undefined : error;
    }
    case 'ArithmeticFor':
      return /^for[\s\\]*\(\(/.test(text.slice(node.pos, node.body.pos))
        ? undefined
        : { message: "expected '((' after 'for'", pos: node.pos };
    case 'CommandExpansion':
      return /^\$\{.*[^}]$/s.test(node.text) ? { message: "unterminated '${'", pos: node.pos } : undefined;
    case 'HereDocDelimiter':
      return /(?<!\\)\n/.test(node.text) ? { message: 'unterminated quote', pos: node.pos } : undefined;
    default:
      return undefined;
  }
}

/** The last character of `pattern`, if it matches at `offset`. */
function unexpected(pattern: RegExp, text: string, offset: number): ParseError | undefined {
  pattern.lastIndex = offset;
  if (!pattern.test(text)) return undefined;
  const pos = pattern.lastIndex - 1;
  return { message: `unexpected token '${text[pos]}'`, pos };
}
