import type { Field, Fields } from '../config/kubeadm-fields.ts';
import { isMapping } from '../core/collections.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { nearestTo } from '../core/nearest.ts';

export const suggestion = (nearest?: string) =>
  nearest
    ? `Did you mean ${nearest}?`
    : 'Check its spelling and its place, unless it is newer than this kuberoll.';

/** `reader` logs an unknown field, and starts without it. */
export function badFields(reader: string, at: string, block: unknown, fields: Fields): Finding[] {
  return Object.entries(isMapping(block) ? block : {}).flatMap(([key, value]) => {
    const path = `${at}.${key}`;
    if (Object.hasOwn(fields, key)) return badValue(reader, path, value, fields[key] ?? 'any');
    const message = `${path} is not a known setting, so ${reader} would ignore it.`;
    return warning('kubeadm-setting', message, suggestion(nearestTo(key, Object.keys(fields))));
  });
}

const GO_DURATION = /^[-+]?(0|((\d+(\.\d*)?|\.\d+)([nuµμm]?s|m|h))+)$/;

const SCALARS = {
  text: { fits: (value: unknown) => typeof value === 'string', is: 'text', remedy: 'Put it in quotes.' },
  bool: {
    fits: (value: unknown) => typeof value === 'boolean',
    is: 'true or false',
    remedy: 'Write one of those two words, with no quotes.',
  },
  int: { fits: Number.isInteger, is: 'a whole number', remedy: 'Write it with no quotes or unit.' },
  duration: {
    fits: (value: unknown) => typeof value === 'string' && GO_DURATION.test(value),
    is: 'a duration',
    remedy: 'Write it as 90s, 15m or 48h. There is no unit for days.',
  },
  number: { fits: Number.isFinite, is: 'a number', remedy: 'Write it with no quotes or unit.' },
};

/** kubeadm decodes all three kinds of configuration, and converts no value to another type. */
function badValue(reader: string, at: string, value: unknown, field: Field): Finding[] {
  if (value === null || field === 'any') return [];
  const mustBe = (what: string, remedy: string) => [
    error('kubeadm-setting', `${at} must be ${what}, or kubeadm fails to read it.`, remedy),
  ];
  const listOf = (item: Field, example: string) =>
    Array.isArray(value)
      ? value.flatMap((one, index) => badValue(reader, `${at}[${index}]`, one, item))
      : mustBe('a list', `Write it as [${example}].`);

  if (field === 'list') return listOf('text', '…');
  if (typeof field === 'object' && field.isList)
    return listOf(
      { ...field, isList: false },
      `{ ${Object.keys(field.fields)
        .map((key) => `${key}: …`)
        .join(', ')} }`,
    );
  if (typeof field === 'string' && field !== 'map' && field !== 'gates') {
    const { fits, is, remedy } = SCALARS[field];
    return fits(value) ? [] : mustBe(is, typeof value === 'object' ? 'Give it a single value.' : remedy);
  }
  if (!isMapping(value)) return mustBe('a mapping', 'Write it as { KEY: VALUE }.');
  if (typeof field === 'object') return badFields(reader, at, value, field.fields);
  return Object.entries(value).flatMap(([key, one]) =>
    badValue(reader, `${at}.${key}`, one, field === 'map' ? 'text' : 'bool'),
  );
}
