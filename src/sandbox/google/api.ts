import type { z } from 'zod';
import { isMapping } from '../../core/collections.ts';
import type { Api, Call, Reply } from '../http.ts';
import { ApiError, badRequest, refuse } from './errors.ts';
import { selectFields } from './fields.ts';

/** An API whose handler throws `ApiError`, with the partial replies that all of Google's offer. */
export function googleApi(name: string, handle: Api['handle'], mutates?: Api['mutates']): Api {
  return {
    name,
    refuse,
    mutates,
    async handle(call) {
      try {
        return narrowed(await handle(call), call);
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        return refuse(error.status, error.reason, error.message);
      }
    },
  };
}

function narrowed(reply: Reply, { url, headers }: Call): Reply {
  const mask =
    url.searchParams.get('fields') ?? url.searchParams.get('$fields') ?? headers['x-goog-fieldmask'];
  if (typeof mask !== 'string' || typeof reply.body !== 'object' || Buffer.isBuffer(reply.body)) return reply;
  return { ...reply, body: selectFields(reply.body, mask) };
}

export const ok = (body: unknown): Reply => ({ status: 200, body });

export function readJson(body: Buffer): unknown {
  const text = body.toString();
  // The Compute client sends an empty string where a method takes no body.
  if (text === '' || text === '""') return undefined;
  try {
    return JSON.parse(text);
  } catch {
    throw badRequest('Invalid JSON payload received.', 'parseError');
  }
}

/** For the APIs that ship no descriptors. */
export function readBody<Schema extends z.ZodType>(body: Buffer, schema: Schema): z.output<Schema> {
  const { data, error } = schema.safeParse(readJson(body) ?? {});
  if (!error) return data;
  const problems = error.issues.map(({ path, message }) => `'${path.join('.')}': ${message}`);
  throw badRequest(`Invalid JSON payload received. ${problems.join('; ')}`);
}

/** JSON merge patch: null removes a field, and a list is replaced whole. */
export function mergePatch<T>(base: T, patch: unknown): T {
  if (!isMapping(patch)) return patch as T;
  const merged: Record<string, unknown> = isMapping(base) ? { ...base } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = mergePatch(merged[key], value);
  }
  return merged as T;
}

/** Google's replies leave out an empty list. */
export const unlessEmpty = <T>(items: T[] | undefined) => (items?.length ? items : undefined);
