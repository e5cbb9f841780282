import type { Finding } from '../core/findings.ts';
import { isVmYaml } from './language.ts';
import { type MetadataValue, nameOf } from './value.ts';
import { readVmYaml } from './vm-yaml.ts';

/** Adds what is wrong with a YAML value to its findings. */
export function withYamlChecked(value: MetadataValue): MetadataValue {
  const fault = isVmYaml(value) ? readVmYaml(value.text, 'mapping').fault : undefined;
  if (!fault) return value;
  const { reason, line, column } = fault;
  const message = `${nameOf(value, line, column)} is not valid YAML: ${reason}.`;
  const finding: Finding = {
    severity: 'error',
    code: 'yaml-syntax',
    message,
    file: value.file,
    line,
    column,
  };
  return { ...value, findings: [...(value.findings ?? []), finding] };
}
