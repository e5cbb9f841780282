import type { PoolConfig } from '../config/schema.ts';
import type { Spec } from '../config/spec.ts';
import { memoize } from '../core/collections.ts';
import { failure, type KuberollError } from '../core/errors.ts';
import { listed } from '../core/words.ts';
import { isLeaving, listMembers, type Member, templateOf, zonesOf } from '../gce/groups.ts';
import { locate, pathOf, regionOf } from '../gce/paths.ts';
import type { Autoscaler, InstanceGroupManager, InstanceTemplate } from '../gce/types.ts';
import type { Session } from '../session/session.ts';

/** A managed instance group of the cluster. */
export interface Group {
  name: string;
  path: string;
  pool: PoolConfig;
  manager: InstanceGroupManager;
  template: InstanceTemplate;
  /** Without those that are on their way out. */
  members: Member[];
  autoscaler?: Autoscaler;
}

export const prefixOf = (spec: Spec, pool: PoolConfig) => pool.prefix ?? `${spec.name}-${pool.name}`;

/** What the names of a group's templates start with. */
export function stemOf(spec: Spec, { name, pool }: Pick<Group, 'name' | 'pool'>): string {
  return `${isStandard(spec, pool, name) ? prefixOf(spec, pool) : name}-template`;
}

const isStandard = (spec: Spec, pool: PoolConfig, name: string) =>
  name.replace(/-\d+$/, '') === `${prefixOf(spec, pool)}-group`;

/** Names are matched from their start, so that cluster `kube` never takes the groups of `my-kube`. */
function poolOf(spec: Spec, name: string): PoolConfig | undefined {
  const own = spec.nodePools.filter((pool) => !pool.group);
  return (
    spec.nodePools.find((pool) => pool.group === name) ??
    own.find((pool) => isStandard(spec, pool, name)) ??
    // As in the original scripts, which also made `minion-extra`.
    own.find((pool) => pool.name === 'minion' && name.startsWith(`${prefixOf(spec, pool)}-`))
  );
}

/** The cluster's groups in its region, in the order of their pools. `chosen` names pools or groups. */
export async function observeGroups(session: Session, chosen?: string[]): Promise<Group[]> {
  const { compute, spec } = session;
  const managers = await compute.listEverywhere<InstanceGroupManager>(spec.project, 'instanceGroupManagers');
  const named = managers.flatMap((manager) => {
    const pool = poolOf(spec, manager.name);
    return pool ? { manager, pool, name: manager.name, path: pathOf(manager.selfLink) } : [];
  });
  const ours = named.filter(({ path }) => regionOfGroup(path) === regionOf(spec.zone));
  const isChosen = (...names: string[]) => !chosen?.length || names.some((name) => chosen.includes(name));

  const missing = spec.nodePools.find(
    (pool) => isChosen(pool.name) && !ours.some((group) => group.pool === pool),
  );
  if (missing) throw noGroup(spec, missing, named.find((group) => group.pool === missing)?.manager);
  const unknown = chosen?.find(
    (name) => !ours.some((group) => name === group.name || name === group.pool.name),
  );
  if (unknown) {
    const remedy = `Its pools are ${listed(
      spec.nodePools.map(({ name }) => name),
      20,
    )}.`;
    throw failure('no-pool', `The cluster has no pool or group named ${unknown}.`, remedy);
  }

  const rank = ({ pool }: { pool: PoolConfig }) => spec.nodePools.indexOf(pool);
  const wanted = ours
    .filter(({ name, pool }) => isChosen(name, pool.name))
    .sort((a, b) => rank(a) - rank(b) || (a.path < b.path ? -1 : 1));
  const readTemplate = memoize((path: string) => compute.get<InstanceTemplate>(path));
  return Promise.all(
    wanted.map(async (group) => {
      const attached = group.manager.status?.autoscaler;
      const [template, members, autoscaler] = await Promise.all([
        readTemplate(templateOf(group.manager)),
        listMembers(compute, group.path),
        attached ? compute.find<Autoscaler>(attached) : undefined,
      ]);
      return { ...group, template, members: members.filter((member) => !isLeaving(member)), autoscaler };
    }),
  );
}

function regionOfGroup(path: string): string {
  const { region, zone = '' } = locate(path);
  return region ?? regionOf(zone);
}

function noGroup(spec: Spec, pool: PoolConfig, elsewhere?: InstanceGroupManager): KuberollError {
  const name = pool.group ?? `${prefixOf(spec, pool)}-group`;
  const remedy = elsewhere
    ? `There is one in ${zonesOf(elsewhere)[0]}: set that as \`zone\` in cluster.yaml, or as KUBE_GCE_ZONE.`
    : 'Check `project`, `name` and `nodePools` in cluster.yaml, or PROJECT and KUBE_GCE_INSTANCE_PREFIX.';
  const where = `${regionOf(spec.zone)} of project ${spec.project}`;
  return failure('no-group', `There is no managed instance group ${name} in ${where}.`, remedy);
}
