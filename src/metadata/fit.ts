import type { Finding } from '../core/findings.ts';
import { checkKeys, checkSize, checkTotal, totalBytes } from './checks.ts';
import { type Forms, formsOf } from './forms.ts';
import { TOTAL_LIMIT } from './limits.ts';
import { checkReaders } from './readers/check.ts';
import { byteLength, type Entry, type MetadataValue } from './value.ts';

export interface Fitted {
  entries: Entry[];
  findings: Finding[];
}

export interface Fitting {
  source: MetadataValue;
  forms: Forms;
  entry: Entry;
}

/** Gives each value of one VM or template the plainest form that fits, and reports all that is wrong. */
export function fitMetadata(set: string, values: MetadataValue[], limit: number): Fitted {
  const fittings = fitValues(set, values, limit);
  const findings = [...checkReaders(values), ...checkFit(set, fittings)];
  return { entries: fittings.map(({ entry }) => entry), findings };
}

export function fitValues(set: string, values: MetadataValue[], limit: number): Fitting[] {
  const fittings = values.map((value) => fitValue(set, value, limit));
  let total = totalBytes(fittings.map(({ entry }) => entry));
  for (const fitting of fittings.toSorted((a, b) => b.entry.bytes - a.entry.bytes)) {
    if (total <= TOTAL_LIMIT) break;
    total -= fitting.entry.bytes;
    packIfSmaller(fitting);
    total += fitting.entry.bytes;
  }
  return fittings;
}

export function checkFit(set: string, fittings: Fitting[]): Finding[] {
  const sources = fittings.map(({ source }) => source);
  const entries = fittings.map(({ entry }) => entry);
  const findings = [...checkKeys(set, sources), ...fittings.flatMap(checkValue)];
  const total = checkTotal(set, entries);
  return [...findings, ...(sources.every(({ carried }) => carried) ? total.map(softened) : total)];
}

const mayAlter = ({ carried, asIs }: MetadataValue) => !carried && !asIs;

export function fitValue(set: string, source: MetadataValue, limit: number): Fitting {
  const { key, file, text } = source;
  const bytes = source.savedBytes ?? byteLength(text);
  const entry: Entry = { set, key, file, value: text, bytes, sourceBytes: bytes, limit, form: 'as-is' };
  const fitting = { source, entry, forms: formsOf(source) };
  const { minified } = fitting.forms;
  if (mayAlter(source) && minified !== undefined && minified !== text) reform(entry, 'minified', minified);
  if (entry.bytes > limit) packIfSmaller(fitting);
  return fitting;
}

function packIfSmaller({ source, forms, entry }: Fitting): void {
  const packed = mayAlter(source) ? forms.packed() : undefined;
  if (packed !== undefined && byteLength(packed) < entry.bytes) reform(entry, 'packed', packed);
}

function reform(entry: Entry, form: Entry['form'], value: string): void {
  Object.assign(entry, { form, value, bytes: byteLength(value) });
}

function checkValue({ source, forms, entry }: Fitting): Finding[] {
  const findings = [...(source.findings ?? [])];
  // Why a script shrank less is no news where it is not shrunk.
  if (forms.finding && (mayAlter(source) || forms.finding.severity !== 'notice'))
    findings.push(forms.finding);
  findings.push(...checkSize(entry, source, forms));
  return source.carried ? findings.map(softened) : findings;
}

function softened(finding: Finding): Finding {
  if (finding.severity !== 'error') return finding;
  return {
    ...finding,
    severity: 'warning',
    remedy: 'Compute Engine has taken it before, and it is unchanged.',
  };
}
