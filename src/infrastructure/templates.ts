import { type ClusterFacts, newJoinToken, renderMetadata } from '../boot/new-cluster.ts';
import { prefixOf } from '../cluster/groups.ts';
import type { Spec } from '../config/spec.ts';
import { refuseOnErrors } from '../core/errors.ts';
import { onceAccountsAreKnown } from '../gce/accounts.ts';
import { ownershipDescription } from '../gce/ownership.ts';
import type { InstanceTemplate, TemplateBody } from '../gce/types.ts';
import { withEntries } from '../machine/draft.ts';
import { ensureTemplate, masterStem, TemplateNamer } from '../machine/template.ts';
import type { Subject, UserMetadata } from '../machine/user-metadata.ts';
import type { Checksums } from '../release/artifacts/checksums.ts';
import { architectureOf } from '../release/artifacts/resolve.ts';
import type { Session } from '../session/session.ts';
import { fitRole } from './offline.ts';
import type { RolePlan } from './roles.ts';

export interface Rendering {
  version: string;
  facts: ClusterFacts;
  checksums: Checksums;
  userMetadata: UserMetadata;
}

export const templateStem = (spec: Spec, { pool }: Subject) =>
  pool ? `${prefixOf(spec, pool)}-template` : masterStem(spec.name);

/**
 * The template that a role runs, or one that is made for it now. Its metadata holds the cluster's addresses and
 * certificate authority, so it cannot be rendered before those exist. The plan measured it with stand-ins.
 */
export async function provideTemplate(
  session: Session,
  { subject, running, properties }: RolePlan,
  rendering: Rendering,
): Promise<TemplateBody> {
  if (running) return running;
  const { spec } = session;
  const { version, facts, checksums, userMetadata } = rendering;
  const architecture = architectureOf(properties.machineType);
  const ours = renderMetadata(spec, {
    role: subject.role,
    pool: subject.pool?.name,
    version,
    architecture,
    facts,
    checksums,
    joinToken: newJoinToken(),
  });
  const { entries, findings } = fitRole(spec, subject, ours, await userMetadata(subject, version));
  refuseOnErrors(findings);
  const naming = {
    stem: templateStem(spec, subject),
    version,
    description: ownershipDescription(spec),
    properties: withEntries(properties, entries),
  };
  const template = await new TemplateNamer(session).name(naming);
  await onceAccountsAreKnown(session, () => ensureTemplate(session, template));
  // Masters are made from it as it is read back, so that one made months later is like the first.
  return session.compute.get<InstanceTemplate>(template.path);
}
