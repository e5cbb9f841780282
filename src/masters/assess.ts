import { bootOf } from '../boot/boot.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { unique, uniqueBy } from '../core/collections.ts';
import type { Finding } from '../core/findings.ts';
import { listed } from '../core/words.ts';
import { isHealthy } from '../etcd/view.ts';
import type { VmBody } from '../gce/types.ts';
import { isMadeFrom, propertiesOf } from '../machine/body.ts';
import type { TemplateSummary } from '../machine/difference.ts';
import type { Target } from '../machine/draft.ts';
import { objectionToImage } from '../machine/image.ts';
import { digestOf } from '../machine/properties.ts';
import type { Reader, Session } from '../session/session.ts';
import type { Replacement, UpgradeRecord } from '../state/masters.ts';
import { type ControlPlane, membershipsOf, type ObservedMaster, type SeenEtcd } from './observe.ts';
import { groupsHolding, type Reservation, unreservedAddresses } from './surroundings.ts';

/** A master that is still to be replaced, and with what. */
export interface Due {
  master: ObservedMaster;
  entry: Replacement;
  body: VmBody;
  version?: string;
}

export interface MasterPlan {
  kind: 'upgrade' | 'rollback';
  plane: ControlPlane;
  /** What the record is to say, with the masters in their order. */
  upgrade: UpgradeRecord;
  due: Due[];
  templates: { target: Target; summary: TemplateSummary }[];
  /** Uploads a local build, which the masters are to boot from. */
  upload?: (session: Session) => Promise<void>;
  etcd: { from?: string; to?: string };
  etcds: SeenEtcd[];
  /** Addresses that are reserved first. */
  reserve: Reservation[];
  /** Whether a replacement that never gets healthy can be put back. */
  canPutBack: boolean;
  findings: Finding[];
}

export type Outline = Omit<MasterPlan, 'due' | 'etcds' | 'reserve' | 'canPutBack'>;

/** The body and version that a master is on its way to. */
export function goalOf({ state }: UpgradeRecord, master: Replacement) {
  return state === 'rolling'
    ? { body: master.target, version: master.version }
    : { body: master.former, version: master.formerVersion };
}

/** Puts the masters in order, and notes what each must come back to. */
export async function assess(cluster: Cluster, outline: Outline): Promise<MasterPlan> {
  const { kind, plane, upgrade } = outline;
  const { seen: etcds } = await plane.etcds();
  const pairs = plane.masters.flatMap((master) => {
    const entry = upgrade.masters.find(({ path }) => path === master.path);
    return entry ? { master, entry, ...goalOf(upgrade, entry) } : [];
  });
  // An earlier run may have taken a master out of its groups, or lost sight of it, so this adds to what that noted.
  for (const { master, entry } of pairs) {
    const groups = master.instance ? await groupsHolding(cluster, master.path) : [];
    entry.groups = unique([...(plane.open ? entry.groups : []), ...groups]);
    entry.node ??= plane.kubernetes?.nodes.of(master.path)?.metadata.name;
    if (!plane.open || entry.members.length === 0) entry.members = membershipsOf(etcds, master);
  }
  pairs.sort((a, b) => urgency(a, etcds) - urgency(b, etcds));
  upgrade.masters = pairs.map(({ entry }) => entry);

  const due = pairs.filter(isDue);
  const reserve = await unreservedAddresses(
    cluster,
    due.flatMap(({ master }) => (master.instance ? master : [])),
  );
  const formers = due.map(({ entry }) => entry.former);
  const canPutBack =
    kind === 'upgrade' && !upgrade.irreversible && !(await obstacleToRemaking(cluster, formers));
  return { ...outline, due, etcds, reserve, canPutBack };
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
  if (master.api.trouble || (member && !isHealthy(member))) return 2;
  return member?.isLeader ? 4 : 3;
}

/** Why one of these masters could not be made again as it was. */
export async function obstacleToRemaking(reader: Reader, formers: VmBody[]): Promise<string | undefined> {
  for (const former of uniqueBy(formers, (body) => digestOf(propertiesOf(body)))) {
    if (await objectionToImage(reader, former)) return 'its former image is gone';
    const { missing = [] } = (await bootOf(former).downloads?.(reader)) ?? {};
    if (missing.length > 0) return `it booted from ${listed(missing, 2)}, which cannot be had any more`;
  }
  return undefined;
}
