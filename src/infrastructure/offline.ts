import { offlineMetadata } from '../boot/new-cluster.ts';
import { offlineVersion } from '../boot/stand-ins.ts';
import { prefixOf } from '../cluster/groups.ts';
import type { Spec } from '../config/spec.ts';
import { unique, when } from '../core/collections.ts';
import { Refusal } from '../core/errors.ts';
import { error, type Finding, warning } from '../core/findings.ts';
import { groupName, LONGEST_NAME, masterName } from '../gce/names.ts';
import { regionOf } from '../gce/paths.ts';
import { mostNodes } from '../machine/settings.ts';
import { machineOf, setName, type Subject, subjectsOf, type UserMetadata } from '../machine/user-metadata.ts';
import { fitMetadata, type Fitted } from '../metadata/fit.ts';
import type { MetadataValue } from '../metadata/value.ts';
import { groupSizes } from './groups.ts';

// All that can be judged before any request.

/** Our keys and the user's, minified and measured. The user's win. */
export function fitRole(
  spec: Spec,
  subject: Subject,
  ours: Record<string, string>,
  given: MetadataValue[],
): Fitted {
  const generated = Object.entries(ours)
    .filter(([key]) => !given.some((value) => value.key === key))
    .map(([key, text]): MetadataValue => ({ key, text, generated: true }));
  const { entries, findings } = fitMetadata(setName(subject), [...generated, ...given], spec.limit);
  const replaced = given
    .filter(({ key }) => key in ours)
    .map(({ key }) =>
      warning(
        'own-key',
        `${key} replaces kuberoll's own for ${setName(subject)}.`,
        'To add to the boot rather than replace it, use `steps.before` and `steps.after`.',
      ),
    );
  return { entries, findings: [...findings, ...replaced] };
}

/** With stand-ins, none of them shorter than what a live cluster will put in its place. */
export async function checkSizes(
  spec: Spec,
  subjects: Subject[],
  read: UserMetadata,
  version = offlineVersion(spec),
): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const subject of subjects) {
    const ours = offlineMetadata(spec, { role: subject.role, pool: subject.pool?.name, version });
    try {
      findings.push(...fitRole(spec, subject, ours, await read(subject, version)).findings);
    } catch (thrown) {
      if (!(thrown instanceof Refusal)) throw thrown;
      findings.push(...thrown.findings);
    }
  }
  return findings;
}

export function checkShape(spec: Spec): Finding[] {
  return [...checkMasters(spec), ...checkZones(spec), ...checkNames(spec), ...checkAutoscaling(spec)];
}

function checkMasters({ masters: { count } }: Spec): Finding[] {
  if (count === undefined || count === 1 || count === 3) return [];
  const remedy = 'Set masters.count to 1 or 3. Two would survive the loss of neither.';
  return [error('masters', `A cluster has one master or three, not ${count}.`, remedy)];
}

function checkAutoscaling({ nodePools }: Spec): Finding[] {
  return nodePools.flatMap(({ name, autoscaling, count, zones = [] }) => {
    if (!autoscaling) return [];
    const { min, max } = autoscaling;
    return [
      ...when(
        count !== undefined && (count < min || count > max),
        error(
          'autoscaler',
          `Pool ${name} would start with ${count} nodes, which is not from ${min} to ${max}.`,
          'Leave `count` out.',
        ),
      ),
      ...when(
        max < zones.length,
        error(
          'autoscaler',
          `Pool ${name} is in ${zones.length} zones, so a max of ${max} leaves one with no node.`,
          'Raise `autoscaling.max`, or name fewer zones.',
        ),
      ),
    ];
  });
}

function checkZones(spec: Spec): Finding[] {
  const region = regionOf(spec.zone);
  const zones = unique(subjectsOf(spec).flatMap((subject) => machineOf(spec, subject).zones ?? []));
  return zones
    .filter((zone) => regionOf(zone) !== region)
    .map((zone) =>
      error(
        'zone',
        `${zone} is not in the cluster's region, ${region}.`,
        'Keep `zone` and all `zones` in one region.',
      ),
    );
}

function checkNames(spec: Spec): Finding[] {
  const pools = subjectsOf(spec).flatMap(({ pool }) => pool ?? []);
  const groups = pools.flatMap((pool) => {
    const most = groupSizes(pool, mostNodes(pool)).length;
    return unique([0, most - 2, most - 1])
      .filter((index) => index >= 0)
      .map((index) => groupName(prefixOf(spec, pool), index, most));
  });
  const tooLong = [masterName(spec.name, (spec.masters.count ?? 1) - 1), ...groups]
    .filter((name) => name.length > LONGEST_NAME)
    .map((name) => `${name} would have ${name.length} characters, and Compute Engine takes ${LONGEST_NAME}.`);

  const prefixes = [`${spec.name}-master`, ...pools.map((pool) => prefixOf(spec, pool))];
  const repeated = unique(prefixes.filter((prefix, index) => prefixes.indexOf(prefix) !== index)).map(
    (prefix) => `Two sets of machines would both be named ${prefix}.`,
  );
  const remedy = 'Change `name`, or the `name` or `prefix` of the pool.';
  return [...tooLong, ...repeated].map((message) => error('name', message, remedy));
}
