import { readSource } from '../boot/sources.ts';
import { Refusal } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { decodeText, MOST_INPUT_BYTES, tooLarge } from '../core/text.ts';
import { listed } from '../core/words.ts';
import { valueFromBytes } from '../metadata/clean.ts';
import { withYamlChecked } from '../metadata/inspect.ts';
import type { MetadataSet, MetadataValue } from '../metadata/value.ts';
import type { Described } from './described.ts';
import { readDescriptions } from './descriptions.ts';
import type { Inputs } from './arguments.ts';
import { readInput, shown, type StdinOption } from './input.ts';
import { valueAsSaved } from './saved.ts';

const PAIRS = 'metadata';
const MOST_DESCRIPTION_BYTES = 64 * 1024 * 1024;

export interface Reading extends StdinOption {
  cwd: string;
  /** Take each value as kuberoll would send it, not as it is saved. */
  minify: boolean;
  variables: Record<string, unknown>;
}

/** The sets that the arguments name. A file that cannot be read is a finding, and hides no other. */
export async function readSets({ files, pairs, literals }: Inputs, reading: Reading): Promise<MetadataSet[]> {
  const sets: MetadataSet[] = [];
  for (const file of files) {
    sets.push(
      ...(await setsInFile(file, reading).catch((error) => [
        { name: file, values: [], findings: faultsOf(error) },
      ])),
    );
  }
  if (pairs.length + literals.length === 0) return sets;

  const set: MetadataSet = { name: PAIRS, values: [], findings: [] };
  for (const [key, text] of literals)
    set.values.push(await withYamlChecked({ key, text, asIs: !reading.minify }));
  for (const [key, file] of pairs) {
    try {
      set.values.push(await readValue(key, file, reading));
    } catch (error) {
      set.findings.push(...faultsOf(error));
    }
  }
  return [...sets, set];
}

function faultsOf(error: unknown): Finding[] {
  if (error instanceof Refusal) return error.findings;
  throw error;
}

export async function readValue(key: string, file: string, reading: Reading): Promise<MetadataValue> {
  if (!file.endsWith('.liquid')) return valueOf(key, await readInput(file, reading), shown(file), reading);
  return { ...(await readSource(key, { file }, reading.variables, reading.cwd)), asIs: !reading.minify };
}

async function valueOf(
  key: string,
  bytes: Buffer,
  file: string,
  { minify }: Reading,
): Promise<MetadataValue> {
  if (bytes.length > MOST_INPUT_BYTES) throw tooLarge(file);
  return withYamlChecked((minify ? valueFromBytes : valueAsSaved)(key, bytes, file));
}

async function setsInFile(file: string, reading: Reading): Promise<MetadataSet[]> {
  const name = shown(file);
  const single = (value: MetadataValue) => [{ name, values: [value], findings: checkEmpty(value) }];
  if (file.endsWith('.liquid')) return single(await readValue('startup-script', file, reading));

  const bytes = await readInput(file, reading, MOST_DESCRIPTION_BYTES);
  const resources = await readDescriptions(decodeText(bytes, name).text, name);
  if (resources?.length === 0) {
    const message = `${name} describes nothing that has metadata.`;
    return [
      { name, values: [], findings: [{ severity: 'notice', code: 'no-metadata', message, file: name }] },
    ];
  }
  if (resources) return Promise.all(resources.map((resource) => describedSet(resource, name, reading)));

  return single(await valueOf('startup-script', bytes, name, reading));
}

async function describedSet(
  { name, items, unknown = [] }: Described,
  file: string,
  reading: Reading,
): Promise<MetadataSet> {
  const set = name || file;
  // A value is named by its resource, since its lines are not the file's.
  const values = await Promise.all(items.map(([key, text]) => valueOf(key, Buffer.from(text), set, reading)));
  const message = `${set}: ${listed(unknown)} will be known only after apply, and cannot be checked.`;
  const findings: Finding[] =
    unknown.length > 0 ? [{ severity: 'warning', code: 'value-unknown', message }] : [];
  return { name: set, values, findings, describedIn: file };
}

/** What a command that failed leaves in a pipe or a file. */
function checkEmpty({ text, file }: MetadataValue): Finding[] {
  return text.trim() ? [] : [{ severity: 'warning', code: 'empty-file', message: `${file} is empty.`, file }];
}
