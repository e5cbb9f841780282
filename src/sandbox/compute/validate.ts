import { isMapping } from '../../core/collections.ts';
import { badRequest, invalid, required } from '../google/errors.ts';
import { descriptorOf, type Field, type Route } from './descriptors.ts';

const STANDARD_PARAMETERS = /^\$?(alt|fields|prettyPrint|quotaUser|userIp)$/;

// Values that the descriptors leave out of their enums, and list only in their comments.
const ACTIONS = ['NONE', 'REFRESH', 'RESTART', 'REPLACE'];
const UNLISTED: [field: RegExp, values: string[]][] = [
  [/\.(minimalAction|mostDisruptiveAllowedAction)$/, ACTIONS],
  [/UpdatePolicy\.type$/, ['PROACTIVE']],
  [/UpdatePolicy\.instanceRedistributionType$/, ['NONE', 'PROACTIVE']],
  [/LifecyclePolicy\.(defaultActionOnFailure|onFailedHealthCheck)$/, ['DO_NOTHING', 'REPAIR']],
];

export function validateQuery(route: Route, query: URLSearchParams): void {
  for (const [name, value] of query) {
    if (STANDARD_PARAMETERS.test(name)) continue;
    const type = route.query[name]?.type;
    if (!type) throw badRequest(`Unknown name "${name}": Cannot bind query parameter.`);
    const fits =
      type === 'bool' ? /^(true|false)$/i.test(value) : !type.includes('int') || /^-?\d+$/.test(value);
    if (!fits) throw invalid(name, value, `Must be of type ${type}.`);
  }
  for (const [name, { options }] of Object.entries(route.query)) {
    if (options?.['(google.api.field_behavior)'] === 'REQUIRED' && !query.has(name)) throw required(name);
  }
}

/** The body as the API would keep it: 64-bit numbers as text, no empty list or map. A patch keeps those, and nulls. */
export function validateBody(route: Route, body: unknown): object {
  if (!route.bodyType) {
    if (body === undefined || (isMapping(body) && Object.keys(body).length === 0)) return {};
    throw badRequest('This method takes no request body.');
  }
  if (body === undefined) throw required('resource');
  return readMessage(body, route.bodyType, 'resource', route.method === 'Patch');
}

function readMessage(value: unknown, message: string, at: string, patch: boolean): object {
  const { fields = {} } = descriptorOf(message) ?? {};
  if (!isMapping(value)) throw badRequest(`Invalid value at '${at}': an object was expected.`);
  const read: Record<string, unknown> = {};
  for (const [name, item] of Object.entries(value)) {
    const field = Object.hasOwn(fields, name) ? fields[name] : undefined;
    if (!field) throw badRequest(`Invalid JSON payload received. Unknown name "${name}" at '${at}'.`);
    // Terraform's provider sends this for a method that was left out, and Compute Engine takes it.
    if (name === 'replacementMethod' && item === '') continue;
    const readOne = (one: unknown, where: string) =>
      patch && one === null ? null : readValue(one, { name, field, message }, where, patch);
    const result = item === null ? null : readField(item, field, `${at}.${name}`, readOne);
    const isEmpty =
      result === null || ((field.rule ?? field.keyType) && Object.keys(result ?? {}).length === 0);
    if (patch || !isEmpty) read[name] = result;
  }
  return read;
}

function readField(item: unknown, field: Field, at: string, readOne: (one: unknown, at: string) => unknown) {
  if (field.keyType) {
    if (!isMapping(item)) throw badRequest(`Invalid value at '${at}': a map was expected.`);
    return Object.fromEntries(Object.entries(item).map(([key, one]) => [key, readOne(one, `${at}[${key}]`)]));
  }
  if (!field.rule) return readOne(item, at);
  if (!Array.isArray(item)) throw badRequest(`Invalid value at '${at}': a list was expected.`);
  return item.map((one, index) => readOne(one, `${at}[${index}]`));
}

interface Place {
  name: string;
  field: Field;
  message: string;
}

function readValue(value: unknown, place: Place, at: string, patch: boolean): unknown {
  const { type } = place.field;
  if (descriptorOf(type)?.fields) return readMessage(value, type, at, patch);
  const isNumeric = typeof value === 'number' || typeof value === 'string';
  if (type.includes('int') && isNumeric && /^-?\d+$/.test(String(value))) {
    return type.endsWith('64') ? String(value) : Number(value);
  }
  if (['float', 'double'].includes(type) && typeof value === 'number') return value;
  if (type === 'bool' && typeof value === 'boolean') return value;
  if (typeof value !== 'string' || /int|float|double|bool/.test(type)) {
    throw badRequest(`Invalid value at '${at}': ${type} was expected.`);
  }
  const allowed = valuesOf(place);
  if (allowed.length === 0 || allowed.includes(value)) return value;
  throw invalid(at, value, `Must be one of ${allowed.join(', ')}.`);
}

/** An enum field is typed as text, with its values in a nested type of the same name. */
function valuesOf({ name, message }: Place): string[] {
  const type = name.replace(/^./, (letter) => letter.toUpperCase());
  const { nested = {} } = descriptorOf(message) ?? {};
  const { values = {} } = nested[type] ?? nested[`${type}Enum`] ?? {};
  const [, unlisted = []] = UNLISTED.find(([field]) => field.test(`${message}.${name}`)) ?? [];
  return [...Object.keys(values).filter((value) => !value.startsWith('UNDEFINED_')), ...unlisted];
}
