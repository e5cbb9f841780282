import { type Command, forEachChild, type SyntaxNode, type Word } from 'unbash';
import { baseName } from './interpreter.ts';

/** In nodes: over a hundred substitutions inside one another, and well within the stack. */
const MOST_DEPTH = 1000;

/**
 * Visits `root` and all below it, parents first. Returning `false` skips a node's children.
 * Throws `RangeError` if the tree is too deep.
 */
export function walk(root: SyntaxNode, visit: (node: SyntaxNode) => boolean | void): void {
  let depth = 0;
  const step = (node: SyntaxNode) => {
    if (visit(node) === false) return;
    if (++depth > MOST_DEPTH) throw new RangeError('The script is nested too deeply.');
    forEachChild(node, step);
    depth--;
  };
  step(root);
}

/** A word without its quotes. The parser's own `value` reads the word again, which a plain name does not need. */
export const valueOf = (word: Word): string => (/^[\w./:-]+$/.test(word.text) ? word.text : word.value);

/** The program that a simple command names, without its folder. */
export const programOf = (command: Command): string => (command.name ? baseName(valueOf(command.name)) : '');

export const wordsOf = (command: Command): Word[] => command.args.filter((arg) => arg.type === 'Word');

export const setOf = (names: string): ReadonlySet<string> => new Set(names.trim().split(/\s+/));

/** Programs that run the rest of their arguments as a command. */
export const WRAPPERS = setOf(`
  builtin busybox chroot command doas env exec flock ionice nice nohup nsenter runuser setsid stdbuf sudo
  systemd-run time timeout unshare xargs`);

export const SHELLS = setOf('sh bash dash ash ksh zsh');
