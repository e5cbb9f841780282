import { plan } from '../../commands/upgrade.ts';
import { errorsIn } from '../../core/findings.ts';
import { counted } from '../../core/words.ts';
import { EXIT, inTerminal } from '../host.ts';
import { formatFinding } from '../style.ts';
import { planOptions, type RollFlags } from './options.ts';
import { formatPlan } from './plan-view.ts';

export function planCommand(version: string | undefined, flags: RollFlags): Promise<void> {
  return inTerminal(flags, async (host) => {
    const result = await plan(planOptions(version, flags), host);
    if (flags.json) host.print(JSON.stringify(result, undefined, 2));
    else {
      host.print(formatPlan(process.stdout, result));
      for (const finding of result.findings) host.print(formatFinding(process.stdout, finding));
      const isIdle = !result.masters && !result.nodes?.groups.length && !flags.templates;
      const problems = counted(errorsIn(result.findings).length, 'problem');
      host.print(
        result.ok
          ? isIdle
            ? 'There is nothing to do.'
            : 'Nothing stands in the way.'
          : `${problems} would stop this upgrade.`,
      );
    }
    return result.ok ? EXIT.done : EXIT.failed;
  });
}
