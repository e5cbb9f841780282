import { upgrade } from '../../commands/upgrade.ts';
import { planOptions, type RollFlags } from './options.ts';
import { reportRoll } from './report.ts';

export function upgradeCommand(version: string | undefined, flags: RollFlags): Promise<void> {
  return reportRoll('upgrade', flags, (host, options) =>
    upgrade({ ...planOptions(version, flags), ...options }, host),
  );
}
