import type { Command, ParameterExpansionPart, SyntaxNode, Word, WordPart } from 'unbash';
import { memoize, once } from '../core/collections.ts';
import type { Script } from './syntax.ts';
import { programOf, valueOf, walk, wordsOf } from './tree.ts';

/** `path`: the script's own path. `name`: something that ends in its file name, and so may be. */
export type Likeness = 'path' | 'name' | undefined;

const stronger = (a: Likeness, b: Likeness): Likeness => (a === 'path' || b === 'path' ? 'path' : (a ?? b));
const ARGUMENTS = '@';
const MOST_HOLDERS = 50;

/** The functions that a statement defines, and the nodes through which a value can reach a variable. */
function partsIn(statement: SyntaxNode): { functions: string[]; flows: SyntaxNode[] } {
  const parts: ReturnType<typeof partsIn> = { functions: [], flows: [] };
  walk(statement, (node) => {
    if (node.type === 'Function') parts.functions.push(valueOf(node.name));
    if (node.type === 'Assignment' || node.type === 'For' || node.type === 'Command') parts.flows.push(node);
    return !('text' in node) || /\$\(|`/.test(node.text);
  });
  return parts;
}

/** Follows `$0` through variables, loops and function arguments, with no regard to order or scope. */
export class OwnPath {
  readonly #holders = new Map<string, Likeness>([
    ['0', 'path'],
    ['BASH_SOURCE', 'path'],
    ['BASH_ARGV0', 'path'],
  ]);
  readonly #text: string;
  readonly #functions: () => Set<string>;
  #mention = this.#mentionPattern();

  constructor({ text, tree }: Script) {
    const partsOf = memoize(partsIn);
    this.#text = text;
    this.#functions = once(() => new Set(tree.commands.flatMap((statement) => partsOf(statement).functions)));
    for (let known; known !== this.#mention;) {
      known = this.#mention;
      for (const statement of tree.commands) {
        if (this.mayBeIn(statement)) for (const node of partsOf(statement).flows) this.#follow(node);
      }
    }
  }

  /** Spares most top-level statements a walk. A here-document may lie beyond a statement's end. */
  mayBeIn({ pos, end }: SyntaxNode): boolean {
    const source = this.#text.slice(pos, end);
    return this.isMentionedIn(source) || source.includes('<<');
  }

  /** The path went to more variables than are worth following. */
  get isLost(): boolean {
    return this.#holders.size > MOST_HOLDERS;
  }

  isFunction(name: string): boolean {
    return this.#functions().has(name);
  }

  /** A quick test that spares most words a full parse. */
  isMentionedIn(text: string): boolean {
    return this.#mention.test(text);
  }

  likeness(word: Word | undefined): Likeness {
    if (!word || !this.isMentionedIn(word.text)) return undefined;
    if (word.value.endsWith('/fd/255')) return 'path';
    const parts = (word.parts ?? []).flatMap((part): readonly WordPart[] =>
      part.type === 'DoubleQuoted' ? part.parts : [part],
    );
    const last = this.#ofPart(parts.at(-1));
    if (parts.length === 1) return last;
    const isSentence = parts.some((part) => part.type === 'Literal' && /\s/.test(part.value));
    return last && !isSentence ? 'name' : undefined;
  }

  #ofPart(part: WordPart | undefined): Likeness {
    if (part?.type === 'SimpleExpansion') return this.#ofVariable(part.text.slice(1));
    if (part?.type === 'ParameterExpansion') return this.#ofExpansion(part);
    if (part?.type !== 'CommandExpansion' || !part.script) return undefined;
    let result: Likeness;
    walk(part.script, (node) => {
      if (node.type === 'Command') result = stronger(result, this.#ofOutput(node));
      return node.type !== 'Command';
    });
    return result;
  }

  #ofExpansion({ parameter, prefix, operation }: ParameterExpansionPart): Likeness {
    const held = prefix === '#' ? undefined : this.#ofVariable(parameter);
    if (operation?.type === 'Default') return stronger(held, this.likeness(operation.operand));
    if (operation?.type !== 'Remove') return held;
    return operation.operator.startsWith('#') ? held && 'name' : undefined;
  }

  #ofOutput(command: Command): Likeness {
    const program = programOf(command);
    const given = this.ofWords(wordsOf(command));
    if (program === 'dirname' || program === 'cd') return undefined;
    return program === 'basename' ? given && 'name' : given;
  }

  ofWords(words: readonly Word[]): Likeness {
    return words.reduce<Likeness>((found, word) => stronger(found, this.likeness(word)), undefined);
  }

  #ofVariable(name: string): Likeness {
    return this.#holders.get(/^[1-9*]/.test(name) ? ARGUMENTS : name);
  }

  #follow(node: SyntaxNode): void {
    if (node.type === 'Assignment' && this.isMentionedIn(node.text)) {
      this.#hold(node.name, this.ofWords(node.value.type === 'Word' ? [node.value] : node.value.elements));
    } else if (node.type === 'For') {
      this.#hold(valueOf(node.name), this.ofWords(node.wordlist ?? []));
    } else if (node.type === 'Command' && this.ofWords(wordsOf(node))) {
      const name = node.name?.text ?? '';
      // All functions share one entry, which is too coarse to blame an unknown program for.
      if (name === 'set' || this.isFunction(name)) this.#hold(ARGUMENTS, 'name');
    }
  }

  #hold(name: string, likeness: Likeness): void {
    const known = this.#holders.get(name);
    if (stronger(known, likeness) === known || this.isLost) return;
    this.#holders.set(name, likeness);
    this.#mention = this.#mentionPattern();
  }

  #mentionPattern(): RegExp {
    const names = [...this.#holders.keys()].map((name) => (name === ARGUMENTS ? '[1-9@*]' : name));
    return new RegExp(`\\$\\{?(${names.join('|')})|fd/255`);
  }
}
