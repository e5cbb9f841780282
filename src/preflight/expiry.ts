import pMap from 'p-map';
import { uniqueBy } from '../core/collections.ts';
import { DAY, formatDuration } from '../core/duration.ts';
import { error, warning } from '../core/findings.ts';
import { accessExpiries } from '../kube/expiries.ts';
import type { Check } from './impact.ts';

const EXPIRY_NOTICE = 30 * DAY;

/** Credentials that lapse in mid-run would make a good replacement look dead, or keep it from joining. */
export const checkExpiry: Check = async ({ creates, durationMs }, cluster) => {
  if (durationMs === 0) return [];
  const joining = uniqueBy(
    creates.filter(({ group }) => group),
    ({ name }) => name,
  );
  const ofTemplates = await pMap(joining, ({ boot, name }) => boot.expiries?.(cluster, name) ?? []);
  const expiries = [...accessExpiries(await cluster.kube.access()), ...ofTemplates.flat()];
  const now = cluster.clock.now();
  return expiries
    .filter(({ at }) => Number.isFinite(at) && at < now + Math.max(durationMs, EXPIRY_NOTICE))
    .map(({ what, at, remedy }) => {
      const time = new Date(at).toISOString().replace('.000', '');
      if (at <= now)
        return error(
          'expiry',
          at === 0 ? `${what} has expired or was deleted.` : `${what} expired at ${time}.`,
          remedy,
        );
      return at < now + durationMs
        ? error(
            'expiry',
            `${what} expires at ${time}, and the roll may take ${formatDuration(durationMs)}.`,
            remedy,
          )
        : warning('expiry', `${what} expires at ${time}.`, 'It should outlast the roll. Renew it soon.');
    });
};
