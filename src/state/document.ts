import type { z } from 'zod';
import { failure } from '../core/errors.ts';
import { packageVersion } from '../core/package.ts';
import { ParseError, parseJson } from '../core/parse.ts';
import { decodeLeniently, MIB } from '../core/text.ts';
import { ABSENT, type Store, type StoreReader } from './store.ts';

/** A JSON file of the state, in a numbered format. */
export interface DocumentKind<T> {
  name: string;
  format: number;
  schema: z.ZodType<T>;
  /** What to do about one that cannot be read. */
  remedy: string;
}

export interface Document<T> {
  /** Absent if the file is. */
  content?: T;
  generation: string;
}

const MOST_MIB = 64;

export async function readDocument<T>(store: StoreReader, kind: DocumentKind<T>): Promise<Document<T>> {
  const stored = await store.read(kind.name);
  if (!stored) return { generation: ABSENT };
  const where = `${store.location}/${kind.name}`;
  const unreadable = (problem: string) => failure('bad-state', `Cannot read ${problem}`, kind.remedy);
  if (stored.data.length > MOST_MIB * MIB) throw unreadable(`${where}: it is larger than ${MOST_MIB} MiB.`);
  let json: { format?: unknown; writtenBy?: unknown } | null;
  try {
    json = parseJson({ file: where, text: decodeLeniently(stored.data) }) as typeof json;
  } catch (error) {
    throw error instanceof ParseError ? unreadable(error.message) : error;
  }
  if (typeof json?.format === 'number' && json.format > kind.format) {
    throw failure(
      'newer-state',
      `${where} has format ${json.format}; this kuberoll reads up to ${kind.format}.`,
      `Use kuberoll ${String(json.writtenBy)} or later. The file was left as it is.`,
    );
  }
  const parsed = kind.schema.safeParse(withoutNulls(json));
  if (parsed.success) return { content: parsed.data, generation: stored.generation };
  throw unreadable(`${where}: ${parsed.error.issues[0]?.path.join('.') || 'it'} is not as expected.`);
}

/** Returns the new generation. */
export function writeDocument<T>(store: Store, kind: DocumentKind<T>, content: T, ifGeneration?: string) {
  const json = { format: kind.format, writtenBy: packageVersion(), ...content };
  return store.write(kind.name, `${JSON.stringify(json, undefined, 2)}\n`, ifGeneration);
}

/** A block that is null is a block that is absent. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (typeof value !== 'object' || value === null) return value;
  const present = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(present.map(([key, item]) => [key, withoutNulls(item)]));
}
