import { randomBytes } from 'node:crypto';
import type { Finding } from '../core/findings.ts';
import { markOf } from '../gce/ownership.ts';
import { inGlobal } from '../gce/paths.ts';
import type { InstanceProperties, InstanceTemplate } from '../gce/types.ts';
import type { Session } from '../session/session.ts';
import { differences } from '../machine/difference.ts';
import { type Draft, type Drafting, draftTemplate } from '../machine/draft.ts';
import { masterStem, namesTaken, templateNames } from '../machine/template.ts';
import { digestOf } from '../machine/properties.ts';
import { bodyFrom, propertiesOf, STAMP_LABEL, TEMPLATE_LABEL, type VmBody } from '../machine/body.ts';
import type { EtcdChoice } from './etcd-pins.ts';
import type { Replacement } from '../state/masters.ts';
import type { MasterPlan } from './types.ts';

export const isSame = (body: VmBody, properties: InstanceProperties) =>
  digestOf(propertiesOf(body)) === digestOf(properties);

export function draftMaster(
  drafting: Drafting,
  { former, formerVersion }: Replacement,
  etcd?: EtcdChoice,
): Promise<Draft> {
  const live = propertiesOf(former);
  return draftTemplate(drafting, { role: 'master' }, etcd?.applyTo(live) ?? live, formerVersion);
}

/** Gives each master its target, and collects the templates that those come from. */
export class Targets {
  readonly templates: MasterPlan['templates'] = [];
  readonly findings: Finding[] = [];

  constructor(private readonly session: Session) {}

  /** A target that an earlier run saved is kept, stamp and all, if it is still what is asked for. */
  async aim(master: Replacement, draft: Draft, force: boolean): Promise<Replacement> {
    const { former, target } = master;
    const wasAimed = target.labels?.[STAMP_LABEL] !== former.labels?.[STAMP_LABEL];
    const isUnchanged = isSame(target, draft.properties);
    if (isUnchanged && !wasAimed && !force) return master;
    const name = await this.#templateFor(draft, former);
    if (isUnchanged && wasAimed) return master;
    const labels = { [TEMPLATE_LABEL]: name, [STAMP_LABEL]: randomBytes(6).toString('hex') };
    return { ...master, version: draft.version, target: bodyFrom(draft.properties, former, labels) };
  }

  async #templateFor({ properties, version, entries, findings }: Draft, former: VmBody): Promise<string> {
    const { compute, spec } = this.session;
    // The API adds defaults of its own to a template, so only what an upgrade can change is compared.
    const fits = (other: InstanceProperties) => differences(other, properties).length === 0;
    const names = templateNames(masterStem(this.session.spec.name), version, digestOf(properties));
    for (const name of names) {
      const path = inGlobal(spec.project, 'instanceTemplates', name);
      const planned = this.templates.find((template) => template.path === path);
      if (planned && fits(planned.body.properties)) return name;
      const found = planned?.body ?? (await compute.find<InstanceTemplate>(path));
      if (found && !fits(found.properties)) continue;
      const exists = found !== undefined;
      const summary = {
        role: 'master' as const,
        name,
        from: former.labels?.[TEMPLATE_LABEL] ?? former.name,
        exists,
        version,
        differences: differences(propertiesOf(former), properties),
        metadata: entries.map(({ value, set, ...measured }) => measured),
      };
      this.templates.push({ path, exists, summary, body: { name, description: markOf(spec), properties } });
      this.findings.push(...findings);
      return name;
    }
    throw namesTaken(names);
  }
}
