import { bootOf } from '../boot/boot.ts';
import { unique, when } from '../core/collections.ts';
import { type Finding, notice } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { compareVersions } from '../release/version.ts';
import { runningVersion } from './record.ts';
import type { NodePlan } from './types.ts';

/** With no version named, each group keeps its own. "Nothing to do" must not hide one that is behind the masters. */
export function nodesBehind({ groupTargets, kubernetes: { version: api, nodes } }: NodePlan): Finding[] {
  const behind = groupTargets.flatMap(({ group }) => {
    const running = runningVersion(group, nodes);
    const isBehind = running && compareVersions(running, api) < 0;
    return when(isBehind && !bootOf(group.template.properties).isCustom, `${group.name} at ${running}`);
  });
  const message = `The masters run ${api}, and this leaves ${listed(unique(behind))}.`;
  return when(
    behind.length > 0,
    notice('nodes-behind', message, `To upgrade the nodes too, run \`kuberoll upgrade -N ${api}\`.`),
  );
}
