import type { RollResult, RunOptions } from '../../commands/roll.ts';
import { when } from '../../core/collections.ts';
import { formatDuration } from '../../core/duration.ts';
import { counted, listed } from '../../core/words.ts';
import type { NodesOutcome } from '../../nodes/roll.ts';
import { EXIT, type Host, type HostOptions, inTerminal } from '../host.ts';
import { fold } from '../style.ts';
import { formatPlan } from './plan-view.ts';

type Action = 'upgrade' | 'rollback' | 'abort';

const NOTHING_TO_DO: Record<Action, string> = {
  upgrade: 'Nothing to do: everything is up to date.',
  rollback: 'Nothing to do: the last upgrade has already been rolled back.',
  abort: 'Nothing to do: no upgrade is under way.',
};

const VERDICTS = { done: 'Done', partial: 'Done in part', paused: 'Paused' };

/** Runs a roll in the terminal: its plan, its events, and a closing summary. */
export function reportRoll(
  action: Action,
  flags: HostOptions,
  run: (host: Host, options: RunOptions) => Promise<RollResult>,
): Promise<void> {
  return inTerminal({ ...flags, streamsEvents: true }, async (host) => {
    const result = await run(host, {
      onPlan(plan) {
        if (flags.json) host.print(JSON.stringify({ kind: 'plan', ...plan }));
        else process.stderr.write(`${formatPlan(process.stderr, plan)}\n`);
      },
    });
    const { plan, ...rest } = result;
    host.print(
      flags.json
        ? JSON.stringify({ kind: 'result', ok: true, ...rest })
        : fold(process.stdout, summary(action, result)),
    );
    return result.status === 'done' ? EXIT.done : EXIT.partial;
  });
}

function summary(action: Action, result: RollResult): string {
  const { status, paused, changed, plan, masters, nodes, elapsedMs } = result;
  // Programs written for the original upgrade.sh read this line, and take it for the nodes' template.
  const templates = action === 'upgrade' ? plan.templates.filter(({ role }) => role === 'node') : [];
  const lines = templates.map(({ name }) => `Instance template name: ${name}`);
  if (templates.length > 0 && !plan.nodes) return lines.join('\n');
  const { replaced, deferred } = nodes;
  const counts = [
    ...(plan.masters ? [counted(masters.replaced.length, 'master')] : []),
    ...(plan.nodes ? [counted(replaced.length, 'node')] : []),
  ];
  const outcomes = [
    ...when(plan.addons, `${counted(plan.addons?.length ?? 0, 'add-on')} applied`),
    ...when(counts.length > 0, `${listed(counts)} replaced`),
  ];
  const did = action === 'abort' ? 'the upgrade is stopped' : outcomes.join(', ');
  const idle = plan.findings.some(({ code }) => code === 'nodes-behind')
    ? 'Nothing to do: some nodes are behind the masters, but no newer version was asked for.'
    : NOTHING_TO_DO[action];
  lines.push(changed ? `${VERDICTS[status]}: ${did}, in ${formatDuration(elapsedMs)}.` : idle);
  if (action === 'upgrade' && masters.backup) lines.push(`Backup ${masters.backup} was taken first.`);
  lines.push(...nodeNotes(nodes));
  if (deferred.length > 0) lines.push('Run the same command again once they can be drained.');
  if (paused)
    lines.push(
      `${paused.reason}. To go on, run the upgrade again, with no --pause-after. To go back, run \`kuberoll rollback\`.`,
    );
  return lines.join('\n');
}

/** The nodes and workloads that did not simply end well. */
export const nodeNotes = ({ gone, deferred, down, unhealthy = [] }: NodesOutcome) => [
  ...when(gone.length > 0, `Removed by something else meanwhile: ${listed(gone)}.`),
  ...when(down.length > 0, `Not Ready: ${listed(down, 20)}.`),
  ...when(unhealthy.length > 0, `Not Ready again: ${listed(unhealthy, 20)}.`),
  ...deferred.map(({ name, reason }) => `Deferred: ${name}. ${reason}`),
];
