import {
  CORE_SCHEMA,
  defineScalarTag,
  type Event,
  EVENT_ID,
  floatCoreTag,
  getScalarValue,
  intCoreTag,
  mergeTag,
  NOT_RESOLVED,
  type ScalarTagDefinition,
} from 'js-yaml';
import { Refusal } from '../core/errors.ts';
import { ParseError } from '../core/parse.ts';
import { type Position, positionAt } from '../core/position.ts';
import { MIB, readText } from '../core/text.ts';
import { parseYaml } from '../core/yaml.ts';

export interface ConfigFile {
  file: string;
  data: unknown;
  /** Where a key or item is written; failing that, the nearest block around it. */
  locate: (path: readonly PropertyKey[]) => Position | undefined;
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

/** Reads a YAML file as people save it. Throws a `Refusal` with line and cause. */
export async function readConfigFile(path: string, file = path): Promise<ConfigFile> {
  const text = readText(path, file, 2 * MIB);
  try {
    const { data, events } = parseYaml({ file, text }, { schema: SCHEMA });
    const offsets = offsetsOfPaths(text, events);
    const locate = (keys: readonly PropertyKey[]): Position | undefined => {
      const offset = offsets.get(JSON.stringify(keys.map(String)));
      if (offset !== undefined) return positionAt(text, offset);
      return keys.length > 0 ? locate(keys.slice(0, -1)) : undefined;
    };
    return { file, data: data ?? {}, locate };
  } catch (error) {
    throw error instanceof ParseError ? new Refusal([error.toFinding('config-syntax')]) : error;
  }
}

interface Block {
  path: string[];
  isMapping: boolean;
  /** Children so far; in a mapping, keys and values both count. */
  seen: number;
  key: string;
}

/** The offset of every key and list item, by its path as JSON. */
function offsetsOfPaths(text: string, events: Event[]): Map<string, number> {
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
