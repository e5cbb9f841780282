import type { z } from 'zod';
import { unique } from '../core/collections.ts';
import { nearestTo } from '../core/nearest.ts';

type Schema = z.core.$ZodType;

/** What to write instead of an unknown key: a near spelling, the block where it belongs, or the choices. */
export function adviseOnKey(root: Schema, path: PropertyKey[], key: string): string {
  const known = path.reduce<Schema[]>(
    (schemas, step) => schemas.flatMap((one) => childOf(one, step)),
    [root],
  );
  const names = unique(known.flatMap((schema) => fieldsOf(schema).map(([name]) => name)));
  const nearest = nearestTo(key, names);
  if (nearest) return `Did you mean ${nearest}?`;
  const home = homeOf(root, key);
  if (home) return home.length > 0 ? `It belongs under ${home.join('.')}.` : 'It belongs at the top level.';
  return `The keys here are ${names.join(', ')}.`;
}

/** Looks through optionals, defaults, pipes and unions. */
function formsOf(schema: Schema): z.core.$ZodTypes['_zod']['def'][] {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if ('innerType' in def) return formsOf(def.innerType);
  if (def.type === 'pipe') return [def.in, def.out].flatMap(formsOf);
  return def.type === 'union' ? def.options.flatMap(formsOf) : [def];
}

function fieldsOf(schema: Schema): [string, Schema][] {
  return formsOf(schema).flatMap((form): [string, Schema][] => {
    if (form.type === 'object') return Object.entries(form.shape);
    if (form.type !== 'record') return [];
    return [...(form.keyType._zod.values ?? [])].map((name) => [String(name), form.valueType]);
  });
}

function childOf(schema: Schema, step: PropertyKey): Schema[] {
  return formsOf(schema).flatMap((form) => {
    if (form.type === 'array') return [form.element];
    if (form.type === 'record') return [form.valueType];
    return form.type === 'object' ? (form.shape[String(step)] ?? []) : [];
  });
}

function homeOf(schema: Schema, key: string): string[] | undefined {
  const fields = [schema, ...childOf(schema, 0)].flatMap(fieldsOf);
  if (fields.some(([name]) => name === key)) return [];
  const homes = fields.flatMap(([name, field]) => {
    const below = homeOf(field, key);
    return below ? [[name, ...below]] : [];
  });
  return homes.sort((a, b) => a.length - b.length)[0];
}
