import type { Command, SyntaxNode, Word } from 'unbash';
import { baseName } from '../interpreter.ts';
import { programOf, setOf, SHELLS, walk, WRAPPERS, wordsOf } from '../tree.ts';
import type { Place } from './place.ts';
import { hasMarker } from './slots.ts';

// Quotes make a value one word. Some commands then run that word, or evaluate it.

/** These run their arguments as code, or hand them to another shell. */
const EVALUATORS = setOf('alias compgen complete eval ssh trap watch');
/** These run what they read, or what follows `-c`. */
const RUNNERS = new Set([...SHELLS, ...setOf('. at runuser source ssh su')]);
const OTHER_INTERPRETER = /^(python[\d.]*|perl|ruby|node|php)$/;
/** These take variable names, in which bash evaluates a subscript. */
const NAME_TAKERS = setOf('declare export getopts local mapfile read readarray readonly typeset unset wait');

/** What a simple command makes of one of its words or redirections. */
export function roleInCommand(child: SyntaxNode, command: Command): Partial<Place> {
  if (child.type === 'HereDoc' || child.type === 'HereString') return roleOfInput(command);
  if (child.type !== 'Word' || !hasMarker(child.text)) return {};
  if (child === command.name) return roleOfName(child);
  const words = wordsOf(command);
  const before = words.slice(0, words.indexOf(child)).map(({ value }) => value);
  const isWrapped = WRAPPERS.has(programOf(command)) && isNextTheCommand(before) && !/^\w+=/.test(child.text);
  return isWrapped ? roleOfName(child) : roleOfArgument(child, programsIn(command, before), before);
}

/** What a command makes of the text that it reads. */
export function roleOfInput(command: SyntaxNode): Partial<Place> {
  if (command.type !== 'Command') return {};
  const programs = programsIn(
    command,
    wordsOf(command).map(({ value }) => value),
  );
  if (programs.some((name) => RUNNERS.has(name))) return { refusal: 'in text that a shell will run' };
  return programs.some((name) => OTHER_INTERPRETER.test(name)) ? { only: 'inert' } : {};
}

/** Behind `sudo` and its like, any word may be the program. */
function programsIn(command: Command, words: string[]): string[] {
  const program = programOf(command);
  return WRAPPERS.has(program) ? [program, ...words.map(baseName)] : [program];
}

/** Only options, numbers, assignments and a user's name have come so far. */
function isNextTheCommand(before: string[]): boolean {
  const takesName = (word = '') => /^-[ug]$/.test(word);
  const isPreamble = (word: string, index: number) =>
    /^[-\d]|=/.test(word) || WRAPPERS.has(word) || takesName(before[index - 1]);
  return before.every(isPreamble) && !takesName(before.at(-1));
}

/** A value may choose the folder, but not the program. */
function roleOfName(word: Word): Partial<Place> {
  return hasMarker(baseName(word.value)) ? { refusal: 'as the command to run' } : {};
}

function roleOfArgument(word: Word, programs: string[], before: string[]): Partial<Place> {
  const previous = before.at(-1) ?? '';
  const interprets = programs.some(
    (name) => RUNNERS.has(name) || OTHER_INTERPRETER.test(name) || name === 'flock',
  );
  const isCode = interprets && (/^(-\w*[ce]|--command)$/.test(previous) || word.text.startsWith('<('));
  if (isCode || programs.some((name) => EVALUATORS.has(name)))
    return { refusal: 'in text that is run as code' };
  if (programs.includes('let')) return { only: 'integer' };
  const isFormat = programs[0] === 'printf' && before.length === 0;
  const isName = previous === '-v' && programs.some((name) => ['printf', 'test', '['].includes(name));
  return isFormat || isName || programs.some((name) => NAME_TAKERS.has(name)) ? { only: 'inert' } : {};
}

/** Variables declared so that bash evaluates what is assigned: integers, references, quoted arrays. */
export function evaluatedVariables(tree: SyntaxNode): Set<string> {
  const names = new Set<string>();
  walk(tree, (node) => {
    if (node.type !== 'Command' || !/^(declare|local|readonly|typeset)$/.test(programOf(node))) return;
    const options = wordsOf(node)
      .flatMap(({ value }) => (value.startsWith('-') ? value : []))
      .join('');
    for (const arg of node.args) {
      const isQuotedArray = /a/i.test(options) && arg.type === 'Assignment' && arg.value.type === 'Word';
      if (/[in]/.test(options) || isQuotedArray) names.add(arg.type === 'Word' ? arg.value : arg.name);
    }
  });
  return names;
}
