import type { MastersSummary, NodesSummary, Plan } from '../../commands/roll-plan.ts';
import { counted, grouped, listed } from '../../core/words.ts';
import type { Difference, TemplateSummary } from '../../machine/difference.ts';
import { fold, paint, table } from '../style.ts';

type Stream = NodeJS.WriteStream;

const indent = (text: string) => text.replace(/^(?=.)/gm, '  ');

export function formatPlan(
  stream: Stream,
  { cluster, project, version, templates, masters, nodes }: Plan,
): string {
  const title = `Cluster ${cluster} in project ${project}${version ? `, to ${version}` : ''}`;
  const parts = [
    paint(stream, 'bold', title),
    ...templates.map((template) => formatTemplate(stream, template)),
  ];
  if (masters?.replace.length) parts.push(formatMasters(stream, masters));
  if (nodes?.groups.length) parts.push(formatNodes(stream, nodes));
  return `${parts.join('\n\n')}\n`;
}

function formatTemplate(
  stream: Stream,
  { name, from, exists, differences, metadata }: TemplateSummary,
): string {
  const title = `Template ${paint(stream, 'bold', name)}`;
  if (name === from) return `${title}: no change`;
  const changed = metadata.filter(({ key }) => differences.some(({ what }) => what.split(' ')[0] === key));
  const sizes = changed.map(({ key, sourceBytes, bytes, limit, form }) => [
    key,
    ...[sourceBytes, bytes, limit, limit - bytes].map(grouped),
    form,
  ]);
  return [
    `${title} (${exists ? 'exists' : 'new'})`,
    indent(paint(stream, 'dim', `in place of ${from}`)),
    ...differences.map((difference) => indent(formatDifference(stream, difference))),
    ...(sizes.length > 0
      ? ['', indent(table([['KEY', 'SOURCE', 'SENT', 'LIMIT', 'HEADROOM', 'FORM'], ...sizes], [1, 2, 3, 4]))]
      : []),
  ].join('\n');
}

const shortened = (value = '') => value.replace(/^([\da-f]{12})[\da-f]{28,}$/, '$1…') || '(empty)';

/** Two URLs of the same file differ only in their folders. */
function withoutSharedFile(from: string, to: string): [string, string] {
  const file = /^https?:\/\/[^,]+\/([^/,]+)$/.exec(from)?.[1];
  return file && to.endsWith(`/${file}`)
    ? [from.slice(0, -file.length), to.slice(0, -file.length)]
    : [from, to];
}

function formatDifference(stream: Stream, { what, from, to }: Difference): string {
  if (from === undefined) return `${paint(stream, 'green', '+')} ${what}: ${shortened(to)}`;
  if (to === undefined) return `${paint(stream, 'red', '-')} ${what}`;
  if (from === to) return `${paint(stream, 'yellow', '~')} ${what}: changed, ${to}`;
  const [before, after] = withoutSharedFile(shortened(from), shortened(to));
  const change =
    (what + before + after).length < 68
      ? ` ${before} → ${after}`
      : `\n    ${paint(stream, 'dim', before)}\n  → ${after}`;
  return `${paint(stream, 'yellow', '~')} ${what}:${change}`;
}

const BACKUP = { disks: 'the data disks', etcd: 'etcd' };
const ON_FAILURE = {
  'put-back': 'One that never gets healthy is put back as it was.',
  stop: 'One that never gets healthy is not put back: the run stops, and names the backup to restore.',
};

function formatMasters(
  stream: Stream,
  { replace, etcd, downtime, backup, reserve, onFailure }: MastersSummary,
): string {
  const change = ({ from, to }: MastersSummary['etcd']) =>
    from === to ? `stays at ${to ?? 'its version'}` : `${from ?? '?'} → ${to ?? '?'}`;
  const lines = [
    ...replace.map((master) => `${master.name}: replace, ${change(master)}`),
    ...(etcd.from || etcd.to ? [`etcd: ${change(etcd)}`] : []),
    `First: back up ${listed(backup.map((part) => BACKUP[part]))}${reserve.length > 0 ? `; reserve ${listed(reserve, 6)}` : ''}.`,
    ...(downtime ? ['The API is down while the only master is replaced. Running pods carry on.'] : []),
    ON_FAILURE[onFailure],
  ];
  return ['Masters, one at a time', ...lines.map((line) => fold(stream, `  ${line}`, '    '))].join('\n');
}

function formatNodes(stream: Stream, { groups, maxSurge, maxUnavailable }: NodesSummary): string {
  const lines = groups.map(({ name, size, replace, spares }) => {
    const order =
      replace.length > 0
        ? `replace ${grouped(replace.length)} of ${counted(size, 'node')}: ${listed(replace, 6)}`
        : 'no node to replace';
    const surge = spares > 0 ? `; ${counted(spares, 'surge VM')} to remove` : '';
    return fold(stream, `  ${name}: ${order}${surge}`, '    ');
  });
  return [
    `Nodes, with a surge of at most ${maxSurge} and at most ${maxUnavailable} unavailable`,
    ...lines,
  ].join('\n');
}
