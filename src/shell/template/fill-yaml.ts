import {
  CORE_SCHEMA,
  eventsToAst,
  type Node,
  parseEvents,
  present,
  SCALAR_STYLE,
  type ScalarNode,
  YAMLException,
} from 'js-yaml';
import { faultOf } from '../../core/yaml.ts';
import { isShellShebang } from '../interpreter.ts';
import { fillShell } from './fill-shell.ts';
import {
  type Fill,
  fillInert,
  fillVerbatim,
  hasMarker,
  marker,
  type Scalar,
  slotsIn,
  Unparsable,
} from './slots.ts';

/** cloud-init gives a shell each item of these lists that is a string. */
const COMMAND_LISTS = new Set(['runcmd', 'bootcmd']);

/** Puts values into the parsed document and writes it again, so that none can add a key or an item. */
export const fillYaml: Fill = (marked, values) => {
  try {
    const documents = eventsToAst(parseEvents(marked, {}), { source: marked, schema: CORE_SCHEMA });
    for (const { contents } of documents) if (contents) fillNode(contents, values, fillText);
    const written = present(documents, { schema: CORE_SCHEMA, lineWidth: -1 });
    // Comments are not written, and this one says what the file is.
    return /^\s*#cloud-config(?!\S)/.test(marked) ? `#cloud-config\n${written}` : written;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    throw new Unparsable(
      'yaml-syntax',
      `is not valid YAML at line ${(error.mark?.line ?? 0) + 1}: ${faultOf(error, marked).reason}`,
    );
  }
};

const fillText: Fill = (marked, values) => {
  if (!marked.startsWith('#!')) return fillVerbatim(marked, values);
  return (isShellShebang(marked) ? fillShell : fillInert)(marked, values);
};

function fillNode(node: Node, values: Scalar[], fill: Fill): void {
  if (node.anchor) node.anchor = fillInert(node.anchor, values);
  if (node.kind === 'scalar') fillScalar(node, values, fill);
  if (node.kind === 'sequence') {
    // In a command given as a list, only what follows `sh -c` is code.
    node.items.forEach((item, index) => {
      const previous = node.items[index - 1];
      fillNode(
        item,
        values,
        previous?.kind === 'scalar' && /^-\w*c$/.test(previous.value) ? fillShell : fillText,
      );
    });
  }
  if (node.kind !== 'mapping') return;
  for (const { key, value } of node.items) {
    fillNode(key, values, fillVerbatim);
    const holdsCommands = key.kind === 'scalar' && COMMAND_LISTS.has(key.value) && value.kind === 'sequence';
    if (holdsCommands) for (const item of value.items) fillNode(item, values, fillShell);
    else fillNode(value, values, fillText);
  }
}

function fillScalar(node: ScalarNode, values: Scalar[], fill: Fill): void {
  if (!hasMarker(node.value)) return;
  const [slot = 0] = slotsIn(node.value);
  const keepsType =
    node.style === SCALAR_STYLE.PLAIN && node.value === marker(slot) && typeof values[slot] !== 'string';
  node.value = fill(node.value, values);
  if (keepsType) node.tag = CORE_SCHEMA.resolveImplicitScalarTag(node.value).tag.tagName;
  // Quoted, so that no YAML version reads `no` or `1.30` as anything but text.
  else if (node.style !== SCALAR_STYLE.LITERAL_BLOCK) node.style = SCALAR_STYLE.DOUBLE_QUOTED;
}
