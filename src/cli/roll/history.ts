import { history, type Run } from '../../commands/history.ts';
import { formatDuration } from '../../core/duration.ts';
import { grouped, listed } from '../../core/words.ts';
import { inTerminal } from '../host.ts';
import { printable } from '../printable.ts';
import { fold } from '../style.ts';
import type { RollFlags } from './options.ts';

export function historyCommand({ config, state, json }: RollFlags): Promise<void> {
  return inTerminal({ json }, async (host) => {
    const result = await history({ config, state }, host);
    host.print(json ? JSON.stringify(result, undefined, 2) : formatHistory(result.runs));
  });
}

export const formatTime = (time: string) => time.replace(/\.\d+Z$/, 'Z');

/** Such as `at node-7, with 2 of 5 machines done`. */
export function formatPosition({ at = [], done = 0, total }: Partial<Run['position']> = {}): string {
  const count = total === undefined ? '' : `with ${grouped(done)} of ${grouped(total)} machines done`;
  return [at.length > 0 && `at ${listed(at)}`, count].filter(Boolean).join(', ');
}

export const formatReason = ({ reason }: Run) =>
  reason ? `${reason.code ? `[${reason.code}] ` : ''}${reason.message}` : '';

function formatHistory(runs: Run[]): string {
  if (runs.length === 0) return 'No run is on record.';
  const rows = runs.map(({ startedAt, endedAt, by, command, version, outcome }) => [
    formatTime(startedAt),
    endedAt ? formatDuration(Date.parse(endedAt) - Date.parse(startedAt)) : '-',
    by,
    version ? `${command} ${version}` : command,
    outcome,
  ]);
  // Not `table`, which may break a row: each needs its notes right below it.
  const widths = rows.reduce(
    (most, row) => most.map((width, index) => Math.max(width, row[index]?.length ?? 0)),
    HEADINGS.map(({ length }) => length),
  );
  const line = (row: string[]) =>
    printable(row.map((cell, index) => cell.padEnd(widths[index] ?? 0)).join('  ')).trimEnd();
  const lines = runs.flatMap((run, index) => {
    const what = [run.summary, formatPosition(run.position)].filter(Boolean).join('; ');
    const notes = [what, formatReason(run)].filter(Boolean);
    return [
      line(rows[index] ?? []),
      ...notes.map((note) => fold(process.stdout, `  ${printable(note)}`, '  ')),
    ];
  });
  return [line(HEADINGS), ...lines].join('\n');
}

const HEADINGS = ['STARTED', 'TOOK', 'BY', 'COMMAND', 'OUTCOME'];
