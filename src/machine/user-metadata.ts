import { resolve } from 'node:path';
import { userSources } from '../boot/kubeadm/metadata.ts';
import { parsePairs, readSources, templateVariables } from '../boot/sources.ts';
import type { PoolConfig } from '../config/schema.ts';
import type { Spec } from '../config/spec.ts';
import { failure, refuseOnErrors } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { fitMetadata } from '../metadata/fit.ts';
import type { MetadataValue } from '../metadata/value.ts';
import { isVersion } from '../release/version-form.ts';
import type { PlanOptions } from '../commands/upgrade-options.ts';

/** The masters, or the nodes of one pool. */
export type Subject = { role: 'master'; pool?: undefined } | { role: 'node'; pool: PoolConfig };

/** Reads the metadata that the user gave for a subject, rendered for a version. */
export type UserMetadata = (subject: Subject, version?: string) => Promise<MetadataValue[]>;

const LONGEST_VERSION = 'v1.100.100-alpha.10.10000+0123456789abcd';

export const setName = ({ pool }: Subject) => pool?.name ?? 'master';

export function userMetadata(
  spec: Spec,
  options: Pick<PlanOptions, 'metadataFromFile'>,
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

/** Refuses whatever is wrong with the user's own files, before any request is made. */
export async function checkUserMetadata(spec: Spec, subjects: Subject[], read: UserMetadata): Promise<void> {
  const version = spec.version && isVersion(spec.version) ? spec.version : LONGEST_VERSION;
  const findings: Finding[] = [];
  for (const subject of subjects) {
    findings.push(...fitMetadata(setName(subject), await read(subject, version), spec.limit).findings);
  }
  refuseOnErrors(findings);
}
