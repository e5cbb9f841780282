import {
  constructFromEvents,
  CORE_SCHEMA,
  type Event,
  EVENT_ID,
  mergeTag,
  parseEvents,
  type Schema,
  YAMLException,
} from 'js-yaml';
import { excessOf, type Fault, MOST_DEPTH, ParseError, type Source, TOO_DEEP } from './parse.ts';
import { MIB } from './text.ts';

/** A few aliases can stand for billions of values, or for the block that holds them. */
const MOST = { values: 200_000, characters: 64 * MIB };

export interface YamlOptions {
  /** Default: YAML 1.2 with merge keys. */
  schema?: Schema;
  /** Of two equal keys the last wins, as in Python. Default: they are refused. */
  lastKeyWins?: boolean;
  /** With every alias written out. */
  mostValues?: number;
}

const WITH_MERGES = CORE_SCHEMA.withTags(mergeTag);

/** Every document that is not empty, within limits. Throws `ParseError`. */
export function parseYamlStream(
  source: Source,
  { schema = WITH_MERGES, lastKeyWins = false, mostValues = MOST.values }: YamlOptions = {},
): { documents: unknown[]; events: Event[] } {
  try {
    const events = parseEvents(source.text, { maxDepth: MOST_DEPTH });
    const all = constructFromEvents(events, { source: source.text, schema, json: lastKeyWins });
    const documents = all.filter((document) => document !== null);
    const excess = excessOf(documents.length === 1 ? documents[0] : documents, {
      ...MOST,
      values: mostValues,
    });
    if (!excess) return { documents, events };
    const alias = events.findLast((event) => event.type === EVENT_ID.ALIAS);
    const reason = alias ? `with its aliases written out, ${excess}` : excess;
    throw new ParseError('YAML', source, { reason, offset: alias?.anchorStart });
  } catch (error) {
    throw error instanceof YAMLException
      ? new ParseError('YAML', source, faultOf(error, source.text))
      : error;
  }
}

/** The only document, or `undefined` for an empty file. Throws `ParseError`. */
export function parseYaml(source: Source, options?: YamlOptions): { data: unknown; events: Event[] } {
  const { documents, events } = parseYamlStream(source, options);
  if (documents.length <= 1) return { data: documents[0], events };
  const content = source.text.search(/^(?!---)[^#%\s]/m);
  throw new ParseError('YAML', source, {
    reason: 'a second YAML document starts here',
    offset: [...source.text.matchAll(/^---/gm)].find(({ index }) => index > content)?.index,
    remedy: 'Keep one document in the file.',
  });
}

/** The parser's complaint in plain words. An alias or a tag that it quotes may be a password that starts with `*` or `!`. */
export function faultOf({ reason, mark }: YAMLException, text: string): Fault {
  const offset = mark?.position;
  const fault = (cause: string, remedy?: string, at = offset) => ({ reason: cause, remedy, offset: at });
  const line = text.split('\n', (mark?.line ?? 0) + 1).at(-1) ?? '';
  const words = reason.replace(/\s*(".*|!<.*|: .*)/s, '');
  if (/^ *\t/.test(line) || /\btab\b/.test(words)) {
    return fault('a tab is used to indent', 'YAML is indented with spaces only.');
  }
  if (words.includes('duplicated mapping key')) {
    const key = /^["']?([\w./-]+)["']?\s*:/.exec(text.slice(offset))?.[1] ?? 'this key';
    return fault(`duplicate key: ${key} is set twice`, 'Keep one of them.');
  }
  if (line.startsWith('```')) return fault('a Markdown fence was pasted in', 'Delete the ``` lines.');
  const oddSpace = /[:-]\u00A0|^ *\u00A0/m.exec(text);
  if (oddSpace) return fault('a no-break space stands for a space', 'Type it again.', oddSpace.index);
  if (words.includes('maxDepth')) return fault(TOO_DEEP);
  if (words.includes('maxTotalMergeKeys')) return fault('its merge keys (<<) copy too many keys');
  const isMisread = /\b(alias|tag)\b/.test(words);
  return fault(words, isMisread ? 'Quote any text that starts with *, & or !.' : undefined);
}
