import { groupBy } from '../../core/collections.ts';
import { counted, grouped } from '../../core/words.ts';
import type { LintEntry, LintReport } from '../../lint/lint.ts';
import { totalBytes } from '../../metadata/checks.ts';
import { TOTAL_LIMIT } from '../../metadata/limits.ts';
import { printable } from '../printable.ts';
import { formatFinding, isRoomFor, paint, table } from '../style.ts';
import { onOneLine } from './offline.ts';

const HEADINGS = ['KEY', 'SOURCE', 'MINIFIED', 'PACKED', 'SENT', 'LIMIT', 'HEADROOM', 'FORM'];
const FIGURES = [1, 2, 3, 4, 5, 6];

export function asText(report: LintReport): string {
  const findings = report.findings.map((finding) => formatFinding(process.stdout, onOneLine(finding)));
  return [...asTables(report), ...findings, summary(report)].join('\n');
}

export function asTables({ entries }: LintReport): string[] {
  return [...groupBy(entries, ({ set }) => set)].map(([set, own]) => {
    const rows = [HEADINGS, ...own.map(row), ...(own.length > 1 ? [totalRow(own)] : [])];
    const indented = rows.map(([key, ...rest]) => [`  ${key}`, ...rest]);
    // SENT shows the form too, by the size that it equals.
    const narrow = table(
      indented.map((cells) => cells.slice(0, HEADINGS.length - 1)),
      FIGURES,
    );
    const hasRoom = isRoomFor(`${narrow.split('\n')[0]}  minified`);
    return `${paint(process.stdout, 'bold', printable(set))}\n${hasRoom ? table(indented, FIGURES) : narrow}\n`;
  });
}

const figure = (bytes: number | null) => (bytes === null ? '-' : grouped(bytes));

function row({ key, sourceBytes, minifiedBytes, packedBytes, bytes, limit, form }: LintEntry): string[] {
  // One endless key would widen every row.
  return [
    printable(key.slice(0, 140)),
    ...[sourceBytes, minifiedBytes, packedBytes, bytes, limit, limit - bytes].map(figure),
    form,
  ];
}

function totalRow(entries: LintEntry[]): string[] {
  const total = totalBytes(entries);
  return ['(all, with keys)', '', '', '', ...[total, TOTAL_LIMIT, TOTAL_LIMIT - total].map(figure)];
}

function summary({ ok, entries, findings }: LintReport): string {
  const count = (severity: string) =>
    counted(findings.filter((finding) => finding.severity === severity).length, severity);
  const text = `${counted(entries.length, 'value')} checked: ${count('error')}, ${count('warning')}.`;
  return paint(process.stdout, ok ? 'green' : 'red', text);
}
