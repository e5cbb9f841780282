import { configSchema, type PoolConfig } from '../config/schema.ts';
import type { Spec } from '../config/spec.ts';
import { memoize, once } from '../core/collections.ts';
import { failure, type KuberollError } from '../core/errors.ts';
import { listed } from '../core/words.ts';
import { listStaying, type Member, standbySize, templateOf, zonesOf } from '../gce/groups.ts';
import { isOwnedBy } from '../gce/ownership.ts';
import { pathOf, regionOf, regionOfPath } from '../gce/paths.ts';
import type { Autoscaler, InstanceGroupManager, InstanceTemplate } from '../gce/types.ts';
import type { Reader } from '../session/session.ts';
import { listDespiteOutages } from './outages.ts';

/** A managed instance group of the cluster. */
export interface Group {
  name: string;
  path: string;
  pool: PoolConfig;
  manager: InstanceGroupManager;
  template: InstanceTemplate;
  /** Without those that are on their way out, and without a standby pool. */
  members: Member[];
  autoscaler?: Autoscaler;
  /** kuberoll made it for this cluster, and the spec no longer names its pool. `pool` then holds only names. */
  isUnlisted?: boolean;
}

export const prefixOf = (spec: Spec, pool: PoolConfig) => pool.prefix ?? `${spec.name}-${pool.name}`;

/** What the names of a group's templates start with. */
export function stemOf(spec: Spec, { name, pool }: Pick<Group, 'name' | 'pool'>): string {
  return `${isStandard(spec, pool, name) ? prefixOf(spec, pool) : name}-template`;
}

export const isStandard = (spec: Spec, pool: PoolConfig, name: string) =>
  name.replace(/-\d+$/, '') === `${prefixOf(spec, pool)}-group`;

/** Names are matched from their start, so that cluster `kube` never takes the groups of `my-kube`. */
function poolOf(spec: Spec, manager: InstanceGroupManager): PoolConfig | undefined {
  const { name } = manager;
  const own = spec.nodePools.filter((pool) => !pool.group);
  return (
    spec.nodePools.find((pool) => pool.group === name) ??
    own.find((pool) => isStandard(spec, pool, name)) ??
    // As in the original scripts, which also made `minion-extra`.
    own.find(
      (pool) =>
        pool.name === 'minion' && !isOwnedBy(spec, manager) && name.startsWith(`${prefixOf(spec, pool)}-`),
    )
  );
}

/** The pool that `up` made a group for, as far as the group's name tells. */
function formerPool(spec: Spec, group: string): PoolConfig {
  const prefix = group.replace(/-group(-\d+)?$/, '');
  const [blank] = configSchema.parse({ nodePools: [{ name: prefix, prefix }] }, { jitless: true }).nodePools;
  return { ...(blank as PoolConfig), name: prefix.replace(new RegExp(`^${spec.name}-`), '') };
}

type Listed = Pick<Group, 'name' | 'path' | 'pool' | 'manager' | 'isUnlisted'>;

/** The cluster's groups in its region. Each is read once. */
export class Groups {
  readonly #named = once(() => this.#list());
  readonly #template = memoize((path: string) => this.reader.compute.get<InstanceTemplate>(path));
  readonly #read = memoize(async (group: Listed): Promise<Group> => {
    const { compute } = this.reader;
    const attached = group.manager.status?.autoscaler;
    const [template, members, autoscaler] = await Promise.all([
      this.#template(templateOf(group.manager)),
      listStaying(compute, group.path),
      attached ? compute.find<Autoscaler>(attached) : undefined,
    ]);
    const isStandby = ({ isIdle }: Member) => isIdle && standbySize(group.manager) > 0;
    return {
      ...group,
      template,
      members: members.filter((one) => !isStandby(one)),
      autoscaler,
    };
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

  /** Every group that is there and is the cluster's, whatever the spec says. */
  async existing(): Promise<Group[]> {
    const { ours, unlisted } = await this.#named();
    return Promise.all([...ours, ...unlisted].map(this.#read));
  }

  async members(): Promise<Member[]> {
    return (await this.existing()).flatMap(({ members }) => members);
  }

  async #list(): Promise<Record<'ours' | 'unlisted' | 'elsewhere', Listed[]>> {
    const { spec } = this.reader;
    const managers = await listDespiteOutages<InstanceGroupManager>(this.reader, 'instanceGroupManagers');
    const named = managers.flatMap((manager): Listed | [] => {
      const group = { manager, name: manager.name, path: pathOf(manager.selfLink) };
      const pool = poolOf(spec, manager);
      if (pool) return { ...group, pool };
      return isOwnedBy(spec, manager)
        ? { ...group, pool: formerPool(spec, group.name), isUnlisted: true }
        : [];
    });
    const rank = ({ pool }: Listed) => spec.nodePools.indexOf(pool);
    named.sort((a, b) => rank(a) - rank(b) || (a.path < b.path ? -1 : 1));
    const isHere = ({ path }: Listed) => regionOfPath(path) === regionOf(spec.zone);
    const here = named.filter(isHere);
    return {
      ours: here.filter(({ isUnlisted }) => !isUnlisted),
      unlisted: here.filter(({ isUnlisted }) => isUnlisted),
      elsewhere: named.filter((group) => !isHere(group)),
    };
  }
}

function noGroup(spec: Spec, pool: PoolConfig, elsewhere?: InstanceGroupManager): KuberollError {
  const name = pool.group ?? `${prefixOf(spec, pool)}-group`;
  const remedy = elsewhere
    ? `There is one in ${zonesOf(elsewhere)[0]}: set that as \`zone\` in cluster.yaml, or as KUBE_GCE_ZONE.`
    : 'Check `project`, `name` and `nodePools` in cluster.yaml, or PROJECT and KUBE_GCE_INSTANCE_PREFIX. `kuberoll apply` makes a pool that is new.';
  const where = `${regionOf(spec.zone)} of project ${spec.project}`;
  return failure('no-group', `There is no managed instance group ${name} in ${where}.`, remedy);
}
