import { abort } from '../../commands/abort.ts';
import { rollback } from '../../commands/rollback.ts';
import { planOptions, type RollFlags } from './options.ts';
import { reportRoll } from './report.ts';

export function undoCommand(action: 'rollback' | 'abort', flags: RollFlags): Promise<void> {
  return reportRoll(action, flags, (host, options) =>
    ({ rollback, abort })[action]({ ...planOptions(undefined, flags), ...options }, host),
  );
}
