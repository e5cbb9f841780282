import { styleText } from 'node:util';
import type { Finding } from '../core/findings.ts';
import { printableLines } from './printable.ts';

type Style = 'red' | 'yellow' | 'green' | 'cyan' | 'dim' | 'bold';
type Stream = NodeJS.WriteStream;

export function paint(stream: Stream, style: Style, text: string): string {
  const colours = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return colours ? styleText(style, text) : text;
}

/** Folds at spaces on a terminal. Logs keep whole lines, so that they can be searched. */
export function fold(stream: Stream, text: string, indent = '  '): string {
  if (!stream.isTTY || stream.columns < 40) return text;
  return text.replace(/^.+$/gm, (line) => {
    const lines = [''];
    for (const word of line.match(/ *[^ ]+/g) ?? []) {
      const current = lines.at(-1) ?? '';
      if (current && current.length + word.length > stream.columns) lines.push(indent + word.trimStart());
      else lines[lines.length - 1] = current + word;
    }
    return lines.join('\n');
  });
}

const SEVERITY = { error: 'red', warning: 'yellow', notice: 'cyan' } as const;

export function formatFinding(stream: Stream, { severity, code, message, remedy }: Finding): string {
  const head = fold(stream, `${severity} [${code}] ${printableLines(message)}`);
  const lines = [paint(stream, SEVERITY[severity], severity) + head.slice(severity.length)];
  if (remedy) lines.push(fold(stream, `  ${printableLines(remedy)}`));
  return lines.join('\n');
}

/** Aligned columns. Those whose index is in `right` are right-aligned. A last cell that a terminal has no room for goes below. */
export function table(rows: string[][], right: number[] = []): string {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, i) => (widths[i] = Math.max(widths[i] ?? 0, cell.length)));
  const pad = (cell: string, i: number) => cell[right.includes(i) ? 'padStart' : 'padEnd'](widths[i] ?? 0);
  const line = (row: string[]) => row.map(pad).join('  ').trimEnd();
  const fitted = (row: string[]) => {
    if (isRoomFor(line(row)) || row.length < 3) return line(row);
    const [head, last] = [line(row.slice(0, -1)), row.at(-1)];
    return isRoomFor(`${head}  ${last}`) ? `${head}  ${last}` : `${head}\n${pad('', 0)}    ${last}`;
  };
  return rows.map(fitted).join('\n');
}

export function isRoomFor(text: string): boolean {
  return !process.stdout.isTTY || text.split('\n').every((line) => line.length <= process.stdout.columns);
}
