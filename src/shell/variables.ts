import { parse, type SyntaxNode } from 'unbash';
import { programOf, setOf, walk, wordsOf } from './tree.ts';

/** Set by the shell or by any login. */
const AMBIENT = setOf(`
  _ BASH BASHPID DIRSTACK EPOCHREALTIME EPOCHSECONDS EUID FUNCNAME GROUPS HOME HOSTNAME HOSTTYPE IFS LINENO
  LOGNAME MACHTYPE MAPFILE OLDPWD OPTARG OPTIND OSTYPE PATH PIPESTATUS PPID PS4 PWD RANDOM REPLY SECONDS SHELL
  SHELLOPTS SHLVL SRANDOM TERM UID USER`);

/** Builtins whose arguments name variables that they set. */
const SETTERS = setOf('declare getopts let local mapfile read readarray readonly typeset');

/**
 * Variables that a script must be given: it reads them with no default, and never sets them. One that has a
 * default anywhere is taken as optional, since `if [[ -n "${X:-}" ]]` commonly guards a bare `$X`.
 */
export function requiredVariables(script: string): string[] {
  const read = new Set<string>();
  const settled = new Set<string>();
  walk(parse(script), (node) => {
    for (const name of namesSetBy(node)) settled.add(name);
    if (node.type === 'SimpleExpansion') read.add(node.text.slice(1));
    if (node.type !== 'ParameterExpansion' || node.operation?.type === 'Names') return;
    const hasDefault = node.operation?.type === 'Default' && !node.operation.operator.endsWith('?');
    (hasDefault ? settled : read).add(node.parameter);
  });
  const isInput = (name: string) => /^(?!BASH_)[A-Za-z_]\w*$/.test(name) && !AMBIENT.has(name);
  return [...read].filter((name) => isInput(name) && !settled.has(name)).sort();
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
    case 'TestUnary':
      return node.operator === '-v' ? [node.operand.value] : [];
    case 'Command': {
      const words = () => wordsOf(node).map((word) => word.value.replace(/=.*/s, ''));
      if (programOf(node) === 'printf') return words()[0] === '-v' ? words().slice(1, 2) : [];
      return SETTERS.has(programOf(node)) ? words() : [];
    }
    default:
      return [];
  }
}
