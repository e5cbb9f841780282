import { unlock } from '../../commands/unlock.ts';
import { inTerminal } from '../host.ts';
import { fold } from '../style.ts';
import type { RollFlags } from './options.ts';

export function unlockCommand({ config, state, yes, json }: RollFlags): Promise<void> {
  return inTerminal({ json }, async (host) => {
    const result = await unlock({ config, state, force: yes }, host);
    const freed = `Freed the lock${result.holder ? ` of ${result.holder}` : ''}. Run its command again to carry on, or \`kuberoll abort\` to clean up after it.`;
    host.print(
      json
        ? JSON.stringify(result)
        : fold(process.stdout, result.unlocked ? freed : 'The cluster is not locked.'),
    );
  });
}
