import { KuberollError } from '../core/errors.ts';
import { say, warn } from '../core/report.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import { inGlobal } from '../gce/paths.ts';
import type { InstanceTemplate } from '../gce/types.ts';
import { TEMPLATE_LABEL } from '../machine/body.ts';
import type { UpgradeRecord } from '../state/masters.ts';
import type { Session } from '../session/session.ts';
import { KEPT_LENGTH, masterStem } from '../machine/template.ts';

/** Keeps the masters' templates, and those that a rollback would go back to. A failure only warns. */
export async function deleteSpentTemplates(session: Session, { masters }: UpgradeRecord): Promise<void> {
  const { compute, spec } = session;
  const kept = masters.flatMap(({ former, target }) =>
    [former, target].map(({ labels }) => labels?.[TEMPLATE_LABEL]),
  );
  const filter = `name eq "${masterStem(session.spec.name).slice(0, KEPT_LENGTH)}.*"`;
  try {
    const templates = await compute.list<InstanceTemplate>(inGlobal(spec.project, 'instanceTemplates'), {
      filter,
    });
    for (const template of templates.filter(
      (candidate) => isOwnedBy(spec, candidate) && !kept.includes(candidate.name),
    )) {
      await compute.delete(template.selfLink);
      say(session, template.name, 'deleted');
    }
  } catch (error) {
    if (!(error instanceof KuberollError)) throw error;
    warn(session, 'template-kept', error, 'The next upgrade will try again to delete it.');
  }
}
