import pMap from 'p-map';
import { uniqueBy } from '../core/collections.ts';
import { formatDuration } from '../core/duration.ts';
import { error, warning } from '../core/findings.ts';
import { accessExpiries, describeExpiry, EXPIRY_NOTICE } from '../kube/expiries.ts';
import type { Check } from './impact.ts';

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
    .map((expiry) => {
      const { at, remedy } = expiry;
      const fact = describeExpiry(expiry, now);
      if (at <= now) return error('expiry', `${fact}.`, remedy);
      return at < now + durationMs
        ? error('expiry', `${fact}, and the roll may take ${formatDuration(durationMs)}.`, remedy)
        : warning('expiry', `${fact}.`, 'It should outlast the roll. Renew it soon.');
    });
};
