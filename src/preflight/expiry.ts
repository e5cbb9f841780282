import { sum } from '../core/collections.ts';
import { DAY, formatDuration, MINUTE } from '../core/duration.ts';
import { error, warning } from '../core/findings.ts';
import type { Check } from './impact.ts';

// A drain, a deletion and a boot on Compute Engine, with some margin.
const TIME_PER_NODE = 5 * MINUTE;
const EXPIRY_NOTICE = 30 * DAY;

export const checkExpiry: Check = ({ expiries, groups, limits, now }) => {
  const rounds =
    1 + Math.ceil(sum(groups, ({ outdated }) => outdated.length) / (limits.maxSurge + limits.maxUnavailable));
  const needed = rounds * TIME_PER_NODE;
  return expiries.flatMap(({ what, at, remedy }) => {
    const when = new Date(at).toISOString().replace('.000', '');
    if (at <= now)
      return error(
        'expiry',
        at === 0 ? `${what} has expired or was deleted.` : `${what} expired at ${when}.`,
        remedy,
      );
    if (at < now + needed)
      return error(
        'expiry',
        `${what} expires at ${when}, and the roll may take ${formatDuration(needed)}.`,
        remedy,
      );
    return at < now + EXPIRY_NOTICE
      ? warning('expiry', `${what} expires at ${when}.`, 'It should outlast the roll. Renew it soon.')
      : [];
  });
};
