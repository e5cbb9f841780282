import { readSource } from '../boot/sources.ts';
import { Refusal } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { decodeText, MIB, MOST_INPUT_BYTES, tooLarge } from '../core/text.ts';
import { listed } from '../core/words.ts';
import { valueFromBytes } from '../metadata/clean.ts';
import { withYamlChecked } from '../metadata/inspect.ts';
import type { MetadataSet, MetadataValue } from '../metadata/value.ts';
import type { Inputs } from './arguments.ts';
import type { Described } from './described.ts';
import { readDescription } from './descriptions.ts';
import { readInput, shown, type StdinOption } from './input.ts';
import { valueAsSaved } from './saved.ts';

const PAIRS = 'metadata';
const MOST_DESCRIPTION_BYTES = 64 * MIB;

export interface Reading extends StdinOption {
  cwd: string;
  /** Take each value as kuberoll would send it, not as it is saved. */
  minify: boolean;
  variables: Record<string, unknown>;
}

/** The sets that the arguments name. A file that cannot be read is a finding, and hides no other. */
export async function readSets({ files, pairs, literals }: Inputs, reading: Reading): Promise<MetadataSet[]> {
  const sets: MetadataSet[][] = [];
  const distinct = distinctNames();
  for (const file of files) {
    sets.push(
      await setsInFile(file, reading, distinct).catch((error) => [
        { name: file, values: [], findings: faultsOf(error) },
      ]),
    );
  }
  if (pairs.length + literals.length === 0) return sets.flat();

  const set: MetadataSet = { name: PAIRS, values: [], findings: [] };
  for (const [key, text] of literals) set.values.push(withYamlChecked({ key, text, asIs: !reading.minify }));
  for (const [key, file] of pairs) {
    try {
      set.values.push(await readValue(key, file, reading));
    } catch (error) {
      set.findings.push(...faultsOf(error));
    }
  }
  return [...sets.flat(), set];
}

function faultsOf(error: unknown): Finding[] {
  if (error instanceof Refusal) return error.findings;
  throw error;
}

export async function readValue(key: string, file: string, reading: Reading): Promise<MetadataValue> {
  if (!file.endsWith('.liquid')) return valueOf(key, await readInput(file, reading), shown(file), reading);
  return { ...(await readSource(key, { file }, reading.variables, reading.cwd)), asIs: !reading.minify };
}

function valueOf(key: string, bytes: Buffer, file: string, { minify }: Reading): MetadataValue {
  if (bytes.length > MOST_INPUT_BYTES) throw tooLarge(file);
  return withYamlChecked((minify ? valueFromBytes : valueAsSaved)(key, bytes, file));
}

/** VMs in two zones, or in two files, may have one name. The second is `NAME (2)`. */
function distinctNames(): (name: string) => string {
  const counts = new Map<string, number>();
  return (name) => {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return count === 1 ? name : `${name} (${count})`;
  };
}

async function setsInFile(
  file: string,
  reading: Reading,
  distinct: (name: string) => string,
): Promise<MetadataSet[]> {
  const name = shown(file);
  const single = (value: MetadataValue, findings = checkEmpty(value)) => [
    { name, values: [value], findings },
  ];
  if (file.endsWith('.liquid')) return single(await readValue('startup-script', file, reading));

  const bytes = await readInput(file, reading, MOST_DESCRIPTION_BYTES);
  const description = readDescription(decodeText(bytes, name).text, name);
  if (!description) return single(valueOf('startup-script', bytes, name, reading));

  const { resources, remedy, mayBeValue } = description;
  if (mayBeValue) {
    const notice = noMetadata(
      name,
      'is YAML that describes no metadata, so it was only measured as a startup script',
    );
    return single(valueOf('startup-script', bytes, name, reading), [
      { ...notice, remedy: 'Give a value as KEY=FILE.' },
    ]);
  }
  const sets = resources.map((resource) =>
    describedSet({ ...resource, name: distinct(resource.name || name) }, name, reading),
  );
  if (resources.some(({ items }) => items.length > 0)) return sets;
  return [...sets, { name, values: [], findings: [{ ...noMetadata(name), remedy }] }];
}

export function noMetadata(
  file: string,
  cause = 'holds no metadata values, so nothing in it was checked',
): Finding {
  return { severity: 'notice', code: 'no-metadata', message: `${file} ${cause}.`, file };
}

function describedSet(
  { name, items, unknown = [], isProject }: Described,
  file: string,
  reading: Reading,
): MetadataSet {
  const set: MetadataSet = { name, values: [], findings: [], describedIn: file };
  for (const [key, text] of items) {
    try {
      // A value is named by its resource, since its lines are not the file's.
      set.values.push(valueOf(key, Buffer.from(text), name, reading));
    } catch (error) {
      set.findings.push(
        ...faultsOf(error).map((fault) => ({ ...fault, message: `${key} of ${fault.message}` })),
      );
    }
  }
  if (unknown.length > 0) {
    const message = `${name}: ${listed(unknown)} will be known only after apply, and cannot be checked.`;
    set.findings.push({ severity: 'warning', code: 'value-unknown', message });
  }
  if (isProject && items.some(([key, text]) => key === 'user-data' && text)) {
    const message = `user-data (${name}) is in a project's metadata, where neither cloud-init nor Ignition looks.`;
    set.findings.push({
      severity: 'warning',
      code: 'wrong-key',
      message,
      remedy: 'Set it on each VM or template.',
    });
  }
  return set;
}

/** What a command that failed leaves in a pipe or a file. */
function checkEmpty({ text, file = '' }: MetadataValue): Finding[] {
  if (text.trim()) return [];
  return [{ severity: 'warning', code: 'empty-file', message: `${file} is empty.`, file }, noMetadata(file)];
}
