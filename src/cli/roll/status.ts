import { groupBy } from '../../core/collections.ts';
import { listed } from '../../core/words.ts';
import { type MasterStatus, type Status, status } from '../../commands/status.ts';
import { inTerminal } from '../host.ts';
import { fold, paint, table } from '../style.ts';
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

function formatStatus({ masters, nodes, unfinished, stopped, resume, lockedBy }: Status): string {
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
  const where = unfinished.length > 0 ? ` in ${listed(unfinished)}` : '';
  const halfWay = `A run stopped half-way${where}. Finish it with \`${resume ?? 'kuberoll upgrade -N'}\`, or run \`kuberoll rollback\` or \`kuberoll abort\`.`;
  const note = lockedBy ? `Locked by ${lockedBy}.` : (stopped ?? ((where || resume) && halfWay));
  if (note) parts.push(fold(process.stdout, note));
  return parts.join('\n\n');
}
