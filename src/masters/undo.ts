import { failure } from '../core/errors.ts';
import { error, type Finding } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { kubeletVersion } from '../kube/types.ts';
import { minorOf } from '../release/version.ts';
import type { Session } from '../session/session.ts';
import { assess, idlePlan } from './assess.ts';
import { revert } from '../machine/body.ts';
import { tryEtcds } from './observe.ts';
import type { UpgradeRecord } from '../state/masters.ts';
import { readBody } from './surroundings.ts';
import type { Survey } from './survey.ts';
import type { MasterPlan } from './types.ts';

export const restoreCommand = ({ backup = 'BACKUP' }: UpgradeRecord) =>
  `kuberoll etcd restore ${backup} --rollback`;

/** Back to the bodies that the last upgrade saved. `leaving` are the VMs of nodes that go back first. */
export async function planMasterRollback(
  session: Session,
  survey: Survey,
  leaving: string[],
): Promise<MasterPlan> {
  const { record, masters } = survey;
  record.assertAtRest('upgrade');
  const last = record.content.upgrade;
  if (!last || last.state === 'rolled-back') return idlePlan('rollback', survey);
  if (last.rewritten) {
    throw failure(
      'irreversible',
      `The masters cannot simply go back: ${last.irreversible}.`,
      `\`${restoreCommand(last)}\` takes them back with the data of that time, and loses every write since.`,
    );
  }
  const remaining = last.masters.filter(({ path }) => masters.some((master) => master.path === path));
  const upgrade: UpgradeRecord = {
    ...structuredClone({ ...last, masters: remaining }),
    state: 'rolling-back',
  };
  for (const { path, instance } of masters) {
    const entry = upgrade.masters.find((master) => master.path === path);
    if (entry && instance) entry.former = revert(await readBody(session, instance), entry.former);
  }
  const findings = checkNodesAhead(survey, remaining[0]?.formerVersion, leaving);
  return assess(session, survey, await tryEtcds(session, survey), {
    kind: 'rollback',
    upgrade,
    templates: [],
    etcd: {},
    findings,
  });
}

function checkNodesAhead(
  { cluster, masters }: Survey,
  version: string | undefined,
  leaving: string[],
): Finding[] {
  if (!cluster || !version) return [];
  const going = new Set([...leaving, ...masters.map(({ path }) => path)].map((vm) => cluster.nodes.of(vm)));
  const ahead = cluster.nodes
    .all()
    .filter((node) => !going.has(node) && minorOf(kubeletVersion(node) ?? version) > minorOf(version));
  if (ahead.length === 0) return [];
  const message = `Masters at ${version} would be older than ${listed(ahead.map(({ metadata }) => metadata.name))}.`;
  return [error('version-skew', message, 'Take the nodes back first, with `kuberoll rollback -N`.')];
}
