import { recognise } from '../boot/change.ts';
import { failure } from '../core/errors.ts';
import type { InstanceTemplate } from '../gce/types.ts';
import { type Group, stemOf } from '../cluster/groups.ts';
import { type Drafting, draftTemplate } from '../machine/draft.ts';
import { existingTemplate, TemplateNamer } from '../machine/template.ts';
import { liveMetadata } from '../machine/properties.ts';
import type { Aim, Target } from './types.ts';

/** A new template for each group, cloned from its own. `running` tells what a group's nodes report. */
export async function draftAims(
  drafting: Drafting,
  groups: Group[],
  running: (group: Group) => string | undefined,
): Promise<Aim[]> {
  const { compute, spec } = drafting.session;
  const namer = new TemplateNamer(compute, spec.project);
  const drafted = new Map<string, Target>();
  const aims: Aim[] = [];
  // In order, so that the same group gets the plain name on every run.
  for (const group of groups) {
    const { pool, template: live } = group;
    const stem = stemOf(spec, group);
    const key = `${stem} ${live.selfLink}`;
    let target = drafted.get(key);
    if (!target) {
      const { properties, ...draft } = await draftTemplate(
        drafting,
        { role: 'node', pool },
        live.properties,
        running(group),
      );
      target = { ...draft, ...(await namer.name({ stem, version: draft.version, properties, live })) };
      drafted.set(key, target);
    }
    aims.push({ group, target });
  }
  return aims;
}

/** A template taken as it is. `version` counts only where its metadata does not tell. */
export function targetAsIs(template: InstanceTemplate, version?: string): Target {
  const told = recognise(liveMetadata(template.properties));
  return {
    ...existingTemplate(template),
    boot: told.boot,
    version: told.version ?? version,
    entries: [],
    findings: [],
  };
}

export function aimAtOwnTemplate(group: Group, version?: string): Aim {
  const target = targetAsIs(group.template, version);
  if (version === undefined || target.version === version) return { group, target };
  throw failure(
    'version-conflict',
    `${group.name} names ${target.body.name}, which boots ${target.version}, not ${version}.`,
    'With --to-group-template, change the template first, or leave the version out.',
  );
}
