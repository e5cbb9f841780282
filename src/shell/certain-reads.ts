import { forEachChild, type If, type SyntaxNode } from 'unbash';
import { walk, wordsOf } from './tree.ts';

/** The variables that every path through a script reads with no default, following calls to its functions. */
export function certainReads(tree: SyntaxNode): Set<string> {
  const bodies = new Map<string, SyntaxNode>();
  walk(tree, (node) => {
    if (node.type === 'Function') bodies.set(node.name.value, node.body);
  });
  const byFunction = new Map<string, string[]>();

  function ofCall(name: string): string[] {
    const body = bodies.get(name);
    if (body && !byFunction.has(name)) {
      // Set first, for a function that calls itself.
      byFunction.set(name, []);
      byFunction.set(name, [...new Set(reads(body))]);
    }
    return byFunction.get(name) ?? [];
  }

  function ofChildren(node: SyntaxNode): string[] {
    const found: string[][] = [];
    forEachChild(node, (child) => found.push(reads(child)));
    return found.flat();
  }

  function ofIf(node: If): string[] {
    const tested = reads(node.clause);
    // `if [[ "${BASH_SOURCE[0]}" == "$0" ]]; then main; fi` always runs at boot.
    if (tested.includes('BASH_SOURCE')) return reads(node.then);
    if (!node.else) return tested;
    const others = [...node.elif.map(({ then }) => then), node.else].map(reads);
    return [...tested, ...reads(node.then).filter((name) => others.every((branch) => branch.includes(name)))];
  }

  function reads(node: SyntaxNode): string[] {
    switch (node.type) {
      case 'Function':
        return [];
      case 'SimpleExpansion':
        return [node.text.slice(1)];
      case 'ParameterExpansion': {
        const isOptional =
          node.operation?.type === 'Names' || /^:?[-=+]$/.test(node.operation?.operator ?? '');
        return isOptional ? [] : [node.parameter];
      }
      case 'Script':
      case 'CompoundList': {
        const last = node.commands.findIndex(mayReturn);
        return node.commands.slice(0, last === -1 ? undefined : last + 1).flatMap(reads);
      }
      case 'Command': {
        // A function's arguments may name more: `log-wrap 'Install' install-kubelet`.
        const name = node.name?.value ?? '';
        const calls = bodies.has(name) ? [name, ...wordsOf(node).map(({ text }) => text)] : [];
        return [...ofChildren(node), ...calls.flatMap(ofCall)];
      }
      case 'If':
        return ofIf(node);
      case 'AndOr':
        return node.commands.slice(0, 1).flatMap(reads);
      case 'TestLogical':
        return node.operands.slice(0, 1).flatMap(reads);
      case 'Case':
        return reads(node.word);
      case 'While':
        return reads(node.clause);
      case 'For':
        return (node.wordlist ?? []).flatMap(reads);
      default:
        return ofChildren(node);
    }
  }

  return new Set(reads(tree));
}

function mayReturn(statement: SyntaxNode): boolean {
  let found = false;
  walk(statement, (node) => {
    found ||= node.type === 'Command' && node.name?.text === 'return';
    return node.type !== 'Function' && node.type !== 'Command';
  });
  return found;
}
