import { z } from 'zod';
import { isMapping, pick } from '../core/collections.ts';
import { parseDuration } from '../core/duration.ts';
import { isPublication, isVersion } from '../release/version-form.ts';

// The kinds of value in cluster.yaml. Flags and variables pass through the same ones.

const isAbsent = (value: unknown) => value === null || value === undefined;

/** A mapping with known keys. A key left empty is a key left out, and so is the whole block. */
export function block<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.preprocess((value) => {
    if (isAbsent(value)) return {};
    if (typeof value !== 'object' || Array.isArray(value)) return value;
    return Object.fromEntries(
      Object.entries(value).filter(([key, item]) => !isAbsent(item) || !(key in shape)),
    );
  }, z.strictObject(shape));
}

/** For a mapping whose keys the user names. */
export const withoutEmptyKeys = (map: unknown): unknown =>
  isMapping(map) ? pick(map, (key) => !isAbsent(map[key])) : map;

export const text = z.string().min(1, 'must not be empty');

export const scalar = z.union([z.string(), z.number(), z.boolean()], 'must be text').transform(String);

export const count = z.preprocess(
  (value) => (typeof value === 'string' && /^\d+$/.test(value.trim()) ? Number(value) : value),
  z.int('must be a whole number').min(0, 'must not be negative'),
);

export const toggle = z.preprocess(
  (value) => (value === 'true' || value === 'false' ? value === 'true' : value),
  z.boolean('must be true or false'),
);

const DURATION = 'must be a duration with a unit, such as 90s or 15m';

/** Read as milliseconds. */
export const durationOrZero = z.string(DURATION).transform(parseDuration).pipe(z.number(DURATION));

export const duration = durationOrZero.refine((ms) => ms > 0, DURATION);

export const resourceName = z
  .string()
  .regex(
    /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/,
    'must be 1-63 lowercase letters, digits or inner hyphens, a letter first',
  );

export const projectId = z
  .string()
  .regex(/^([a-z\d.-]+:)?[a-z]([-a-z\d]*[a-z\d])?$/, 'must be a project id, such as my-project');

const VERSION = 'must be a full version with its v, such as v1.33.4, or a publication such as release/stable';

export const version = z.string(VERSION).refine((value) => isVersion(value) || isPublication(value), VERSION);

export const zone = z.string().regex(/^[a-z]+-[a-z]+\d+-[a-z\d]+$/, 'must be a zone, such as us-central1-b');

/** A value given in place, or `{ file: PATH }` with the path taken from the cluster file's folder. */
export const source = z.union([z.string(), z.strictObject({ file: text })], 'must be text or { file: PATH }');

export type Source = z.output<typeof source>;
