import { styleText } from 'node:util';
import type { Finding } from '../core/findings.ts';

type Style = 'red' | 'yellow' | 'green' | 'cyan' | 'dim' | 'bold';
type Stream = NodeJS.WriteStream;

export function paint(stream: Stream, style: Style, text: string): string {
  const colours = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return colours ? styleText(style, text) : text;
}

/** Folds at spaces on a terminal. Logs keep whole lines, so that they can be searched. */
export function fold(stream: Stream, text: string, indent = '  '): string {
  if (!stream.isTTY || stream.columns < 40) return text;
  const room = stream.columns - indent.length - 1;
  const longLine = new RegExp(`(?=.{${room + 1}})(.{1,${room}}|\\S+) +`, 'g');
  return text.replace(longLine, `$1\n${indent}`);
}

const SEVERITY = { error: 'red', warning: 'yellow', notice: 'cyan' } as const;

export function formatFinding(stream: Stream, { severity, code, message, remedy }: Finding): string {
  const head = fold(stream, `${severity} [${code}] ${message}`);
  const lines = [paint(stream, SEVERITY[severity], severity) + head.slice(severity.length)];
  if (remedy) lines.push(fold(stream, `  ${remedy}`));
  return lines.join('\n');
}

/** Aligned columns under the first row. Columns whose index is in `right` are right-aligned. */
export function table(rows: string[][], right: number[] = []): string {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, i) => (widths[i] = Math.max(widths[i] ?? 0, cell.length)));
  const pad = (cell: string, i: number) => cell[right.includes(i) ? 'padStart' : 'padEnd'](widths[i] ?? 0);
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}
