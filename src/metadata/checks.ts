import type { Finding } from '../core/findings.ts';
import { counted, grouped, listed } from '../core/words.ts';
import type { Forms } from './forms.ts';
import { KEY_SYNTAX, NEARLY_FULL, TOTAL_LIMIT } from './limits.ts';
import { remedyForSize } from './remedy.ts';
import { byteLength, type Entry, type MetadataValue, nameOf } from './value.ts';

const percent = (bytes: number, limit: number) => `${Math.floor((100 * bytes) / limit)}%`;
const within = (set: string, file?: string) => (set === file ? '' : `${set}: `);

export function checkKeys(set: string, values: MetadataValue[]): Finding[] {
  const findings: Finding[] = [];
  const seen = new Set<string>();
  for (const { key, file, carried } of values) {
    const severity = carried ? 'warning' : 'error';
    const name = within(set, file) + nameOf({ key: JSON.stringify(key.slice(0, 140)), file });
    if (!KEY_SYNTAX.test(key)) {
      const remedy = 'A key is 1 to 127 ASCII letters, digits, hyphens or underscores.';
      findings.push({ severity, code: 'bad-key', message: `${name} is not a valid key.`, remedy, file });
    }
    if (seen.has(key)) {
      const remedy = 'Compute Engine takes each key once. Drop or rename one.';
      findings.push({ severity, code: 'duplicate-key', message: `${name} is given twice.`, remedy, file });
    }
    seen.add(key);
  }
  return findings;
}

export function checkSize(entry: Entry, source: MetadataValue, forms: Forms): Finding[] {
  const { set, file, bytes, limit, form } = entry;
  if (bytes <= limit * NEARLY_FULL) return [];
  const size = `${within(set, file)}${nameOf(entry)} is ${grouped(bytes)} bytes${form === 'as-is' ? '' : ` ${form}`}`;
  if (bytes <= limit) {
    const message = `${size}, ${percent(bytes, limit)} of the limit of ${grouped(limit)}.`;
    return [{ severity: 'warning', code: 'value-nearly-full', message, file }];
  }
  const message = `${size}, ${grouped(bytes - limit)} over the limit of ${grouped(limit)}.`;
  return [
    {
      severity: 'error',
      code: 'value-too-large',
      message,
      remedy: remedyForSize(entry, source, forms),
      file,
    },
  ];
}

export function totalBytes(entries: Pick<Entry, 'key' | 'bytes'>[]): number {
  return entries.reduce((sum, { key, bytes }) => sum + byteLength(key) + bytes, 0);
}

export function checkTotal(set: string, entries: Entry[]): Finding[] {
  const total = totalBytes(entries);
  if (total <= TOTAL_LIMIT * NEARLY_FULL) return [];
  const largest = entries.toSorted((a, b) => b.bytes - a.bytes).slice(0, 3);
  const size = `${set}: keys and values come to ${counted(total, 'byte')} in all`;
  const limit = `the total limit of ${grouped(TOTAL_LIMIT)}`;
  const remedy = `Largest: ${listed(largest.map((entry) => `${nameOf(entry)} at ${grouped(entry.bytes)}`))}.`;
  const file = largest[0]?.file;
  if (total <= TOTAL_LIMIT) {
    const message = `${size}, ${percent(total, TOTAL_LIMIT)} of ${limit}.`;
    return [{ severity: 'warning', code: 'total-nearly-full', message, remedy, file }];
  }
  const message = `${size}, ${grouped(total - TOTAL_LIMIT)} over ${limit}.`;
  return [{ severity: 'error', code: 'total-too-large', message, remedy, file }];
}
