import { bootOf } from '../boot/boot.ts';
import { type Group, stemOf } from '../cluster/groups.ts';
import { failure } from '../core/errors.ts';
import { liveMetadata } from '../gce/metadata.ts';
import { locate } from '../gce/paths.ts';
import type { InstanceTemplate, TemplateBody } from '../gce/types.ts';
import { type Drafting, draftTemplate, type Target } from '../machine/draft.ts';
import { digestOf } from '../machine/properties.ts';
import { existingTemplate } from '../machine/template.ts';
import { unpack } from '../shell/unpack.ts';
import type { GroupTarget } from './types.ts';

/** A new template, cloned from the group's own. */
export async function draftTarget(drafting: Drafting, group: Group, running?: string): Promise<Target> {
  const { pool, template: live } = group;
  const { properties, ...draft } = await draftTemplate(
    drafting,
    { role: 'node', pool },
    live.properties,
    running && asWritten(running, live),
  );
  if (digestOf(live.properties) === digestOf(properties)) return { ...draft, ...existingTemplate(live) };
  const naming = {
    stem: stemOf(drafting.cluster.spec, group),
    version: draft.version,
    region: locate(live.selfLink).region,
    description: live.description,
    properties,
  };
  return { ...draft, ...(await drafting.namer.name(naming)) };
}

/** A kubelet reports its distribution's build, as in v1.34.3+k3s1. A script that adds that itself must not get it twice. */
function asWritten(reported: string, { properties }: TemplateBody): string {
  const isWhole = [...liveMetadata(properties).values()].some((text) =>
    (unpack(text) ?? text).includes(reported),
  );
  return isWhole ? reported : reported.replace(/\+.*/, '');
}

/** In order, so that the same group gets the plain name on every run. Groups that share a template share its target. */
export async function targetEach(
  groups: Group[],
  targetOf: (group: Group) => Promise<Target>,
): Promise<GroupTarget[]> {
  const groupTargets: GroupTarget[] = [];
  for (const group of groups) {
    const target = await targetOf(group);
    groupTargets.push({
      group,
      target: groupTargets.find((other) => other.target.path === target.path)?.target ?? target,
    });
  }
  return groupTargets;
}

/** A template taken as it is. `version` counts only where its metadata does not tell. */
export function targetAsIs(template: InstanceTemplate, version?: string): Target {
  return {
    ...existingTemplate(template),
    version: bootOf(template.properties).version ?? version,
    entries: [],
    findings: [],
  };
}

export function ownTemplate(group: Group, version?: string): Target {
  const target = targetAsIs(group.template, version);
  if (version === undefined || target.version === version) return target;
  const remedy = 'With --to-group-template, change the template first, or leave the version out.';
  throw failure(
    'version-conflict',
    `${group.name} names ${target.body.name}, which boots ${target.version}, not ${version}.`,
    remedy,
  );
}
