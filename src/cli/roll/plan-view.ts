import type { MastersSummary, NodesSummary, Plan } from '../../commands/roll-plan.ts';
import { formatDuration } from '../../core/duration.ts';
import { errorsIn } from '../../core/findings.ts';
import { counted, grouped, listed } from '../../core/words.ts';
import type { Difference, TemplateSummary } from '../../machine/difference.ts';
import { NEARLY_FULL } from '../../metadata/limits.ts';
import { printable } from '../printable.ts';
import { fold, formatFinding, paint, table } from '../style.ts';

type Stream = NodeJS.WriteStream;

const indent = (text: string) => text.replace(/^(?=.)/gm, '  ');

export function formatPlan(stream: Stream, plan: Plan): string {
  return `${[titleOf(stream, plan), ...changesOf(stream, plan)].join('\n\n')}\n`;
}

/** For a plan that is only looked at: the verdict and the findings come first. `more` are a command's own changes. */
export function formatReview(stream: Stream, plan: Plan, action: string, more: string[] = []): string {
  const { ok, changed, findings } = plan;
  const warnings = findings.filter(({ severity }) => severity === 'warning').length;
  const verdict = !ok
    ? `${counted(errorsIn(findings).length, 'problem')} would stop this ${action}.`
    : changed
      ? 'Nothing stands in the way.'
      : 'There is nothing to do.';
  const head = [
    titleOf(stream, plan),
    paint(stream, ok ? 'green' : 'red', verdict) +
      (warnings > 0 ? ` Mind ${counted(warnings, 'warning')}.` : ''),
  ];
  const found = SEVERITIES.flatMap((wanted) => findings.filter(({ severity }) => severity === wanted));
  return [
    head.join('\n'),
    found.map((finding) => formatFinding(stream, finding)).join('\n'),
    ...more,
    ...changesOf(stream, plan),
  ]
    .filter(Boolean)
    .join('\n\n');
}

const SEVERITIES = ['error', 'warning', 'notice'];

const titleOf = (stream: Stream, { cluster, project, version }: Plan) =>
  paint(stream, 'bold', `Cluster ${cluster} in project ${project}${version ? `, to ${version}` : ''}`);

function changesOf(
  stream: Stream,
  { version, chain, templates, masters, addons, nodes, estimateMs }: Plan,
): string[] {
  const parts = templates.map((template) => formatTemplate(stream, template));
  if (chain) {
    const steps = [...chain.map((step) => `the ${step.only} to ${step.version}`), `the rest, to ${version}`];
    parts.unshift(['Steps', ...steps.map((step, index) => `  ${index + 1}. ${step}`)].join('\n'));
  }
  if (masters?.replace.length) parts.push(formatMasters(stream, masters));
  if (addons)
    parts.push(fold(stream, `Add-ons to apply, with no master replaced: ${listed(addons, Infinity)}`));
  if (nodes?.groups.length) parts.push(formatNodes(stream, nodes));
  if (estimateMs)
    parts.push(`Allow about ${formatDuration(estimateMs)}, and more if pods are slow to drain.`);
  return parts;
}

function formatTemplate(stream: Stream, { name, from, exists, edits, metadata }: TemplateSummary): string {
  const title = `Template ${paint(stream, 'bold', name)}`;
  if (name === from) return `${title}: no change`;
  return [
    `${title} (${exists ? 'exists' : 'new'})`,
    indent(paint(stream, 'dim', `in place of ${from}`)),
    ...edits.map((edit) => indent(formatDifference(stream, edit))),
    ...formatSizes(stream, metadata).map(indent),
  ].join('\n');
}

function formatSizes(stream: Stream, metadata: TemplateSummary['metadata']): string[] {
  const [fullest] = metadata.toSorted((a, b) => b.bytes / b.limit - a.bytes / a.limit);
  const near = metadata.filter(({ bytes, limit }) => bytes > limit * NEARLY_FULL);
  if (!fullest) return [];
  if (near.length === 0) {
    const { key, bytes, limit, sourceBytes, form } = fullest;
    const shrunk = sourceBytes > bytes ? `, ${form} from ${grouped(sourceBytes)}` : '';
    const line = `metadata fits: ${key} is the largest, at ${grouped(bytes)} of ${grouped(limit)} bytes${shrunk}`;
    return [paint(stream, 'dim', fold(stream, line))];
  }
  const rows = near.map(({ key, sourceBytes, bytes, limit, form }) => [
    key,
    ...[sourceBytes, bytes, limit, limit - bytes].map(grouped),
    form,
  ]);
  return ['', table([['KEY', 'SOURCE', 'SENT', 'LIMIT', 'HEADROOM', 'FORM'], ...rows], [1, 2, 3, 4])];
}

const shortened = (value = '') => printable(value.replace(/^([\da-f]{12})[\da-f]{28,}$/, '$1…')) || '(empty)';

/** Two URLs of the same file differ only in their folders. */
function withoutSharedFile(from: string, to: string): [string, string] {
  const file = /^https?:\/\/[^,]+\/([^/,]+)$/.exec(from)?.[1];
  return file && to.endsWith(`/${file}`)
    ? [from.slice(0, -file.length), to.slice(0, -file.length)]
    : [from, to];
}

function formatDifference(stream: Stream, { what: key, from, to }: Difference): string {
  const what = printable(key);
  if (from === undefined) return `${paint(stream, 'green', '+')} ${what}: ${shortened(to)}`;
  if (to === undefined) return `${paint(stream, 'red', '-')} ${what}`;
  if (from === to) return `${paint(stream, 'yellow', '~')} ${what}: changed, ${shortened(to)}`;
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
