import { loadAll, YAML11_SCHEMA, YAMLException } from 'js-yaml';
import type { Finding } from '../core/findings.ts';
import { type MetadataValue, nameOf } from './value.ts';

/** Reads it as the VM's Python will: YAML 1.1, one mapping, and the last of two equal keys wins. */
export function checkYaml(value: MetadataValue): Finding[] {
  const { file, text } = value;
  const invalid = (cause: string, line?: number, column?: number): Finding[] => {
    const message = `${nameOf(value, line, column)} is not valid YAML: ${cause}.`;
    return [{ severity: 'error', code: 'yaml-syntax', message, file, line, column }];
  };
  try {
    const documents = loadAll(text, { schema: YAML11_SCHEMA, json: true }).filter((item) => item !== null);
    const isMapping =
      documents.length <= 1 && documents.every((item) => typeof item === 'object' && !Array.isArray(item));
    return isMapping ? [] : invalid('it must be one mapping of keys to values');
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // An alias or tag that the parser quotes may be a password that starts with `*` or `!`.
    const cause = error.reason.replace(/\s*(".*"|!<.*>|: .*)/s, '');
    return invalid(cause, error.mark && error.mark.line + 1, error.mark && error.mark.column + 1);
  }
}
