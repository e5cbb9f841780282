import { groupBy, when } from '../../core/collections.ts';
import { listed } from '../../core/words.ts';
import type { Run } from '../../commands/history.ts';
import { type MasterStatus, type Status, status } from '../../commands/status.ts';
import { inTerminal } from '../host.ts';
import { printable } from '../printable.ts';
import { fold, paint, table } from '../style.ts';
import { formatPosition, formatReason, formatTime } from './history.ts';
import type { RollFlags } from './options.ts';

export function statusCommand(flags: RollFlags): Promise<void> {
  return inTerminal(flags, async (host) => {
    const result = await status(flags, host);
    host.print(flags.json ? JSON.stringify(result, undefined, 2) : formatStatus(result));
  });
}

const row = ({ name, version, ready }: MasterStatus, note = '') => [
  `  ${name}`,
  version ?? '-',
  ready ? 'Ready' : 'NotReady',
  note,
];

function formatStatus(result: Status): string {
  const { masters, nodes } = result;
  const section = (title: string, rows: string[][]) =>
    `${paint(process.stdout, 'bold', fold(process.stdout, title))}\n${table(rows)}`;
  const parts =
    masters.length > 0
      ? [
          section(
            'Masters',
            masters.map((master) => row(master)),
          ),
        ]
      : [];
  for (const [title, same] of groupBy(nodes, ({ group, template }) => `${group}, from ${template}`)) {
    parts.push(
      section(
        title,
        same.map((node) => row(node, node.schedulable || !node.version ? '' : 'cordoned')),
      ),
    );
  }
  const notes = notesOn(result).map((note) => fold(process.stdout, printable(note)));
  if (notes.length > 0) parts.push(notes.join('\n'));
  return parts.join('\n\n');
}

function notesOn({ unfinished, stopped, resume, lockedBy, lockedIn, lastRun }: Status): string[] {
  if (lockedBy) {
    const position = lastRun?.outcome === 'running' && formatPosition(lastRun.position);
    return [
      `Locked by ${lockedBy}.`,
      ...when(lockedIn, `It keeps its state in ${lockedIn}.`),
      ...when(position, `It was last seen ${position}.`),
    ];
  }
  const where = unfinished.length > 0 ? ` in ${listed(unfinished)}` : '';
  const canUndo = where || resume?.startsWith('kuberoll upgrade');
  const instead = canUndo ? ', or run `kuberoll rollback` or `kuberoll abort`' : '';
  const wayOn =
    stopped ?? (resume && `A run stopped half-way${where}. Finish it with \`${resume}\`${instead}.`);
  return [...(lastRun ? endOf(lastRun) : []), ...(wayOn ? [wayOn] : [])];
}

const ENDINGS: Partial<Record<Run['outcome'], string>> = {
  partial: 'was done only in part',
  paused: 'paused',
  failed: 'failed',
  interrupted: 'was interrupted',
  killed: 'was killed',
};

/** Who stopped, where and why. */
function endOf(run: Run): string[] {
  const { command, by, startedAt, outcome, position } = run;
  if (!ENDINGS[outcome]) return [];
  const ending = [ENDINGS[outcome], formatPosition(position)].filter(Boolean).join(' ');
  const sentence = `\`kuberoll ${command}\`, begun by ${by} at ${formatTime(startedAt)}, ${ending}.`;
  return [sentence, ...when(run.reason, `  ${formatReason(run)}`)];
}
