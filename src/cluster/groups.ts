import type { PoolConfig } from '../config/schema.ts';
import type { Spec } from '../config/spec.ts';
import { memoize, once } from '../core/collections.ts';
import { failure, type KuberollError } from '../core/errors.ts';
import { listed } from '../core/words.ts';
import { isLeaving, listMembers, type Member, templateOf, zonesOf } from '../gce/groups.ts';
import { pathOf, regionOf, regionOfPath } from '../gce/paths.ts';
import type { Autoscaler, InstanceGroupManager, InstanceTemplate } from '../gce/types.ts';
import type { Reader } from '../session/session.ts';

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

type Listed = Pick<Group, 'name' | 'path' | 'pool' | 'manager'>;

/** The cluster's groups in its region. Each is read once. */
export class Groups {
  readonly #named = once(() => this.#list());
  readonly #template = memoize((path: string) => this.reader.compute.get<InstanceTemplate>(path));
  readonly #read = memoize(async (group: Listed): Promise<Group> => {
    const { compute } = this.reader;
    const attached = group.manager.status?.autoscaler;
    const [template, members, autoscaler] = await Promise.all([
      this.#template(templateOf(group.manager)),
      listMembers(compute, group.path),
      attached ? compute.find<Autoscaler>(attached) : undefined,
    ]);
    return { ...group, template, members: members.filter((member) => !isLeaving(member)), autoscaler };
  });

  constructor(private readonly reader: Reader) {}

  async chosen(names: string[] = []): Promise<Group[]> {
    const { spec } = this.reader;
    const { ours, elsewhere } = await this.#named();
    const isChosen = (...own: string[]) => names.length === 0 || own.some((name) => names.includes(name));
    const missing = spec.nodePools.find(
      (pool) => isChosen(pool.name) && !ours.some((group) => group.pool === pool),
    );
    if (missing) throw noGroup(spec, missing, elsewhere.find((group) => group.pool === missing)?.manager);
    const unknown = names.find(
      (name) => !ours.some((group) => name === group.name || name === group.pool.name),
    );
    if (!unknown)
      return Promise.all(ours.filter(({ name, pool }) => isChosen(name, pool.name)).map(this.#read));
    const pools = spec.nodePools.map(({ name }) => name);
    throw failure(
      'no-pool',
      `The cluster has no pool or group named ${unknown}.`,
      `Its pools are ${listed(pools, 20)}.`,
    );
  }

  /** Of all the groups that exist. */
  async members(): Promise<Member[]> {
    return (await Promise.all((await this.#named()).ours.map(this.#read))).flatMap(({ members }) => members);
  }

  async #list(): Promise<Record<'ours' | 'elsewhere', Listed[]>> {
    const { compute, spec } = this.reader;
    const managers = await compute.listEverywhere<InstanceGroupManager>(
      spec.project,
      'instanceGroupManagers',
    );
    const named = managers.flatMap((manager) => {
      const pool = poolOf(spec, manager.name);
      return pool ? { manager, pool, name: manager.name, path: pathOf(manager.selfLink) } : [];
    });
    const rank = ({ pool }: Listed) => spec.nodePools.indexOf(pool);
    named.sort((a, b) => rank(a) - rank(b) || (a.path < b.path ? -1 : 1));
    const isHere = ({ path }: Listed) => regionOfPath(path) === regionOf(spec.zone);
    return { ours: named.filter(isHere), elsewhere: named.filter((group) => !isHere(group)) };
  }
}

function noGroup(spec: Spec, pool: PoolConfig, elsewhere?: InstanceGroupManager): KuberollError {
  const name = pool.group ?? `${prefixOf(spec, pool)}-group`;
  const remedy = elsewhere
    ? `There is one in ${zonesOf(elsewhere)[0]}: set that as \`zone\` in cluster.yaml, or as KUBE_GCE_ZONE.`
    : 'Check `project`, `name` and `nodePools` in cluster.yaml, or PROJECT and KUBE_GCE_INSTANCE_PREFIX.';
  const where = `${regionOf(spec.zone)} of project ${spec.project}`;
  return failure('no-group', `There is no managed instance group ${name} in ${where}.`, remedy);
}
