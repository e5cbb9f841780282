import { apply, type ApplyOptions, type ApplyPlan, type ApplyResult } from '../../commands/apply.ts';
import { when } from '../../core/collections.ts';
import { formatDuration } from '../../core/duration.ts';
import { failure } from '../../core/errors.ts';
import { counted, listed } from '../../core/words.ts';
import { EXIT, type Host, type HostOptions, inTerminal } from '../host.ts';
import { formatPlan, formatReview } from '../roll/plan-view.ts';
import { exitOfPlan, type ReviewFlags, savedNote } from '../roll/plan.ts';
import { nodeNotes } from '../roll/report.ts';
import { fold } from '../style.ts';
import { changeTable } from './view.ts';

export type ApplyFlags = ApplyOptions & HostOptions & ReviewFlags;

export function applyCommand(flags: ApplyFlags): Promise<void> {
  return inTerminal({ ...flags, streamsEvents: !flags.dryRun }, async (host) => {
    if (flags.dryRun) return review(flags, host);
    if (flags.detailedExitcode) throw failure('bad-flags', '--detailed-exitcode goes only with --dry-run.');
    const onPlan = (plan: ApplyPlan) =>
      host.print(flags.json ? JSON.stringify({ kind: 'plan', ...plan }) : formatApplyPlan(plan));
    const result = await apply({ ...flags, onPlan }, host);
    const { plan, ...rest } = result;
    host.print(
      flags.json
        ? JSON.stringify({ kind: 'result', ok: true, ...rest })
        : fold(process.stdout, summary(result)),
    );
    return result.status === 'done' ? EXIT.done : EXIT.partial;
  });
}

/** As `plan` does: the findings are a part of the plan, and one that is refused is still shown whole. */
async function review(flags: ApplyFlags, host: Host): Promise<number> {
  let plan: ApplyPlan | undefined;
  const emit: Host['emit'] = (event) => (plan && event.kind === 'finding' ? undefined : host.emit(event));
  await apply({ ...flags, onPlan: (shown) => (plan = shown) }, { ...host, emit }).catch((error: unknown) => {
    if (plan?.ok !== false) throw error;
  });
  const { templates, changes } = plan as ApplyPlan;
  const whole = { ...(plan as ApplyPlan), templates: templates.filter(({ name, from }) => name !== from) };
  const more = when(changes.length > 0, changeTable(changes));
  host.print(
    flags.json
      ? JSON.stringify(plan)
      : formatReview(process.stdout, whole, 'run', more) + savedNote('apply', whole, flags),
  );
  return exitOfPlan(whole, flags);
}

/** The machines that are replaced, then every other change. */
function formatApplyPlan(plan: ApplyPlan): string {
  const templates = plan.templates.filter(({ name, from }) => name !== from);
  const rolls = formatPlan(process.stdout, { ...plan, templates });
  return [rolls, ...when(plan.changes.length > 0, `${changeTable(plan.changes)}\n`)].join('\n');
}

function summary({ status, paused, changed, masters, nodes, kubeconfig, elapsedMs }: ApplyResult): string {
  const counts = [
    ...when(masters.replaced.length, `${counted(masters.replaced.length, 'master')} replaced`),
    ...when(nodes.replaced.length, `${counted(nodes.replaced.length, 'node')} replaced`),
    ...when(nodes.removed.length, `${counted(nodes.removed.length, 'node')} removed`),
  ];
  const did = `in ${formatDuration(elapsedMs)}${counts.length > 0 ? `: ${listed(counts)}` : ''}.`;
  return [
    !changed
      ? 'Nothing to do.'
      : status === 'done'
        ? `Done ${did}`
        : `${paused ? 'Paused' : 'Done in part'}, ${did}`,
    ...when(paused, `${paused?.reason}. To go on, run it again with no --pause-after.`),
    ...when(masters.backup, `Backup ${masters.backup} was taken first.`),
    ...when(kubeconfig, `Its context is ${kubeconfig?.context}, in ${kubeconfig?.file}.`),
    ...nodeNotes(nodes),
    ...when(changed && status === 'partial', 'Run the same command again to go on.'),
  ].join('\n');
}
