import { createHash } from 'node:crypto';
import type { Spec } from '../config/spec.ts';
import { by, isMapping, omit, unique, when } from '../core/collections.ts';
import { unless } from '../core/errors.ts';
import { counted } from '../core/words.ts';
import { locate, nameOf, pathOf } from '../gce/paths.ts';
import type { InstanceProperties } from '../gce/types.ts';
import { STAMP_LABEL } from '../machine/body.ts';
import { digestOf } from '../machine/properties.ts';
import { subjectsOf, userMetadata } from '../machine/user-metadata.ts';
import type { Impact } from '../preflight/impact.ts';

// What makes two plans the same. It comes from the Impact, so it holds for every command. Each fact is a
// phrase for a person to read, and has only a digest of whatever could be secret.

/** The order of a mapping's keys makes no difference. */
export function fingerprint(value: unknown): string {
  const sorted = (_: string, item: unknown) =>
    isMapping(item) ? Object.fromEntries(Object.entries(item).sort(by(([key]) => key))) : item;
  return createHash('sha256').update(JSON.stringify(value, sorted)).digest('hex').slice(0, 16);
}

/** Each plan gives a master a new stamp. */
const contentOf = (vm: InstanceProperties) =>
  digestOf({ ...vm, labels: omit(vm.labels ?? {}, STAMP_LABEL) }).slice(0, 16);

/** All that it does, which a plan that has not been begun must do exactly. */
export function stepsOf(impact: Impact): string[] {
  const { creates, deletes, drains, resizes, resources } = impact;
  return unique([
    ...moves(impact),
    ...creates.map(
      ({ name, count, zones, properties }) =>
        `create ${counted(count, 'VM')} of ${name} (${contentOf(properties)}) in ${zones.join(', ')}`,
    ),
    ...drains.map(({ node }) => `drain ${node.metadata.name}`),
    ...deletes.map(({ name, id }) => `delete VM ${name} (id ${id})`),
    ...resizes.map((path) => `resize ${pathOf(path)}`),
    ...resources.map(({ verb, path }) => `${verb} ${pathOf(path)}`),
  ]);
}

/** What a plan cannot draft in advance. */
export interface Unforeseen {
  byVersionOnly?: boolean;
  newGroups?: string[];
}

const created = ({ resources }: Impact, collection: string) =>
  resources.flatMap(({ verb, path }) =>
    when(verb === 'create' && locate(path).collection === collection, nameOf(path)),
  );

/** A new group starts at the masters' version, and then follows them. */
export const newGroupsOf = (impact: Impact) => created(impact, 'instanceGroupManagers');

/** Where it ends, and what it deletes. A run that is resumed has fewer of these left, and never another. */
export function goalsOf(impact: Impact, { byVersionOnly, newGroups = [] }: Unforeseen): string[] {
  const replacements = impact.creates.filter(
    ({ replaces, group = '' }) => replaces && !byVersionOnly && !newGroups.includes(nameOf(group)),
  );
  const toMake = created(impact, 'instanceTemplates');
  return unique([
    ...moves({ versions: impact.versions.filter(({ name }) => !newGroups.includes(name)) }),
    ...impact.losses,
    ...replacements.flatMap(({ name, group, properties }) => [
      ...when(group, `give ${nameOf(group ?? '')} the template ${name}`),
      // A template that exists cannot change, and is read back with Compute Engine's defaults added.
      ...when(
        !group || toMake.includes(name),
        `give ${nameOf(group ?? name)} the template with digest ${contentOf(properties)}`,
      ),
    ]),
    ...impact.resources
      // A template goes once nothing needs it.
      .filter(
        ({ verb, path }) => verb.startsWith('delete') && locate(path).collection !== 'instanceTemplates',
      )
      .map(({ path }) => `delete ${pathOf(path)}`),
  ]);
}

const moves = ({ versions }: Pick<Impact, 'versions'>) =>
  versions.map(({ role, name, to }) => `take ${role === 'master' ? 'the masters' : name} to ${to}`);

/** How this user reaches the cluster, and when this one run is to pause, are no part of a plan. */
const PERSONAL = ['file', 'dir', 'declared', 'given', 'state', 'context', 'version'];
const PAUSES = ['pauseAfter', 'maxDuration'];

/** The digests of what the user gave, by name. */
export async function inputsOf(
  spec: Spec,
  options: { metadataFromFile?: string[] },
  cwd: string,
): Promise<Record<string, string>> {
  const { upgrade, registry, etcd, network } = spec;
  const settings = {
    ...omit(spec, ...PERSONAL),
    upgrade: omit(upgrade, ...PAUSES),
    registry: registry && omit(registry, 'username', 'password'),
    network: omit(network, 'proxyUrl'),
    etcd: omit(etcd, 'ca', 'cert', 'key'),
  };
  const inputs = { 'the settings': fingerprint(settings) };
  const read = userMetadata(spec, options, cwd);
  for (const subject of subjectsOf(spec, spec.nodePools)) {
    // The version is among the steps. Files that cannot be read have already refused a run that needs them.
    const values = (await unless(['refused'], read(subject, 'v1.0.0'))) ?? [];
    const whose = subject.pool ? `pool ${subject.pool.name}` : 'the masters';
    Object.assign(inputs, {
      [`the scripts of ${whose}`]: fingerprint(values.map(({ key, text }) => [key, text])),
    });
  }
  return inputs;
}
