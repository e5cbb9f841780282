import { type Command, forEachChild, type HereDoc, parse, type SyntaxNode } from 'unbash';
import { baseName } from '../interpreter.ts';
import { programOf, setOf, SHELLS, WRAPPERS, wordsOf } from '../tree.ts';
import { hasMarker, slotsIn } from './slots.ts';

type Quoting = 'bare' | 'single' | 'double' | 'ansi-c' | 'here-document' | 'quoted-here-document';

export interface Place {
  quoting: Quoting;
  /** Quoting does not protect a value here, so only one of this kind may stand. */
  only?: 'integer' | 'inert';
  /** No value may stand here. Completes "This value stands …". */
  refusal?: string;
  document?: HereDoc;
}

/** These run their arguments as code, or hand them to another shell. */
const EVALUATORS = setOf('. alias compgen complete eval source ssh trap watch');
/** These take variable names, in which bash evaluates a subscript. */
const NAME_TAKERS = setOf('declare export getopts local mapfile read readarray readonly typeset unset wait');
const NUMERIC_TESTS = setOf('-eq -ne -lt -le -gt -ge');

/** Where each marker stands in a script. One that is missing stands in a comment. */
export function placesIn(marked: string): Map<number, Place> {
  const places = new Map<number, Place>();
  const tree = parse(marked);
  const evaluated = evaluatedVariables(tree);

  const visit = (node: SyntaxNode, around: Place): void => {
    const place = enter(node, around, evaluated);
    // Whatever a child does not claim more exactly is in syntax that we do not know.
    for (const slot of slotsIn(
      'text' in node ? node.text : node.type === 'ArithmeticWord' ? node.value : '',
    )) {
      places.set(slot, isText(node) ? place : refused(place, 'where the shell would not read it as text'));
    }
    forEachChild(node, (child) => visit(child, { ...place, ...roleOf(child, node), ...keptFrom(place) }));
  };
  visit(tree, { quoting: 'bare' });
  return places;
}

const refused = (place: Place, refusal: string): Place => ({ ...place, refusal: place.refusal ?? refusal });
const keptFrom = ({ refusal }: Place) => (refusal ? { refusal } : {});

function isText(node: SyntaxNode): boolean {
  if (node.type === 'Word' || node.type === 'HereDocBody' || node.type === 'ArithmeticWord')
    return !node.parts;
  return node.type === 'Literal' || node.type === 'SingleQuoted' || node.type === 'AnsiCQuoted';
}

/** How a node changes the place of everything in it. */
function enter(node: SyntaxNode, place: Place, evaluated: Set<string>): Place {
  switch (node.type) {
    case 'SingleQuoted':
      return { ...place, quoting: 'single' };
    case 'AnsiCQuoted':
      return { ...place, quoting: 'ansi-c' };
    case 'DoubleQuoted':
    case 'LocaleString':
      return { ...place, quoting: 'double' };
    case 'CommandExpansion':
    case 'ProcessSubstitution':
      if (node.text.startsWith('`')) return refused(place, 'in backquotes; write $( ) instead');
      return place.document
        ? { ...place, quoting: 'bare', only: place.only ?? 'inert' }
        : { ...place, quoting: 'bare' };
    case 'ArithmeticExpansion':
    case 'ArithmeticCommand':
    case 'Slice':
      return { ...place, only: 'integer' };
    case 'Assignment':
      return evaluated.has(node.name) ? { ...place, only: 'integer' } : place;
    case 'Default':
      return { ...place, only: place.only ?? 'inert' };
    case 'Remove':
    case 'Replace':
    case 'CaseModification':
    case 'Transform':
    case 'ExtendedGlob':
    case 'Glob':
      return refused(place, 'in a pattern');
    default:
      return place;
  }
}

