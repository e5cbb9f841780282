import { JOIN_TOKEN_KEY, newJoinToken } from '../boot/kubeadm/token.ts';
import { failure, type KuberollError } from '../core/errors.ts';
import type { Compute } from '../gce/compute.ts';
import { inGlobal, pathOf } from '../gce/paths.ts';
import type { InstanceProperties, InstanceTemplate, TemplateBody } from '../gce/types.ts';
import { LONGEST_NAME } from '../gce/names.ts';
import { digestOf, liveMetadata, withMetadata } from './properties.ts';

const HASH_LENGTH = 8;
/** So many characters of a long name are kept before its hash. */
export const KEPT_LENGTH = LONGEST_NAME - HASH_LENGTH - 1;

export const masterStem = (cluster: string) => `${cluster}-master-template`;

/** The names to try, in order: the original script's if it fits, then that with a hash of the content. */
export function templateNames(stem: string, version: string | undefined, digest: string): string[] {
  const plain = version ? `${stem}-${version.toLowerCase().replace(/[.+]/g, '-')}` : stem;
  const hashed = `${plain.slice(0, KEPT_LENGTH).replace(/-+$/, '')}-${digest.slice(0, HASH_LENGTH)}`;
  return version && plain.length <= LONGEST_NAME && !plain.endsWith('-') ? [plain, hashed] : [hashed];
}

export function namesTaken(names: string[]): KuberollError {
  const message = `Instance template ${names.at(-1)} exists, and is not what its name says.`;
  return failure('name-taken', message, 'Delete it if no group uses it.');
}

export interface NamedTemplate {
  path: string;
  body: TemplateBody;
  exists: boolean;
}

export function existingTemplate({
  selfLink,
  name,
  description,
  properties,
}: InstanceTemplate): NamedTemplate {
  return { path: pathOf(selfLink), body: { name, description, properties }, exists: true };
}

export interface Naming {
  /** Such as `kubernetes-minion-template`. */
  stem: string;
  version?: string;
  properties: InstanceProperties;
  /** The template that this one was cloned from. */
  live?: InstanceTemplate;
}

/** Names the templates of one plan. An identical template is reused, and no name is given to two. */
export class TemplateNamer {
  readonly #named = new Map<string, NamedTemplate>();

  constructor(
    private readonly compute: Compute,
    private readonly project: string,
  ) {}

  async name({ stem, version, properties, live }: Naming): Promise<NamedTemplate> {
    const digest = digestOf(properties);
    if (live && digestOf(live.properties) === digest) return existingTemplate(live);
    const names = templateNames(stem, version, digest);
    for (const name of names) {
      const path = inGlobal(this.project, 'instanceTemplates', name);
      const body = { name, description: live?.description, properties: withOwnToken(properties) };
      const holder = this.#named.get(path) ?? (await this.#find(path)) ?? { path, body, exists: false };
      this.#named.set(path, holder);
      if (digestOf(holder.body.properties) === digest) return holder;
    }
    throw namesTaken(names);
  }

  async #find(path: string): Promise<NamedTemplate | undefined> {
    const template = await this.compute.find<InstanceTemplate>(path);
    return template && existingTemplate(template);
  }
}

/** Each template has a join token of its own, so that it can be revoked with it. */
function withOwnToken(properties: InstanceProperties): InstanceProperties {
  const metadata = liveMetadata(properties);
  return metadata.has(JOIN_TOKEN_KEY)
    ? withMetadata(properties, metadata.set(JOIN_TOKEN_KEY, newJoinToken()))
    : properties;
}
