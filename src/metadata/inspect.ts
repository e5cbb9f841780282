import { isVmYaml } from './language.ts';
import type { MetadataValue } from './value.ts';

/** Adds what is wrong with a YAML value to its findings. The parser is loaded only if there is one. */
export async function withYamlChecked(value: MetadataValue): Promise<MetadataValue> {
  if (!isVmYaml(value)) return value;
  const { checkYaml } = await import('./yaml-check.ts');
  return { ...value, findings: [...(value.findings ?? []), ...checkYaml(value)] };
}
