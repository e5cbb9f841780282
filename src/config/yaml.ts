import {
  constructFromEvents,
  CORE_SCHEMA,
  defineScalarTag,
  type Event,
  EVENT_ID,
  floatCoreTag,
  getScalarValue,
  intCoreTag,
  mergeTag,
  NOT_RESOLVED,
  parseEvents,
  type ScalarTagDefinition,
  YAMLException,
} from 'js-yaml';
import { grouped } from '../core/words.ts';

const MOST_DEPTH = 64;
/** Counted with every alias written out. */
const MOST_VALUES = 200_000;

export class YamlFault extends Error {
  constructor(
    message: string,
    readonly offset?: number,
    readonly remedy?: string,
  ) {
    super(message);
  }
}

/** `1.30`, `0644` and a 20-digit id would not come back as written, so they stay text. */
function lossless(tag: ScalarTagDefinition<number>) {
  return defineScalarTag(tag.tagName, {
    ...tag,
    resolve: (source, isExplicit, name) => {
      const value = tag.resolve(source, isExplicit, name);
      return isExplicit || String(value) === source ? value : NOT_RESOLVED;
    },
  });
}

const SCHEMA = CORE_SCHEMA.withTags(mergeTag, lossless(intCoreTag), lossless(floatCoreTag));

/** One document, within limits. Throws `YamlFault`. */
export function parseYaml(text: string): { data: unknown; events: Event[] } {
  try {
    const events = parseEvents(text, { maxDepth: MOST_DEPTH });
    const documents = constructFromEvents(events, { source: text, schema: SCHEMA }).filter(
      (item) => item !== null,
    );
    if (documents.length > 1) {
      const second = [...text.matchAll(/^---/gm)].find(({ index }) => /^[^#%\s]/m.test(text.slice(0, index)));
      throw new YamlFault(
        'a second YAML document starts here',
        second?.index,
        'Keep one document in the file.',
      );
    }
    checkExpansion(documents[0], events);
    return { data: documents[0], events };
  } catch (error) {
    throw error instanceof YAMLException ? explain(error, text) : error;
  }
}

function explain({ reason, mark }: YAMLException, text: string): YamlFault {
  const offset = mark?.position;
  const lines = text.split('\n', (mark?.line ?? 0) + 1);
  const line = lines.at(-1) ?? '';
  if (/^ *\t/.test(line) || /\btab\b/.test(reason)) {
    return new YamlFault('a tab is used to indent', offset, 'YAML is indented with spaces only.');
  }
  if (reason.includes('duplicate')) {
    const key = /^["']?([\w./-]+)/.exec(text.slice(offset))?.[1] ?? 'this key';
    return new YamlFault(`duplicate key: ${key} is set twice`, offset, 'Keep one of them.');
  }
  if (line.startsWith('```'))
    return new YamlFault('a Markdown fence was pasted in', offset, 'Delete the ``` lines.');
  const oddSpace = /[:-]\u00A0|^ *\u00A0/m.exec(text);
  if (oddSpace) return new YamlFault('a no-break space stands for a space', oddSpace.index, 'Type it again.');
  if (/maxDepth/.test(reason)) return new YamlFault(`nested more than ${MOST_DEPTH} levels deep`, offset);
  return new YamlFault(`not valid YAML: ${reason}`, offset);
}

/** A few aliases can stand for billions of values, or for the block that holds them. */
function checkExpansion(data: unknown, events: Event[]): void {
  let left = MOST_VALUES;
  const fits = (value: unknown, depth: number): boolean => {
    if (--left < 0 || depth > MOST_DEPTH) return false;
    return (
      typeof value !== 'object' ||
      value === null ||
      Object.values(value).every((item) => fits(item, depth + 1))
    );
  };
  if (fits(data, 0)) return;
  const alias = events.findLast((event) => event.type === EVENT_ID.ALIAS);
  const excess =
    left < 0
      ? `holds more than ${grouped(MOST_VALUES)} values`
      : `is nested more than ${MOST_DEPTH} levels deep`;
  throw new YamlFault(
    `${alias ? 'with its aliases written out, ' : ''}the file ${excess}`,
    alias?.anchorStart,
  );
}

interface Block {
  path: string[];
  isMapping: boolean;
  /** Children so far; in a mapping, keys and values both count. */
  seen: number;
  key: string;
}

/** The offset of every key and list item, by its path as JSON. */
export function offsetsOfPaths(text: string, events: Event[]): Map<string, number> {
  const offsets = new Map<string, number>();
  const open: Block[] = [];
  for (const event of events) {
    if (event.type === EVENT_ID.POP) open.pop();
    if (event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) continue;
    const block = open.at(-1);
    const namesEntry = block && (!block.isMapping || block.seen % 2 === 0);
    if (block && namesEntry) {
      block.key =
        block.isMapping && event.type === EVENT_ID.SCALAR ? getScalarValue(text, event) : `${block.seen}`;
      const offset =
        'start' in event ? event.start : 'valueStart' in event ? event.valueStart : event.anchorStart;
      if (offset >= 0) offsets.set(JSON.stringify([...block.path, block.key]), offset);
    }
    if (block) block.seen++;
    if ('start' in event) {
      const path = block ? [...block.path, block.key] : [];
      open.push({ path, isMapping: event.type === EVENT_ID.MAPPING, seen: 0, key: '' });
    }
  }
  return offsets;
}
