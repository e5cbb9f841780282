import type { Command, ParameterExpansionPart, SyntaxNode, Word, WordPart } from 'unbash';
import { programOf, walk, wordsOf } from './tree.ts';

/** `path`: the script's own path. `name`: something that ends in its file name, and so may be. */
export type Likeness = 'path' | 'name' | undefined;

const stronger = (a: Likeness, b: Likeness): Likeness => (a === 'path' || b === 'path' ? 'path' : (a ?? b));
const ARGUMENTS = '@';
const MOST_HOLDERS = 50;

/** Follows `$0` through variables, loops and function arguments, with no regard to order or scope. */
export class OwnPath {
  readonly #holders = new Map<string, Likeness>([
    ['0', 'path'],
    ['BASH_SOURCE', 'path'],
    ['BASH_ARGV0', 'path'],
  ]);
  readonly #functions = new Set<string>();
  #mention = this.#mentionPattern();

  constructor(tree: SyntaxNode) {
    const flows: SyntaxNode[] = [];
    walk(tree, (node) => {
      if (node.type === 'Function') this.#functions.add(node.name.value);
      if (node.type === 'Assignment' || node.type === 'For' || node.type === 'Command') flows.push(node);
      return !('text' in node) || /\$\(|`/.test(node.text);
    });
    for (let known; known !== this.#mention;) {
      known = this.#mention;
      for (const node of flows) this.#follow(node);
    }
  }

  /** The path went to more variables than are worth following. */
  get isLost(): boolean {
    return this.#holders.size > MOST_HOLDERS;
  }

  isFunction(name: string): boolean {
    return this.#functions.has(name);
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
      this.#hold(node.name.value, this.ofWords(node.wordlist ?? []));
    } else if (
      node.type === 'Command' &&
      (node.name?.text === 'set' || this.isFunction(node.name?.text ?? ''))
    ) {
      // All functions share one entry, which is too coarse to blame an unknown program for.
      this.#hold(ARGUMENTS, this.ofWords(wordsOf(node)) && 'name');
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
