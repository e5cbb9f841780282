import { type Boot, recognise } from '../boot/change.ts';
import { readBootRecord } from '../boot/kubeadm/record.ts';
import { byName } from '../core/collections.ts';
import type { Host } from '../etcd/match.ts';
import { locate, nameOf, pathOf, regionOf } from '../gce/paths.ts';
import type { Instance, InstanceProperties } from '../gce/types.ts';
import type { Session } from '../session/session.ts';
import { liveMetadata } from '../machine/properties.ts';
import { STAMP_LABEL } from '../machine/body.ts';

/** A VM, or the body that makes one, at its path. */
export interface Located {
  path: string;
  vm: InstanceProperties;
}

export const located = (instance: Instance) => ({ path: pathOf(instance.selfLink), vm: instance });

export const bootOf = (vm: InstanceProperties): Boot => recognise(liveMetadata(vm)).boot;
export const versionOf = (vm: InstanceProperties) => recognise(liveMetadata(vm)).version;
export const bootRecordOf = (vm: InstanceProperties) => readBootRecord(Object.fromEntries(liveMetadata(vm)));

/** The VMs of the cluster's region whose names match, whole. */
export async function findVms({ compute, spec }: Session, pattern: string): Promise<Instance[]> {
  const found = await compute.listEverywhere<Instance>(spec.project, 'instances', `name eq "${pattern}"`);
  return found.filter(({ zone }) => regionOf(nameOf(zone)) === regionOf(spec.zone)).sort(byName);
}

export const findNamedMasters = (session: Session) =>
  findVms(session, `${session.spec.name}-master(-[a-z0-9]{1,3})?`);

/** The masters that `up` or the original scripts made. One that boots some other way is not ours to replace. */
export async function findMasters(session: Session): Promise<Instance[]> {
  return (await findNamedMasters(session)).filter((instance) => bootOf(instance) !== 'custom');
}

export function isMadeFrom(instance: InstanceProperties, body: InstanceProperties): boolean {
  return (
    instance.labels?.[STAMP_LABEL] === body.labels?.[STAMP_LABEL] && versionOf(instance) === versionOf(body)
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
