import { prefixOf } from '../cluster/groups.ts';
import type { Spec } from '../config/spec.ts';
import { unique } from '../core/collections.ts';
import { inGlobal, locate, pathOf } from '../gce/paths.ts';
import type { Address, DiskRecord, Firewall, Network, Route, Router, Subnetwork } from '../gce/resources.ts';
import type { Instance, InstanceGroupManager, InstanceTemplate, Resource } from '../gce/types.ts';
import type { Reader } from '../session/session.ts';

interface Kinds {
  addresses: Address;
  backendServices: Resource;
  disks: DiskRecord;
  firewalls: Firewall;
  forwardingRules: Resource;
  healthChecks: Resource;
  httpHealthChecks: Resource;
  instanceGroupManagers: InstanceGroupManager;
  instanceGroups: Resource;
  instances: Instance;
  instanceTemplates: InstanceTemplate;
  networks: Network;
  routers: Router;
  routes: Route;
  snapshots: Resource;
  subnetworks: Subnetwork;
  targetPools: Resource;
}

export type Kind = keyof Kinds;

/** Each kind in words. */
export const KIND_NAMES: Record<Kind, string> = {
  networks: 'network',
  subnetworks: 'subnet',
  routers: 'router',
  routes: 'route',
  firewalls: 'firewall rule',
  addresses: 'address',
  healthChecks: 'health check',
  httpHealthChecks: 'HTTP health check',
  instanceGroups: 'instance group',
  targetPools: 'target pool',
  backendServices: 'backend service',
  forwardingRules: 'forwarding rule',
  disks: 'disk',
  snapshots: 'snapshot',
  instanceTemplates: 'instance template',
  instances: 'VM',
  instanceGroupManagers: 'managed group',
};

const GLOBAL: Kind[] = ['firewalls', 'httpHealthChecks', 'networks', 'routes', 'snapshots'];
const OF_THE_NETWORK: Kind[] = ['firewalls', 'networks', 'routers', 'routes', 'subnetworks'];

/** A project may have thousands of these, so only those named after the cluster are listed. */
const NUMEROUS: Kind[] = ['disks', 'instances', 'snapshots'];

export const kindOf = ({ selfLink }: Resource) => locate(selfLink).collection as Kind;

export const ofKind = <T extends Resource>(resources: Resource[], kind: Kind) =>
  resources.filter((resource) => kindOf(resource) === kind) as T[];

export const networkProjectOf = ({ network, project }: Spec) => network.project ?? project;

/** What a project holds, in every region, at one moment. */
export class Inventory {
  readonly #byPath: Map<string, Resource>;

  private constructor(private readonly byKind: Map<Kind, Resource[]>) {
    this.#byPath = new Map([...byKind.values()].flat().map((item) => [pathOf(item.selfLink), item]));
  }

  static async take({ compute, spec }: Reader, kinds: Kind[]): Promise<Inventory> {
    const starts = unique([spec.name, ...spec.nodePools.map((pool) => prefixOf(spec, pool))]);
    // Long names are cut, though never this short.
    const byName = `name eq "(${starts.map((start) => start.slice(0, 26)).join('|')}).*"`;
    const list = async (kind: Kind): Promise<[Kind, Resource[]]> => {
      const project = OF_THE_NETWORK.includes(kind) ? networkProjectOf(spec) : spec.project;
      const filter = NUMEROUS.includes(kind) ? byName : undefined;
      const listing = GLOBAL.includes(kind)
        ? compute.list<Resource>(inGlobal(project, kind), { filter })
        : compute.listEverywhere<Resource>(project, kind, filter);
      return [kind, await listing];
    };
    // One first: a project that is misnamed or switched off is asked, and reported, once.
    const first = await Promise.all(kinds.slice(0, 1).map(list));
    return new Inventory(new Map([...first, ...(await Promise.all(kinds.slice(1).map(list)))]));
  }

  all<K extends Kind>(kind: K): Kinds[K][] {
    return (this.byKind.get(kind) ?? []) as Kinds[K][];
  }

  everything(): Resource[] {
    return [...this.#byPath.values()];
  }

  find<T extends Resource = Resource>(url: string): T | undefined {
    return this.#byPath.get(pathOf(url)) as T | undefined;
  }
}
