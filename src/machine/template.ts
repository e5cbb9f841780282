import { bootOf } from '../boot/boot.ts';
import { failure, KuberollError, orFailure } from '../core/errors.ts';
import { orWarn, say } from '../core/report.ts';
import { liveMetadata, withMetadata } from '../gce/metadata.ts';
import { LONGEST_NAME } from '../gce/names.ts';
import { inGlobal, inRegion, parentOf, pathOf } from '../gce/paths.ts';
import type {
  InstanceGroupManager,
  InstanceProperties,
  InstanceTemplate,
  TemplateBody,
} from '../gce/types.ts';
import type { Reader, Session } from '../session/session.ts';
import { digestOf, makesSameVms } from './properties.ts';

const HASH_LENGTH = 8;
/** So many characters of a long name are kept before its hash. */
export const KEPT_LENGTH = LONGEST_NAME - HASH_LENGTH - 1;

export const masterStem = (cluster: string) => `${cluster}-master-template`;

/** A template could not be named or made. `upgrade.sh` has an exit code of its own for that. */
export class TemplateFailure extends KuberollError {}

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

/** The names to try, in order: the original script's if it fits, then that with a hash of the content. */
export function templateNames(stem: string, version: string | undefined, digest: string): string[] {
  const plain = version ? `${stem}-${version.toLowerCase().replace(/[.+]/g, '-')}` : stem;
  const hashed = `${plain.slice(0, KEPT_LENGTH).replace(/-+$/, '')}-${digest.slice(0, HASH_LENGTH)}`;
  return version && plain.length <= LONGEST_NAME && !plain.endsWith('-') ? [plain, hashed] : [hashed];
}

interface Naming extends Omit<TemplateBody, 'name'> {
  /** Such as `kubernetes-minion-template`. */
  stem: string;
  version?: string;
  /** The region of a regional template, whose clone must stay there. */
  region?: string;
}

/** Names the templates of one plan. One that makes the same VMs is reused, and no name is given to two. */
export class TemplateNamer {
  readonly #named = new Map<string, NamedTemplate>();

  constructor(private readonly reader: Reader) {}

  async name({ stem, version, region, description, properties }: Naming): Promise<NamedTemplate> {
    const { compute, spec } = this.reader;
    const names = templateNames(stem, version, digestOf(properties));
    for (const name of names) {
      const path = region
        ? inRegion(spec.project, region, 'instanceTemplates', name)
        : inGlobal(spec.project, 'instanceTemplates', name);
      const found = this.#named.has(path) ? undefined : await compute.find<InstanceTemplate>(path);
      const fresh = {
        path,
        body: { name, description, properties: withOwnSecret(properties) },
        exists: false,
      };
      const holder = this.#named.get(path) ?? (found ? existingTemplate(found) : fresh);
      this.#named.set(path, holder);
      if (makesSameVms(holder.body.properties, properties, name === names.at(-1))) return holder;
    }
    const message = `Instance template ${names.at(-1)} exists, and is not what its name says.`;
    throw new TemplateFailure('name-taken', message, { remedy: 'Delete it if no group uses it.' });
  }
}

function withOwnSecret(properties: InstanceProperties): InstanceProperties {
  const { secret } = bootOf(properties);
  return secret
    ? withMetadata(properties, liveMetadata(properties).set(secret.key, secret.generate()))
    : properties;
}

/** Makes the template if the plan found none, and answers with the one that is there. */
export async function ensureTemplate(
  session: Session,
  { path, body, exists }: NamedTemplate,
): Promise<TemplateBody> {
  const { compute, emit } = session;
  const refusal = exists ? undefined : await orFailure(compute.insert(parentOf(path), body));
  if (refusal && refusal.code !== 'already-exists')
    throw new TemplateFailure(refusal.code, refusal.message, refusal);
  // If an earlier run's request won, its join token is the one.
  const template = refusal ? await compute.get<InstanceTemplate>(path) : body;
  if (!makesSameVms(template.properties, body.properties, true)) {
    throw failure(
      'plan-stale',
      `Something else has just made a different ${body.name}.`,
      'Run the same command again.',
    );
  }
  emit({ kind: 'template', name: body.name, created: !exists });
  return template;
}

/** Deletes the templates that no rollback needs any more, unless a group uses them. A failure only warns. */
export function deleteTemplates(
  session: Session,
  find: () => Promise<string[]>,
  onDeleted?: (path: string) => void,
): Promise<void> {
  const { compute, spec } = session;
  return orWarn(session, 'template-kept', 'The next upgrade will try again to delete it.', async () => {
    const paths = await find();
    if (paths.length === 0) return;
    const managers = await compute.listEverywhere<InstanceGroupManager>(
      spec.project,
      'instanceGroupManagers',
    );
    const inUse = managers
      .flatMap((manager) => [manager, ...(manager.versions ?? [])])
      .map(({ instanceTemplate = '' }) => pathOf(instanceTemplate));
    for (const path of paths.filter((candidate) => !inUse.includes(candidate))) {
      const template = await compute.find<InstanceTemplate>(path);
      if (template) {
        // The secret goes first: once the template is gone, nothing says which one was its own.
        await bootOf(template.properties).secret?.revoke(session);
        await compute.delete(path);
        say(session, path, 'deleted, since no rollback needs it any more');
      }
      onDeleted?.(path);
    }
  });
}
