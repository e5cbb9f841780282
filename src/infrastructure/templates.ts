import { kubeadmMetadata } from '../boot/kubeadm/metadata.ts';
import type { ClusterFacts } from '../boot/kubeadm/record.ts';
import { newJoinToken } from '../boot/kubeadm/token.ts';
import type { Spec } from '../config/spec.ts';
import { refuseOnErrors } from '../core/errors.ts';
import { isOwnedBy, markOf } from '../gce/ownership.ts';
import { inGlobal, pathOf } from '../gce/paths.ts';
import type { InstanceProperties, InstanceTemplate } from '../gce/types.ts';
import type { Checksums } from '../release/artifacts/checksums.ts';
import { architectureOf } from '../release/artifacts/resolve.ts';
import type { Inventory } from './inventory.ts';
import { prefixOf } from '../cluster/groups.ts';
import type { Subject, UserMetadata } from '../machine/user-metadata.ts';
import {
  existingTemplate,
  masterStem,
  type NamedTemplate,
  namesTaken,
  templateNames,
} from '../machine/template.ts';
import { digestOf, withMetadata } from '../machine/properties.ts';
import { fitRole } from './offline.ts';
import type { RolePlan } from './roles.ts';

export interface Rendering {
  version: string;
  facts: ClusterFacts;
  checksums: Checksums;
  userMetadata: UserMetadata;
}

export const stemOf = (spec: Spec, { pool }: Subject) =>
  pool ? `${prefixOf(spec, pool)}-template` : masterStem(spec.name);

/** A role's template: the one that it runs, one that an earlier run made for it, or a new one. */
export async function templateFor(
  spec: Spec,
  role: RolePlan,
  inventory: Inventory,
  rendering: Rendering,
): Promise<NamedTemplate> {
  if (role.running) return existingTemplate(role.running);
  const properties = await render(spec, role, rendering);
  const names = templateNames(stemOf(spec, role.subject), rendering.version, digestOf(properties));
  for (const name of names) {
    const path = inGlobal(spec.project, 'instanceTemplates', name);
    const found = inventory.find<InstanceTemplate>(path);
    if (!found) return { path, body: { name, description: markOf(spec), properties }, exists: false };
    if (isOwnedBy(spec, found) && makesTheSame(found.properties, properties)) return existingTemplate(found);
  }
  throw namesTaken(names);
}

async function render(
  spec: Spec,
  { subject, properties }: RolePlan,
  rendering: Rendering,
): Promise<InstanceProperties> {
  const { version, facts, checksums, userMetadata } = rendering;
  const ours = kubeadmMetadata(spec, {
    role: subject.role,
    pool: subject.pool?.name,
    version,
    architecture: architectureOf(properties.machineType),
    facts,
    checksums,
    joinToken: newJoinToken(),
  });
  const { entries, findings } = fitRole(spec, subject, ours, await userMetadata(subject, version));
  refuseOnErrors(findings);
  return withMetadata(
    properties,
    entries.map(({ key, value }) => [key, value]),
  );
}

/** A template that is read back has defaults that were never sent, and a join token of its own. */
function makesTheSame(live: InstanceProperties, wanted: InstanceProperties): boolean {
  const comparable = (properties: InstanceProperties) => ({
    ...properties,
    // What is left out of the wanted one would otherwise go unnoticed.
    isSpot: properties.scheduling?.preemptible ?? false,
    isPublic: Boolean(properties.networkInterfaces?.[0]?.accessConfigs?.length),
    labelCount: Object.keys(properties.labels ?? {}).length,
    metadata: digestOf({ machineType: '', metadata: properties.metadata }),
  });
  return includes(comparable(live), comparable(wanted));
}

function includes(live: unknown, wanted: unknown): boolean {
  if (typeof wanted === 'string') return typeof live === 'string' && pathOf(live) === pathOf(wanted);
  if (typeof wanted !== 'object' || wanted === null) return (live ?? false) === (wanted ?? false);
  if (typeof live !== 'object' || live === null) return false;
  if (Array.isArray(live) && Array.isArray(wanted) && live.length !== wanted.length) return false;
  return Object.entries(wanted).every(([key, value]) =>
    includes((live as Record<string, unknown>)[key], value),
  );
}
