import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Source } from '../config/values.ts';
import { Refusal } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { decodeText, readBytes } from '../core/text.ts';
import { regionOf } from '../gce/paths.ts';
import { valueFromBytes, withFinalNewline } from '../metadata/clean.ts';
import { withYamlChecked } from '../metadata/inspect.ts';
import { type Language, languageOf } from '../metadata/language.ts';
import type { MetadataValue } from '../metadata/value.ts';

export { valueFromBytes } from '../metadata/clean.ts';
export { parsePairs } from '../metadata/pairs.ts';

type Variables = Record<string, unknown>;

export interface Machine {
  version?: string;
  role: 'master' | 'node';
  pool?: string;
  cluster: string;
  project?: string;
  zone: string;
}

/** What a template can use. The built-in names win, so that `version` is always the one being rolled out. */
export function templateVariables(
  { version, role, pool, cluster, project, zone }: Machine,
  vars: Variables,
): Variables {
  const region = regionOf(zone);
  const builtIn = Object.entries({ version, role, pool: pool ?? null, cluster, project, zone, region });
  return { ...vars, ...Object.fromEntries(builtIn.filter(([, value]) => value !== undefined)) };
}

/** Reads and renders every source. Throws one `Refusal` for all that cannot be read. */
export async function readSources(
  sources: Record<string, Source>,
  variables: Variables,
  cwd: string,
): Promise<MetadataValue[]> {
  const values: MetadataValue[] = [];
  const failures: Finding[] = [];
  for (const [key, source] of Object.entries(sources)) {
    try {
      values.push(await readSource(key, source, variables, cwd));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      failures.push(...error.findings);
    }
  }
  if (failures.length > 0) throw new Refusal(failures);
  return values;
}

export async function readSource(
  key: string,
  source: Source,
  variables: Variables,
  cwd: string,
): Promise<MetadataValue> {
  if (typeof source === 'string') return withYamlChecked({ key, text: source });
  const { file } = source;
  const value = valueFromBytes(key, readBytes(resolve(cwd, file), file), file);
  return withYamlChecked(file.endsWith('.liquid') ? await render(value, file, variables, cwd) : value);
}

const SYNTAX: Partial<Record<Language, 'shell' | 'yaml'>> = {
  shell: 'shell',
  yaml: 'yaml',
  'cloud-config': 'yaml',
};

async function render(
  value: MetadataValue,
  file: string,
  variables: Variables,
  cwd: string,
): Promise<MetadataValue> {
  const { renderTemplate } = await import('../shell/template/render.ts');
  const read = (path: string) =>
    existsSync(resolve(cwd, path)) ? decodeText(readBytes(resolve(cwd, path), path), path).text : undefined;
  const syntaxOf = (text: string) =>
    /\.(ba)?sh\.liquid$/.test(file) && !text.startsWith('#!')
      ? 'shell'
      : (SYNTAX[languageOf({ ...value, text })] ?? 'other');
  return withFinalNewline({
    ...value,
    text: renderTemplate({ file, text: value.text, read, syntaxOf }, variables),
  });
}
