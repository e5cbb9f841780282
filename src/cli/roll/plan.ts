import type { Plan } from '../../commands/roll-plan.ts';
import { plan } from '../../commands/upgrade.ts';
import { asFlags } from '../../run/flags.ts';
import { EXIT, inTerminal } from '../host.ts';
import { planOptions, type RollFlags } from './options.ts';
import { formatReview } from './plan-view.ts';

export interface ReviewFlags {
  out?: string;
  detailedExitcode?: boolean;
}

export function planCommand(version: string | undefined, flags: RollFlags & ReviewFlags): Promise<void> {
  return inTerminal(flags, async (host) => {
    const result = await plan(planOptions(version, flags), host);
    host.print(
      flags.json
        ? JSON.stringify(result, undefined, 2)
        : formatReview(process.stdout, result, 'upgrade') + savedNote('upgrade', result, flags),
    );
    return exitOfPlan(result, flags);
  });
}

export function savedNote(command: string, { ok }: Plan, { out }: ReviewFlags): string {
  if (out === undefined) return '';
  const next = [`kuberoll ${command}`, ...asFlags({ plan: out }, ['plan'])].join(' ');
  return `\n\n${ok ? `The plan is saved. To do exactly this, run \`${next}\`.` : 'The plan was not saved.'}`;
}

export function exitOfPlan({ ok, changed }: Plan, { detailedExitcode }: ReviewFlags): number {
  if (!ok) return EXIT.failed;
  return detailedExitcode && changed ? EXIT.partial : EXIT.done;
}
