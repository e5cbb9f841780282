import type { Code } from '../core/codes.ts';
import { failure, hasCode, KuberollError } from '../core/errors.ts';
import { say, warn } from '../core/report.ts';
import { nameOf } from '../gce/paths.ts';
import type { LockedRun } from '../session/session.ts';
import type { Replacement, UpgradeRecord } from '../state/masters.ts';
import { obstacleToRemaking } from './assess.ts';
import { UNHEALTHY } from './health.ts';
import { replaceMaster, type Roll } from './replace.ts';
import { restoreCommand } from './undo.ts';

// What Compute Engine says when it will not make this VM, as opposed to not answering.
const NOT_CREATED: Code[] = [
  'stockout',
  'quota',
  'in-use',
  'rejected',
  'forbidden',
  'policy',
  'disk-key',
  'api-disabled',
  'too-large',
  'not-found',
];

/** Puts a master that did not come up back as it was, where that is safe. The run stops either way. */
export async function giveUp(
  roll: Roll,
  upgrade: UpgradeRecord,
  master: Replacement,
  error: unknown,
): Promise<never> {
  const { run, record } = roll;
  const name = nameOf(master.path);
  const isMissing = hasCode(error, ...NOT_CREATED) && !(await run.compute.find(master.path));
  if (!(error instanceof KuberollError) || !(isMissing || error.code === UNHEALTHY)) throw error;
  const stop = (...remedy: (string | undefined)[]) =>
    failure(error.code, error.message, [error.remedy, ...remedy].join(' ').trim());
  const orRestore = `Or go back to the backup, losing every write since: \`${restoreCommand(upgrade)}\`.`;
  master.failed = true;
  await record.save(run.store);

  const obstacle = await obstacleToPuttingBack(run, upgrade, master);
  if (obstacle)
    throw stop(
      `${name} was not put back, since ${obstacle}. Fix the cause and run the same command again.`,
      orRestore,
    );
  warn(run, error.code, error.message.split('\n')[0], `Putting ${name} back as it was.`);
  try {
    await replaceMaster(roll, master, { body: master.former, version: master.formerVersion });
  } catch (second) {
    if (!(second instanceof KuberollError)) throw second;
    throw stop(
      `Putting ${name} back failed too: ${second.message.split('\n')[0]} Run \`kuberoll rollback\` to try that again.`,
      orRestore,
    );
  }
  say(run, master.path, 'put back');
  const back = `${name} was put back${master.formerVersion ? ` to ${master.formerVersion}` : ''}, and is healthy.`;
  throw stop(back, 'Fix the cause and run the same command again, or run `kuberoll rollback`.');
}

async function obstacleToPuttingBack(
  run: LockedRun,
  upgrade: UpgradeRecord,
  { former, target }: Replacement,
) {
  if (upgrade.state !== 'rolling' || JSON.stringify(former) === JSON.stringify(target))
    return 'this is what it was';
  return upgrade.irreversible ?? obstacleToRemaking(run, [former]);
}
