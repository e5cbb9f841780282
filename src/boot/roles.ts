import type { OfflineSpec } from '../config/spec.ts';
import type { Source } from '../config/values.ts';
import { hasCode, Refusal } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import type { MetadataSet, MetadataValue } from '../metadata/value.ts';
import { pinsFor } from '../release/pins.ts';
import { parseAddons } from './addons.ts';
import { offlineMetadata, userSources } from './kubeadm/metadata.ts';
import { type Machine, readSources } from './sources.ts';
import { offlineVersion, standInVariables } from './stand-ins.ts';

interface Role extends Pick<Machine, 'role' | 'pool'> {
  metadata: Record<string, Source>;
  /** It boots from our kubeadm scripts, not only from the user's own. */
  isOurs: boolean;
}

/** The metadata of the masters and of each pool, with stand-ins for all that only a live cluster knows. */
export async function offlineRoles(spec: OfflineSpec): Promise<MetadataSet[]> {
  const sets: MetadataSet[] = [];
  for (const role of rolesOf(spec)) sets.push(await readRole(spec, role));
  return sets;
}

function rolesOf(spec: OfflineSpec): Role[] {
  const couldBeOurs = hasOwnScripts(spec);
  const pools = spec.nodePools.map(({ name, metadata, group }): Role => ({
    role: 'node',
    pool: name,
    metadata,
    isOurs: couldBeOurs && !group,
  }));
  // Where every pool is adopted, the masters are someone else's unless the file speaks of them.
  const isOurs = pools.some((pool) => pool.isOurs) || (couldBeOurs && spec.declared.includes('masters'));
  return [{ role: 'master', metadata: spec.masters.metadata, isOurs }, ...pools];
}

/** A cluster at any other version was made by something else. */
function hasOwnScripts(spec: OfflineSpec): boolean {
  try {
    pinsFor(offlineVersion(spec), spec.pins);
    return true;
  } catch (error) {
    return !hasCode(error, 'version-unsupported');
  }
}

async function readRole(spec: OfflineSpec, { role, pool, metadata, isOurs }: Role): Promise<MetadataSet> {
  const name = pool === 'master' ? 'pool-master' : (pool ?? role);
  const sources = { ...(isOurs && userSources(spec, role, pool)), ...metadata };
  const ours = isOurs ? offlineMetadata(spec, { role, pool, version: offlineVersion(spec) }) : {};
  const generated = Object.entries(ours)
    .filter(([key]) => !Object.hasOwn(sources, key))
    .map(([key, text]): MetadataValue => ({ key, text, generated: true }));
  try {
    const own = await readSources(sources, standInVariables(spec, { role, pool }), spec.dir);
    // Only a warning, since nothing here says whether the masters have it already.
    const findings = parseAddons(own).findings.map((one): Finding => ({ ...one, severity: 'warning' }));
    return { name, values: [...generated, ...own], findings };
  } catch (error) {
    if (error instanceof Refusal) return { name, values: generated, findings: error.findings };
    throw error;
  }
}