/** What a parent makes of one child. */
function roleOf(child: SyntaxNode, parent: SyntaxNode): Partial<Place> {
  switch (parent.type) {
    case 'Command':
      return roleInCommand(child, parent);
    case 'Pipeline':
      return parent.commands.some(
        (stage) => stage.pos > child.pos && stage.type === 'Command' && runsShell(stage),
      )
        ? { refusal: 'in text that is piped to a shell' }
        : {};
    case 'HereDoc':
      return {
        quoting: parent.delimiter?.quoted ? 'quoted-here-document' : 'here-document',
        document: parent,
      };
    case 'Function':
    case 'For':
    case 'Select':
    case 'Coproc':
      return child === parent.name ? { refusal: 'as a name' } : {};
    case 'ArithmeticFor':
      return child === parent.body ? {} : { only: 'integer' };
    case 'Assignment':
    case 'ParameterExpansion':
      return child === parent.index ? { only: 'integer' } : {};
    case 'TestBinary':
      return NUMERIC_TESTS.has(parent.operator) ? { only: 'integer' } : {};
    case 'TestUnary':
      return parent.operator === '-v' ? { refusal: 'as a name' } : {};
    case 'ArrayValue':
      return child.type === 'Word' && /^\[[^\]]*\uFDD0/.test(child.text) ? { only: 'integer' } : {};
    case 'Redirect':
      // bash expands the target of `>&` a second time.
      return parent.operator.endsWith('&') ? { only: 'integer' } : {};
    default:
      return {};
  }
}

function roleInCommand(child: SyntaxNode, command: Command): Partial<Place> {
  const words = wordsOf(command);
  const program = programOf(command);
  if (child.type === 'HereDoc' || child.type === 'HereString') {
    return runsShell(command) ? { refusal: 'in text that a shell will run' } : {};
  }
  if (child.type !== 'Word' || !hasMarker(child.text)) return {};
  const before = child === command.name ? [] : words.slice(0, words.indexOf(child)).map(({ value }) => value);
  const isCommand =
    child === command.name || (WRAPPERS.has(program) && before.every((word) => /^[-\d]|=/.test(word)));
  if (isCommand && !(child !== command.name && /^\w+=/.test(child.text))) {
    return hasMarker(baseName(child.value)) ? { refusal: 'as the command to run' } : {};
  }
  const programs = WRAPPERS.has(program) ? [program, ...before.map(baseName)] : [program];
  const previous = before.at(-1) ?? '';
  const takesCode = programs.some(
    (name) => SHELLS.has(name) || /^(su|runuser|flock|python[\d.]*|perl|ruby|node)$/.test(name),
  );
  const isSourcedPath = ['.', 'source'].includes(program) && !child.text.startsWith('<(');
  if (
    (programs.some((name) => EVALUATORS.has(name)) && !isSourcedPath) ||
    (takesCode && /^(-\w*[ce]|--command)$/.test(previous))
  ) {
    return { refusal: 'in text that is run as code' };
  }
  if (programs.includes('let')) return { only: 'integer' };
  const isName =
    programs.some((name) => NAME_TAKERS.has(name)) ||
    (['printf', 'test', '['].includes(program) && previous === '-v');
  return isName || (program === 'printf' && before.length === 0) ? { only: 'inert' } : {};
}

/** The command is a shell, here or elsewhere, that reads its script from stdin. */
function runsShell(command: Command): boolean {
  const program = programOf(command);
  const names = WRAPPERS.has(program) ? wordsOf(command).map(({ value }) => baseName(value)) : [program];
  return names.some((name) => SHELLS.has(name) || ['.', 'source', 'su', 'ssh', 'at'].includes(name));
}

/** Variables declared so that bash evaluates what is assigned: integers, references, quoted arrays. */
function evaluatedVariables(tree: SyntaxNode): Set<string> {
  const names = new Set<string>();
  const visit = (node: SyntaxNode): void => {
    if (node.type === 'Command' && NAME_TAKERS.has(programOf(node))) {
      const options = wordsOf(node)
        .filter(({ value }) => value.startsWith('-'))
        .map(({ value }) => value)
        .join('');
      for (const arg of node.args) {
        const isQuotedArray = /a/i.test(options) && arg.type === 'Assignment' && arg.value.type === 'Word';
        if (/[in]/.test(options) || isQuotedArray) names.add(arg.type === 'Word' ? arg.value : arg.name);
      }
    }
    forEachChild(node, visit);
  };
  visit(tree);
  return names;
}
