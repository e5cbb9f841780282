import { error, warning } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { hooksOf } from '../state/journal.ts';
import type { Check } from './impact.ts';

/** Hooks are commands, so they are never stored. Whoever takes over a stopped upgrade must bring them. */
export const checkHooks: Check = async ({ runsHooks, nodes, masters }, cluster) => {
  const { file, upgrade } = cluster.spec;
  const intent = runsHooks ? (await cluster.journal()).content.upgrade : undefined;
  const lacking = intent?.hooks.filter((name) => !hooksOf(upgrade).includes(name)) ?? [];
  if (lacking.length === 0) return [];
  const message = `The stopped upgrade runs a ${listed(lacking)} hook, which this run does not have.`;
  // With a file, someone has taken the hook out on purpose. A recovery is never refused over one.
  const report = !file && (nodes ?? masters)?.kind === 'upgrade' ? error : warning;
  return [
    report(
      'hooks',
      message,
      `Pass the cluster file that has it. The upgrade goes on with \`${intent?.command}\`.`,
    ),
  ];
};
