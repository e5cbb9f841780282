import { YAML11_SCHEMA } from 'js-yaml';
import type { Finding } from '../core/findings.ts';
import { ParseError } from '../core/parse.ts';
import { parseYamlStream } from '../core/yaml.ts';
import { type MetadataValue, nameOf } from './value.ts';

/** Reads it as the VM's Python will: YAML 1.1, one mapping, and the last of two equal keys wins. */
export function checkYaml(value: MetadataValue): Finding[] {
  const { file, text } = value;
  const invalid = (cause: string, line?: number, column?: number): Finding[] => {
    const message = `${nameOf(value, line, column)} is not valid YAML: ${cause}.`;
    return [{ severity: 'error', code: 'yaml-syntax', message, file, line, column }];
  };
  try {
    const { documents } = parseYamlStream(
      { file: nameOf(value), text },
      { schema: YAML11_SCHEMA, lastKeyWins: true },
    );
    const isMapping =
      documents.length <= 1 && documents.every((item) => typeof item === 'object' && !Array.isArray(item));
    return isMapping ? [] : invalid('it must be one mapping of keys to values');
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    return invalid(error.reason, error.at.line, error.at.column);
  }
}
