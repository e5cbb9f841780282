import { formatDuration, SECOND } from '../core/duration.ts';
import { say } from '../core/report.ts';
import { listed } from '../core/words.ts';
import type { GroupRecord } from '../state/journal.ts';
import type { GroupRoll } from './group.ts';
import { untilHalted } from './roll.ts';

/** Keeps the health gate watching for the length of the soak, and records that it has. */
export async function soak(groups: GroupRoll[], part: NonNullable<GroupRecord['soaked']>): Promise<void> {
  const [{ roll }] = groups as [GroupRoll];
  const { clock, spec } = roll.session;
  const { soak: length = 0 } = spec.upgrade;
  if (length === 0 || groups.every(({ record }) => record.soaked === part || record.soaked === 'all')) return;
  say(roll.session, listed(groups.map(({ name }) => name)), `soaking for ${formatDuration(length)}`);
  const run = untilHalted(roll);
  const relapses = new Map<string, number>();
  // In steps, so that time in which the process was suspended does not count as watched.
  for (let left = length; left > 0; left -= SECOND) {
    await clock.sleep(Math.min(SECOND, left), run.signal);
    await roll.health?.keepWatching(run, relapses);
  }
  for (const { record } of groups) record.soaked = part;
  await roll.journal.save(run.store);
}
