import { once } from '../core/collections.ts';
import { error, type Finding } from '../core/findings.ts';
import { membersOn } from '../etcd/match.ts';
import type { PlanOptions } from '../commands/upgrade-options.ts';
import type { Session } from '../session/session.ts';
import type { Draft, Drafting } from '../machine/draft.ts';
import { assess, idlePlan, type Outline } from './assess.ts';
import { chooseEtcd, type EtcdChoice, runningEtcd } from './etcd-pins.ts';
import { bootOf, hostOf } from '../cluster/masters.ts';
import { type SeenEtcd, tryEtcds } from './observe.ts';
import type { Replacement, UpgradeRecord } from '../state/masters.ts';
import { noMaster, standing, type Survey } from './survey.ts';
import { draftMaster, isSame, Targets } from './targets.ts';
import type { MasterPlan } from './types.ts';

export async function planMasterUpgrade(
  given: Drafting,
  options: PlanOptions,
  survey: Survey,
): Promise<MasterPlan> {
  const { session, boots } = given;
  const { open, record } = survey;
  record.assertAtRest(...(open?.state === 'rolling' ? (['upgrade'] as const) : []));
  const before = await Promise.all(survey.masters.map((master) => standing(session, survey, master)));
  const [first = noMaster(session)] = before;
  const etcds = once(() => tryEtcds(session, survey));
  const upgrade: UpgradeRecord = {
    state: 'rolling',
    startedAt: new Date(session.clock.now()).toISOString(),
    ...open,
    withNodes: options.only === undefined,
    allowEtcdUpgrade: Boolean(options.allowEtcdUpgrade || open?.allowEtcdUpgrade),
    masters: before,
  };
  // The cluster file of a stopped upgrade may still name the version that it is leaving.
  const asked = open && !options.version && given.version === first.formerVersion ? undefined : given.version;
  const outline: Outline = { kind: 'upgrade', upgrade, templates: [], etcd: {}, findings: [] };
  if (open && !asked && (await asksNothing({ ...given, version: undefined }, options, first))) {
    return assess(session, survey, await etcds(), outline);
  }

  const drafting = { ...given, version: asked ?? (open && first.version) };
  const running = async (master: Replacement) => learnEtcd(session, survey, await etcds(), master);
  const aimed = await aimAll(drafting, upgrade, running, options.renewCertificates === true);
  if (!open && aimed.templates.length === 0) return idlePlan('upgrade', survey);
  const findings = [...aimed.findings, ...checkRenewal(options, first)];
  return assess(session, survey, await etcds(), { ...outline, ...aimed, build: boots.localBuild, findings });
}

/** Gives each master of `upgrade` its target. An upgrade that was aborted may have left them on different etcds. */
async function aimAll(
  drafting: Drafting,
  upgrade: UpgradeRecord,
  learn: (master: Replacement) => ReturnType<typeof runningEtcd>,
  force: boolean,
): Promise<Pick<Outline, 'templates' | 'etcd' | 'findings'>> {
  const targets = new Targets(drafting.session);
  const isAllowed = upgrade.allowEtcdUpgrade;
  const choices: EtcdChoice[] = [];
  for (const [index, master] of upgrade.masters.entries()) {
    const running = async () => (master.etcd ??= await learn(master));
    const etcd = await chooseEtcd(drafting, {
      live: master.former,
      running,
      from: master.formerVersion,
      isAllowed,
    });
    choices.push(etcd);
    upgrade.irreversible ??= etcd.irreversible;
    upgrade.masters[index] = await targets.aim(master, await draftFor(drafting, master, etcd), force);
  }
  return {
    templates: targets.templates,
    etcd: choices.find(({ irreversible }) => irreversible) ?? choices[0] ?? {},
    findings: [...targets.findings, ...choices.flatMap(({ findings }) => findings)],
  };
}

async function draftFor(drafting: Drafting, master: Replacement, etcd: EtcdChoice): Promise<Draft> {
  const { formerVersion } = master;
  if (drafting.boots.localBuild)
    return { ...(await draftMaster(drafting, master, etcd)), version: drafting.version };
  // A master that already runs the version keeps its binaries and scripts, wherever they came from.
  const version = drafting.version === formerVersion ? undefined : drafting.version;
  return {
    ...(await draftMaster({ ...drafting, version }, master, etcd)),
    version: version ?? formerVersion,
  };
}

/** A bare rerun carries on from the saved bodies. */
async function asksNothing(drafting: Drafting, options: PlanOptions, master: Replacement): Promise<boolean> {
  if (options.allowEtcdUpgrade || options.renewCertificates) return false;
  return isSame(master.former, (await draftMaster(drafting, master)).properties);
}

async function learnEtcd(
  session: Session,
  { cluster }: Survey,
  etcds: SeenEtcd[] | Error,
  { path, former }: Replacement,
) {
  const [main] = Array.isArray(etcds) ? etcds : [];
  const [member] = main ? membersOn(main.view, hostOf({ path, vm: former })) : [];
  return runningEtcd(session, { path, vm: former }, cluster !== undefined, member?.version);
}

function checkRenewal({ renewCertificates }: PlanOptions, { former }: Replacement): Finding[] {
  if (!renewCertificates || bootOf(former) === 'kubeadm') return [];
  const message = `${former.name} takes its certificates from kube-env and its data disk, so replacing it renews none.`;
  return [
    error(
      'certificates',
      message,
      'Leave out --renew-certificates: it is for clusters that `kuberoll up` made.',
    ),
  ];
}
