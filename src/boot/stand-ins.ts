import type { OfflineSpec } from '../config/spec.ts';
import { NEWEST_VERSION } from '../release/pins.ts';
import { type Machine, templateVariables } from './sources.ts';

/** As long as a project id can be. */
const STAND_IN_PROJECT = 'STAND-IN-PROJECT'.padEnd(30, '-X');

/** A name such as `release/stable` takes a download to resolve. */
export function offlineVersion({ version }: OfflineSpec): string {
  return version && /^v?\d+\.\d+\.\d+/.test(version) ? version.replace(/^v?/, 'v') : NEWEST_VERSION;
}

/** Template variables with no cluster at hand. The default is a node of the first pool. */
export function standInVariables(
  spec: OfflineSpec,
  who: Pick<Machine, 'role' | 'pool'> = { role: 'node', pool: spec.nodePools[0]?.name },
): Record<string, unknown> {
  const { name: cluster, zone, project = STAND_IN_PROJECT } = spec;
  return templateVariables({ ...who, cluster, zone, project, version: offlineVersion(spec) }, spec.vars);
}
