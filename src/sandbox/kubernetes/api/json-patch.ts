import { isDeepStrictEqual } from 'node:util';
import { isRecord, type Json } from '../model/merge.ts';
import { Failure } from './status.ts';

interface Operation {
  op?: string;
  path?: string;
  value?: unknown;
}

const rejected = () => new Failure(422, 'the server rejected our request due to an error in our request');

function childOf(parent: unknown, step: string): unknown {
  if (Array.isArray(parent)) return parent[Number(step)];
  return isRecord(parent) && Object.hasOwn(parent, step) ? parent[step] : undefined;
}

function editList(list: unknown[], step: string, { op, value }: Operation): void {
  const index = step === '-' && op === 'add' ? list.length : Number(step);
  if (!(index >= 0 && index < list.length + (op === 'add' ? 1 : 0))) throw rejected();
  list.splice(index, op === 'add' ? 0 : 1, ...(op === 'remove' ? [] : [value]));
}

function perform(document: Json, operation: Operation): void {
  const { op = '', path = '', value } = operation;
  const steps = path
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const last = steps.pop() ?? '';
  const parent = steps.reduce<unknown>(childOf, document);
  const present = childOf(parent, last);
  if (op === 'test' && parent !== undefined && isDeepStrictEqual(present ?? null, value)) return;
  if (!['add', 'replace', 'remove'].includes(op)) throw rejected();
  if (Array.isArray(parent)) return editList(parent, last, operation);
  if (!isRecord(parent) || (op === 'remove' && present === undefined)) throw rejected();
  if (op === 'remove') delete parent[last];
  else parent[last] = value;
}

/** RFC 6902's add, replace, remove and test. As on a real server, a missing field tests equal to null. */
export function jsonPatched(original: Json, operations: unknown): Json {
  if (!Array.isArray(operations) || !operations.every(isRecord))
    throw new Failure(400, 'error decoding patch: not a list of operations');
  const document = structuredClone(original);
  for (const operation of operations) perform(document, operation);
  return document;
}
