import { createRequire } from 'node:module';
import { isMapping, once } from '../core/collections.ts';
import { nearestTo } from '../core/nearest.ts';
import { type Descriptor, type Field, messagesIn } from './descriptors.ts';

type Path = (string | number)[];

export interface FieldFault {
  path: Path;
  /** Follows the field's name. */
  problem: string;
  advice?: string;
  isUnknown?: boolean;
}

/** `kuberoll-lint` comes without Google's client. It creates no VM, so it can do without. */
const messages = once((): Record<string, Descriptor> | undefined => {
  try {
    const load = createRequire(import.meta.url);
    return messagesIn(load('@google-cloud/compute/build/protos/protos.json') as Descriptor);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND') return undefined;
    throw error;
  }
});

/** Holds fields of InstanceProperties to the descriptors in Google's client, and gives them as the API would. */
export function readInstanceFields(given: Record<string, unknown>) {
  const faults: FieldFault[] = [];
  const fault = (path: Path, problem: string, more?: Partial<FieldFault>) =>
    void faults.push({ path, problem, ...more });

  function readMessage(value: unknown, message: Descriptor, path: Path) {
    if (!isMapping(value)) return fault(path, 'must be a block of keys');
    const { fields = {} } = message;
    const entries = Object.entries(value).flatMap(([name, item]): [string, unknown][] => {
      const field = Object.hasOwn(fields, name) ? fields[name] : undefined;
      const at = [...path, name];
      if (!field) fault(at, 'is not a known key', { isUnknown: true, advice: adviceOn(name, message) });
      if (!field || item === null) return [];
      return [[name, readField(item, field, valuesOf(message, name), at)]];
    });
    return Object.fromEntries(entries);
  }

  function readField(value: unknown, { type, rule, keyType }: Field, values: string[], path: Path): unknown {
    const readOne = (item: unknown, step: string | number) =>
      readField(item, { type }, values, [...path, step]);
    if (rule) return Array.isArray(value) ? value.map(readOne) : fault(path, 'must be a list');
    if (keyType) {
      if (!isMapping(value)) return fault(path, 'must be a block of keys');
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, readOne(item, key)]));
    }
    const message = messages()?.[type];
    if (message?.fields) return readMessage(value, message, path);
    const problem = problemWith(value, type, values);
    if (problem) return fault(path, problem);
    // JSON gives 64-bit numbers as text.
    return type.endsWith('64') ? String(value) : value;
  }

  const root = messages()?.InstanceProperties;
  return { fields: root ? (readMessage(given, root, []) ?? {}) : given, faults };
}

function problemWith(value: unknown, type: string, values: string[]): string | undefined {
  if (type === 'bool') return typeof value === 'boolean' ? undefined : 'must be true or false';
  if (type === 'float' || type === 'double')
    return typeof value === 'number' ? undefined : 'must be a number';
  if (type.includes('int')) {
    const isText = type.endsWith('64') && typeof value === 'string' && /^-?\d+$/.test(value);
    return isText || Number.isSafeInteger(value) ? undefined : 'must be a whole number';
  }
  if (typeof value !== 'string') return 'must be text';
  return values.length === 0 || values.includes(value) ? undefined : `must be one of: ${values.join(', ')}`;
}

/** An enum is typed as text, with its values in a nested type of the field's name. */
function valuesOf({ nested = {} }: Descriptor, field: string): string[] {
  const { values = {} } = nested[field.replace(/^./, (letter) => letter.toUpperCase())] ?? {};
  return Object.keys(values).filter((value) => !/^UNDEFINED_|UNSPECIFIED/.test(value));
}

function adviceOn(name: string, message: Descriptor): string {
  const { fields = {} } = message;
  const [home] =
    Object.entries(fields).find(([, { type }]) => messages()?.[type]?.fields?.[name]?.type) ?? [];
  if (home) return `It belongs under ${home}.`;
  const nearest = nearestTo(name, Object.keys(fields));
  return nearest ? `Did you mean ${nearest}?` : `The keys here are ${Object.keys(fields).join(', ')}.`;
}
