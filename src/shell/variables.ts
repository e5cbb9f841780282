import { parse, type SyntaxNode } from 'unbash';
import { certainReads } from './certain-reads.ts';
import { programOf, setOf, walk, wordsOf } from './tree.ts';

/** Set by the shell or by any login. */
const AMBIENT = setOf(`
  _ BASH BASHPID DIRSTACK EPOCHREALTIME EPOCHSECONDS EUID FUNCNAME GROUPS HOME HOSTNAME HOSTTYPE IFS LINENO
  LOGNAME MACHTYPE MAPFILE OLDPWD OPTARG OPTIND OSTYPE PATH PIPESTATUS PPID PS4 PWD RANDOM REPLY SECONDS SHELL
  SHELLOPTS SHLVL SRANDOM TERM UID USER`);

/** Builtins whose arguments name variables that they set. */
const SETTERS = setOf('declare getopts let local mapfile read readarray readonly typeset');

/**
 * Variables that a script must be given: whichever way it goes, it reads them with no default, and it never
 * sets them. What only some branch reads is left out, since most such branches are for another role.
 */
export function requiredVariables(script: string): string[] {
  const tree = parse(script);
  const assigned = new Set<string>();
  walk(tree, (node) => {
    for (const name of namesSetBy(node)) assigned.add(name);
  });
  const isInput = (name: string) => /^(?!BASH_)[A-Za-z_]\w*$/.test(name) && !AMBIENT.has(name);
  return [...certainReads(tree)].filter((name) => isInput(name) && !assigned.has(name)).sort();
}

function namesSetBy(node: SyntaxNode): string[] {
  switch (node.type) {
    case 'Assignment':
    case 'FileDescriptorVariable':
      return [node.name];
    case 'For':
    case 'Select':
      return [node.name.value];
    case 'ArithmeticBinary':
      return node.operator === '=' && node.left.type === 'ArithmeticWord' ? [node.left.value] : [];
    case 'ParameterExpansion':
      return node.operation?.operator.endsWith('=') ? [node.parameter] : [];
    case 'Command': {
      const words = () => wordsOf(node).map((word) => word.value.replace(/=.*/s, ''));
      if (programOf(node) === 'printf') return words()[0] === '-v' ? words().slice(1, 2) : [];
      return SETTERS.has(programOf(node)) ? words() : [];
    }
    default:
      return [];
  }
}
