import { Refusal } from '../core/errors.ts';
import { place, type Position, positionAt } from '../core/position.ts';
import { decodeText, readBytes } from '../core/text.ts';
import { offsetsOfPaths, parseYaml, YamlFault } from './yaml.ts';

const MOST_BYTES = 2 * 1024 * 1024;

export interface ConfigFile {
  file: string;
  data: unknown;
  /** Where a key or item is written; failing that, the nearest block around it. */
  locate: (path: readonly PropertyKey[]) => Position | undefined;
}

/** Reads a YAML file as people save it. Throws a `Refusal` with line and cause. */
export async function readConfigFile(path: string, file = path): Promise<ConfigFile> {
  const { text } = decodeText(readBytes(path, file, MOST_BYTES), file);
  try {
    const { data, events } = parseYaml(text);
    const offsets = offsetsOfPaths(text, events);
    const locate = (keys: readonly PropertyKey[]): Position | undefined => {
      const offset = offsets.get(JSON.stringify(keys.map(String)));
      if (offset !== undefined) return positionAt(text, offset);
      return keys.length > 0 ? locate(keys.slice(0, -1)) : undefined;
    };
    return { file, data: data ?? {}, locate };
  } catch (error) {
    if (!(error instanceof YamlFault)) throw error;
    const at = { file, ...(error.offset === undefined ? {} : positionAt(text, error.offset)) };
    const message = `${place(at)}: ${error.message}.`;
    throw new Refusal([{ severity: 'error', code: 'config-syntax', message, remedy: error.remedy, ...at }]);
  }
}
