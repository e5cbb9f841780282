import { JOIN_TOKEN_KEY, joinTokenSecret, joinTokenSecretName } from '../boot/kubeadm/token.ts';
import { failure, hasCode, KuberollError, unless } from '../core/errors.ts';
import { say, warn } from '../core/report.ts';
import { templateOf } from '../gce/groups.ts';
import { nameOf, parentOf, pathOf } from '../gce/paths.ts';
import {
  type InstanceGroupManager,
  type InstanceTemplate,
  metadataValue,
  type TemplateBody,
} from '../gce/types.ts';
import type { GroupPlan, NodePlan } from './types.ts';
import { stemOf } from '../cluster/groups.ts';
import type { Session } from '../session/session.ts';
import type { NamedTemplate } from '../machine/template.ts';
import { digestOf } from '../machine/properties.ts';

const SECRETS = '/api/v1/namespaces/kube-system/secrets';

/** Makes the template if the plan found none, and answers with the one that is there. */
export async function ensureTemplate(
  { compute, emit }: Session,
  { path, body, exists }: NamedTemplate,
): Promise<TemplateBody> {
  let template = body;
  try {
    if (!exists) await compute.insert(parentOf(path), body);
  } catch (error) {
    if (!hasCode(error, 'already-exists')) throw error;
    template = await compute.get<InstanceTemplate>(path);
    if (digestOf(template.properties) !== digestOf(body.properties)) {
      throw failure(
        'plan-stale',
        `Something else has just made a different ${body.name}.`,
        'Run the same command again.',
      );
    }
  }
  emit({ kind: 'template', name: body.name, created: !exists });
  return template;
}

export async function ensureJoinToken({ kube }: Session, { name, properties }: TemplateBody): Promise<void> {
  const token = metadataValue(properties, JOIN_TOKEN_KEY);
  if (!token || (await kube.find(`${SECRETS}/${joinTokenSecretName(token)}`))) return;
  await unless(['conflict'], kube.create(SECRETS, joinTokenSecret(token, name)));
}

/** The templates of this roll that are ours to delete one day. An adopted group's first is its owner's. */
export function ownedTemplates({ spec }: Session, { group, target, record }: GroupPlan): string[] {
  const isOurs = !group.pool.group && nameOf(record.former).startsWith(stemOf(spec, group));
  return [
    ...(isOurs ? [record.former] : []),
    ...(templateOf(group.manager) === target.path ? [] : [target.path]),
  ];
}

/** Deletes what earlier upgrades left for a rollback that can no longer be asked for. A failure only warns. */
export async function deleteSpentTemplates(session: Session, { journal, groups }: NodePlan): Promise<void> {
  const { compute, kube, spec } = session;
  const kept = Object.values(journal.content.groups).flatMap(({ former, target }) => [former, target]);
  const spent = Object.entries(journal.content.templates).filter(
    ([path, pool]) => !kept.includes(path) && groups.some(({ group }) => group.pool.name === pool),
  );
  if (spent.length === 0) return;
  try {
    const managers = await compute.listEverywhere<InstanceGroupManager>(
      spec.project,
      'instanceGroupManagers',
    );
    const inUse = managers
      .flatMap(({ instanceTemplate = '', versions = [] }) => [
        instanceTemplate,
        ...versions.map((version) => version.instanceTemplate),
      ])
      .map(pathOf);
    for (const [path] of spent.filter(([candidate]) => !inUse.includes(candidate))) {
      const template = await compute.find<InstanceTemplate>(path);
      // The token goes first: once the template is gone, nothing says which token was its own.
      const token = template && metadataValue(template.properties, JOIN_TOKEN_KEY);
      if (token) await kube.delete(`${SECRETS}/${joinTokenSecretName(token)}`);
      if (template) await compute.delete(path);
      if (template) say(session, template.name, 'deleted, being two upgrades old');
      delete journal.content.templates[path];
    }
  } catch (error) {
    if (!(error instanceof KuberollError)) throw error;
    warn(session, 'template-kept', error, 'The next upgrade will try again to delete it.');
  }
}
