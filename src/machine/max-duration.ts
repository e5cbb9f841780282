import { formatDuration } from '../core/duration.ts';
import type { LockedRun, Reader } from '../session/session.ts';

/** Whether `--max-duration` forbids starting on another machine. */
export const isOverdue = ({ clock, startedAt, spec }: LockedRun) =>
  clock.now() - startedAt >= (spec.upgrade.maxDuration ?? Infinity);

export const timeIsUp = ({ spec }: Reader) =>
  `--max-duration ${formatDuration(spec.upgrade.maxDuration ?? 0)} has passed`;
