import { formatDuration } from '../core/duration.ts';
import type { Reader } from '../session/session.ts';

/** Whether `--max-duration` forbids starting on another machine. */
export function isOverdue({ session, startedAt }: { session: Reader; startedAt: number }): boolean {
  return session.clock.now() - startedAt >= (session.spec.upgrade.maxDuration ?? Infinity);
}

export const timeIsUp = ({ spec }: Reader) =>
  `--max-duration ${formatDuration(spec.upgrade.maxDuration ?? 0)} has passed`;
