import { bootOf } from '../boot/boot.ts';
import { byName } from '../core/collections.ts';
import { failure } from '../core/errors.ts';
import type { Host } from '../etcd/match.ts';
import { locate, nameOf, pathOf, regionOf } from '../gce/paths.ts';
import type { Instance, InstanceProperties } from '../gce/types.ts';
import type { Reader } from '../session/session.ts';
import type { MasterRecord } from '../state/masters.ts';
import { isUnfinished } from '../state/progress.ts';
import { listDespiteOutages } from './outages.ts';

/** A VM, or the body that makes one, at its path. */
export interface Located {
  path: string;
  vm: InstanceProperties;
}

export interface Master extends Located {
  name: string;
  /** Absent between its deletion and its creation. */
  instance?: Instance;
}

export const located = (instance: Instance): Master => ({
  name: instance.name,
  path: pathOf(instance.selfLink),
  vm: instance,
  instance,
});

/** Only a master that `up` made says how many masters there are. */
const areAllThere = (vms: Instance[]) =>
  vms.some((vm) => (bootOf(vm).record?.controlPlane?.addresses.length ?? Infinity) <= vms.length);

/** The VMs of the cluster's region whose names match, whole. */
export async function findVms(reader: Reader, pattern: string): Promise<Instance[]> {
  const { spec } = reader;
  const found = await listDespiteOutages(reader, 'instances', `name eq "${pattern}"`, areAllThere);
  return found.filter(({ zone }) => regionOf(nameOf(zone)) === regionOf(spec.zone)).sort(byName);
}

/** A master that boots from someone's own script is not ours to replace. */
export const isManaged = (vm: Instance) => bootOf(vm).controlPlane !== undefined;

/** Every master: its VM, or the body that a stopped run saved before deleting it. */
export function mastersOf(vms: Instance[], { content: { upgrade, restore } }: MasterRecord): Master[] {
  const saved = [
    ...(restore && isUnfinished(restore)
      ? restore.masters.map(({ path, body }) => ({ path, vm: body }))
      : []),
    ...(upgrade && isUnfinished(upgrade)
      ? upgrade.masters.map(({ path, former }) => ({ path, vm: former }))
      : []),
  ];
  const all = [
    ...vms.filter(isManaged).map(located),
    ...saved.map((one) => ({ ...one, name: nameOf(one.path) })),
  ];
  return all.filter(({ path }, index) => all.findIndex((other) => other.path === path) === index);
}

export function noMaster({ spec }: Reader): never {
  const where = `region of ${spec.zone} in project ${spec.project}`;
  throw failure(
    'no-master',
    `There is no VM ${spec.name}-master, made by kuberoll or kube-up, in the ${where}.`,
    'Check `project`, `zone` and `name` in cluster.yaml, or PROJECT, KUBE_GCE_ZONE and KUBE_GCE_INSTANCE_PREFIX.',
  );
}

/** From Compute Engine alone: Kubernetes does not list a host that only runs etcd. */
export function hostOf({ path, vm }: Located): Host {
  const { project, zone, name = '' } = locate(path);
  const nics = vm.networkInterfaces ?? [];
  const addresses = nics.flatMap(({ networkIP, accessConfigs = [] }) => [
    networkIP,
    ...accessConfigs.map(({ natIP }) => natIP),
  ]);
  const names = [name, `${name}.c.${project}.internal`, `${name}.${zone}.c.${project}.internal`];
  const { hostname } = vm as { hostname?: string };
  return { name, addresses: [...addresses, ...names, hostname].flatMap((address) => address || []) };
}
