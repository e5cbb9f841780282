import { addonsOf, parseAddons } from '../boot/addons.ts';
import { dryRunAddons } from '../components/dry-run.ts';
import { userMetadata } from '../machine/user-metadata.ts';
import { minorOf } from '../release/version.ts';
import type { Check } from './impact.ts';

// A master applies its add-ons at the end of its boot, and fails if one is refused.

export const checkFirstAddons: Check = async ({ infrastructure }, { spec, cwd }) => {
  if (!infrastructure || infrastructure.masters.running) return [];
  const given = await userMetadata(spec, {}, cwd)({ role: 'master' }, infrastructure.version);
  return parseAddons(given).findings;
};

/** Those that the masters have already are known to work, and a rollback boots what worked before. */
export const checkChangedAddons: Check = async ({ masters, creates }, cluster) => {
  const {
    properties,
    replaces = {},
    boot,
  } = creates.find(({ isRendered, group }) => isRendered && !group) ?? {};
  if (masters?.kind !== 'upgrade' || !properties || !boot?.record) return [];
  const former = addonsOf(replaces);
  const { addons, findings } = parseAddons(
    [...addonsOf(properties)].flatMap(([key, text]) => (former.get(key) === text ? [] : { key, text })),
  );
  const api = masters.plane.kubernetes?.version;
  if (!api) return findings;
  const isOtherMinor = minorOf(api) !== minorOf(boot.record.version);
  return [...findings, ...(await dryRunAddons(cluster, addons, { isOtherMinor }))];
};
