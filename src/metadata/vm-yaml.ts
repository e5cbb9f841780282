import { defineScalarTag, type Event, EVENT_ID, SCALAR_STYLE, YAML11_SCHEMA } from 'js-yaml';
import { isMapping } from '../core/collections.ts';
import { ParseError } from '../core/parse.ts';
import { type Position, positionAt } from '../core/position.ts';
import { MIB } from '../core/text.ts';
import { parseYamlStream } from '../core/yaml.ts';

export interface VmYaml {
  /** Nothing if it is empty, has a fault, or was too much work to read. */
  data?: unknown;
  /** The line of a tab that YAML allows and PyYAML does not. */
  tabLine?: number;
  fault?: { reason: string } & Partial<Position>;
}

/** Python's base64 skips characters that it does not know. No check looks at the bytes. */
const ANY_BINARY = defineScalarTag('tag:yaml.org,2002:binary', {
  identify: () => false,
  resolve: () => new Uint8Array(),
});
const SCHEMA = YAML11_SCHEMA.withTags(ANY_BINARY);

const SHAPES = { mapping: 'one mapping of keys to values', list: 'one list' };

/** In characters parsed, over all attempts. */
const MOST_WORK = 8 * MIB;

/** Reads YAML as the VM's Python will: version 1.1, one document, and the last of two equal keys wins. */
export function readVmYaml(source: string, shape: keyof typeof SHAPES): VmYaml {
  let first: ParseError | undefined;
  for (let text = source, work = 0; work <= MOST_WORK; work += text.length) {
    try {
      const options = { schema: SCHEMA, lastKeyWins: true };
      const { documents, events } = parseYamlStream({ file: '', text }, options);
      const [data, second] = documents;
      const fits = data === undefined || (shape === 'list' ? Array.isArray(data) : isMapping(data));
      if (!fits || second !== undefined) return { fault: { reason: `it must be ${SHAPES[shape]}` } };
      return { data, tabLine: findTab(text, events) };
    } catch (error) {
      if (!(error instanceof ParseError)) throw error;
      first ??= error;
      const respaced = respace(text, error);
      if (respaced === undefined) {
        // A bracket or a quote that is never closed shows best where it first ran over.
        const { reason, at } = error.reason.includes('end of') ? first : error;
        return { fault: { reason, line: at.line, column: at.column } };
      }
      text = respaced;
    }
  }
  return {};
}

/**
 * PyYAML takes two things that the specification forbids: any indentation inside brackets and quotes, such as a
 * closing `]` in the first column, and a comment that touches them. This adds the blanks that js-yaml misses.
 */
function respace(text: string, { reason, at: { line = 0, column = 1 } }: ParseError): string | undefined {
  const lines = text.split('\n');
  const faulty = lines[line - 1] ?? '';
  const [before, after] = [faulty.slice(0, column - 1), faulty.slice(column - 1)];
  if (reason === 'deficient indentation' && before.length < 200 && after) {
    return lines.with(line - 1, ' '.repeat(200) + faulty).join('\n');
  }
  return /["'\]}]$/.test(before) && after.startsWith('#')
    ? lines.with(line - 1, `${before} ${after}`).join('\n')
    : undefined;
}

/** PyYAML takes a tab only in quotes, in a block scalar or in a comment. */
function findTab(text: string, events: Event[]): number | undefined {
  if (!text.includes('\t')) return undefined;
  let [outside, offset] = ['', 0];
  for (const event of events) {
    if (event.type !== EVENT_ID.SCALAR || event.style === SCALAR_STYLE.PLAIN || event.valueStart < offset)
      continue;
    outside +=
      text.slice(offset, event.valueStart) +
      text.slice(event.valueStart, event.valueEnd).replace(/[\t#]/g, '_');
    offset = event.valueEnd;
  }
  const code = (outside + text.slice(offset)).replace(/(?<!\S)#.*/g, '');
  return code.includes('\t') ? positionAt(code, code.indexOf('\t')).line : undefined;
}
