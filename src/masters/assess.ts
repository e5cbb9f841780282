import { unique } from '../core/collections.ts';
import type { KuberollError } from '../core/errors.ts';
import type { Finding } from '../core/findings.ts';
import { isSound } from '../etcd/view.ts';
import { compareVersions } from '../release/version.ts';
import type { Session } from '../session/session.ts';
import { checkMasters, type Due } from './checks/index.ts';
import { obstacleToRemaking } from '../preflight/machines.ts';
import { isMadeFrom } from '../cluster/masters.ts';
import { type Master, membershipsOf, type SeenEtcd } from './observe.ts';
import type { Replacement, UpgradeRecord } from '../state/masters.ts';
import { groupsHolding, unreservedAddresses } from './surroundings.ts';
import type { Survey } from './survey.ts';
import type { MasterPlan, MastersSummary } from './types.ts';

export interface Outline extends Pick<MasterPlan, 'kind' | 'templates' | 'build'> {
  upgrade: UpgradeRecord;
  etcd: MastersSummary['etcd'];
  findings: Finding[];
}

/** The body and version that a master is on its way to. */
export function goalOf({ state }: UpgradeRecord, master: Replacement) {
  return state === 'rolling'
    ? { body: master.target, version: master.version }
    : { body: master.former, version: master.formerVersion };
}

const oldest = (versions: (string | undefined)[]) =>
  versions.flatMap((version) => version ?? []).sort(compareVersions)[0];

export function idlePlan(kind: MasterPlan['kind'], { record, masters, cluster, open }: Survey): MasterPlan {
  const present = masters.filter(({ instance }) => instance).map(({ path }) => path);
  return {
    kind,
    record,
    resumed: Boolean(open),
    present,
    templates: [],
    hasApi: Boolean(cluster),
    version: oldest(masters.map(({ api }) => api.version)),
    findings: [],
  };
}

/** Puts the masters in order, notes what each must come back to, and runs the checks. */
export async function assess(
  session: Session,
  survey: Survey,
  etcds: SeenEtcd[] | KuberollError,
  outline: Outline,
): Promise<MasterPlan> {
  const { kind, upgrade, templates, build, etcd } = outline;
  const seen = Array.isArray(etcds) ? etcds : [];
  const pairs = survey.masters.flatMap((master) => {
    const entry = upgrade.masters.find(({ path }) => path === master.path);
    return entry ? { master, entry, ...goalOf(upgrade, entry) } : [];
  });
  await Promise.all(pairs.map(({ master, entry }) => noteSeat(session, survey, seen, master, entry)));
  pairs.sort((a, b) => urgency(a, seen) - urgency(b, seen));
  upgrade.masters = pairs.map(({ entry }) => entry);

  const due = pairs.filter(isDue);
  const reserve = await unreservedAddresses(
    session,
    due.flatMap(({ master }) => (master.instance ? master : [])),
  );
  const findings = await checkMasters({
    session,
    survey,
    kind,
    upgrade,
    due,
    etcds,
    isDrafted: templates.length > 0,
    isStaged: build !== undefined,
    makesTemplate: templates.some(({ exists }) => !exists),
    reserve,
  });
  const formers = due.map(({ entry }) => entry.former);
  const canPutBack =
    kind === 'upgrade' && !upgrade.irreversible && !(await obstacleToRemaking(session, formers));
  const summary: MastersSummary = {
    replace: due.map(({ master, entry, version }) => ({
      name: master.name,
      from: kind === 'upgrade' ? entry.formerVersion : entry.version,
      to: version,
    })),
    etcd: { from: etcd.from, to: etcd.to },
    downtime: survey.masters.length === 1,
    backup: seen.length > 0 ? ['disks', 'etcd'] : ['disks'],
    reserve: reserve.map(({ address }) => address),
    onFailure: canPutBack ? 'put-back' : 'stop',
  };
  const version = oldest(pairs.map((pair) => pair.version));
  return {
    ...idlePlan(kind, survey),
    upgrade,
    templates,
    build,
    version,
    summary,
    findings: [...outline.findings, ...findings],
  };
}

/** Adds to what an earlier run noted, which may have taken the master out of its groups, or lost sight of it. */
async function noteSeat(
  session: Session,
  { cluster, open }: Survey,
  etcds: SeenEtcd[],
  master: Master,
  entry: Replacement,
) {
  const groups = master.instance ? await groupsHolding(session, master.path) : [];
  entry.groups = unique([...(open ? entry.groups : []), ...groups]);
  entry.node ??= cluster?.nodes.of(master.path)?.metadata.name;
  if (!open || entry.members.length === 0) entry.members = membershipsOf(etcds, master);
}

const isDue = ({ master: { instance }, entry, body }: Due) =>
  !instance || entry.failed || !isMadeFrom(instance, body);

/**
 * What an earlier run began is finished first. Then comes what is broken, since it costs no vote, and
 * last the leader, so that leadership moves once.
 */
function urgency(pair: Due, [main]: SeenEtcd[]): number {
  const { master, entry } = pair;
  const member = main?.view.members.find(({ id }) => id === entry.members[0]?.id);
  if (!master.instance) return 0;
  if (!isDue(pair)) return 1;
  if (master.api.trouble || (member && !isSound(member))) return 2;
  return member?.isLeader ? 4 : 3;
}
