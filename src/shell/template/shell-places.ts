import { forEachChild, parse, type SyntaxNode } from 'unbash';
import { setOf } from '../tree.ts';
import type { Place } from './place.ts';
import { evaluatedVariables, roleInCommand, roleOfInput } from './shell-commands.ts';
import { slotsIn } from './slots.ts';

const NUMERIC_TESTS = setOf('-eq -ne -lt -le -gt -ge');

/** Where each marker stands in a script. One that is missing stands in a comment. */
export function placesIn(marked: string): Map<number, Place> {
  const places = new Map<number, Place>();
  const tree = parse(marked);
  const evaluated = evaluatedVariables(tree);

  const visit = (node: SyntaxNode, around: Place): void => {
    const place = enter(node, around, evaluated);
    // A child that holds the marker will overrule this. If none does, it is in syntax that we do not know.
    const own = isText(node) ? place : refused(place, 'where the shell would not read it as text');
    for (const slot of slotsIn(textOf(node))) places.set(slot, own);
    forEachChild(node, (child) => visit(child, { ...place, ...roleOf(child, node), ...keptFrom(place) }));
  };
  visit(tree, { quoting: 'bare' });
  return places;
}

const refused = (place: Place, refusal: string): Place => ({ ...place, refusal: place.refusal ?? refusal });
const keptFrom = ({ refusal }: Place) => (refusal ? { refusal } : {});

function textOf(node: SyntaxNode): string {
  if (node.type === 'ArithmeticWord') return node.value;
  if (node.type === 'ArithmeticCommand') return node.body;
  return 'text' in node ? node.text : '';
}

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
    case 'Pipeline': {
      const readers = parent.commands.filter((stage) => stage.pos > child.pos);
      return Object.assign({}, ...readers.map(roleOfInput)) as Partial<Place>;
    }
    case 'HereDoc': {
      const quoting = parent.delimiter?.quoted ? 'quoted-here-document' : 'here-document';
      // A script that is being written out will be run one day.
      return { quoting, document: parent, ...(/^\s*#!/.test(parent.body.text) && { only: 'inert' }) };
    }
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
