import { resolve } from 'node:path';
import { userSources } from '../boot/new-cluster.ts';
import { parsePairs, readSources, templateVariables } from '../boot/sources.ts';
import type { PoolConfig } from '../config/schema.ts';
import type { Spec } from '../config/spec.ts';
import { failure } from '../core/errors.ts';
import { errorsIn, type Finding } from '../core/findings.ts';
import { fitMetadata } from '../metadata/fit.ts';
import type { MetadataValue } from '../metadata/value.ts';
import { isVersion } from '../release/version-form.ts';

/** The masters, or the nodes of one pool. */
export type Subject = { role: 'master'; pool?: undefined } | { role: 'node'; pool: PoolConfig };

/** Reads the metadata that the user gave for a subject, rendered for a version. */
export type UserMetadata = (subject: Subject, version?: string) => Promise<MetadataValue[]>;

const LONGEST_VERSION = 'v1.100.100-alpha.10.10000+0123456789abcd';

export const setName = ({ pool }: Subject) => pool?.name ?? 'master';

export function userMetadata(
  spec: Spec,
  options: { metadataFromFile?: string[] },
  cwd: string,
): UserMetadata {
  const pairs = parsePairs('--metadata-from-file', options.metadataFromFile ?? []);
  const repeated = pairs.find(([key], i) => pairs.findIndex(([other]) => other === key) !== i);
  if (repeated) {
    throw failure('duplicate-key', `--metadata-from-file gives ${repeated[0]} twice.`, 'Give each key once.');
  }
  const fromFlag = Object.fromEntries(
    pairs.map(([key, file]) => [key, { file: spec.dir === cwd ? file : resolve(cwd, file) }]),
  );
  return ({ role, pool }, version) => {
    const { name: cluster, project, zone } = spec;
    const variables = templateVariables(
      { version, role, pool: pool?.name, cluster, project, zone },
      spec.vars,
    );
    const sources = {
      ...userSources(spec, role, pool?.name),
      ...(pool ?? spec.masters).metadata,
      ...fromFlag,
    };
    return readSources(sources, variables, spec.dir);
  };
}

/** What is wrong with the user's own files, found before any request is made. */
export async function checkUserMetadata(
  spec: Spec,
  subjects: Subject[],
  read: UserMetadata,
): Promise<Finding[]> {
  const version = spec.version && isVersion(spec.version) ? spec.version : LONGEST_VERSION;
  const findings: Finding[] = [];
  for (const subject of subjects) {
    findings.push(...fitMetadata(setName(subject), await read(subject, version), spec.limit).findings);
  }
  return errorsIn(findings);
}

export const machineOf = (spec: Spec, { pool }: Subject) => pool ?? spec.masters;

/** The masters, and by default each pool that is not adopted from elsewhere. */
export function subjectsOf(spec: Spec, pools = spec.nodePools.filter((pool) => !pool.group)): Subject[] {
  return [{ role: 'master' }, ...pools.map((pool): Subject => ({ role: 'node', pool }))];
}
