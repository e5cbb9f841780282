import { DATA_DISK_DEVICE } from '../boot/layout.ts';
import type { Spec } from '../config/spec.ts';
import { masterName, named } from '../gce/names.ts';
import { CLUSTER_LABEL, isOwnedBy, ownershipDescription } from '../gce/ownership.ts';
import { inRegion, inZone, locate, nameOf, regionOf } from '../gce/paths.ts';
import type { TemplateBody, VmBody } from '../gce/types.ts';
import { bodyFrom, TEMPLATE_LABEL } from '../machine/body.ts';
import { diskTypeFor } from '../machine/settings.ts';
import type { Inventory } from './inventory.ts';
import type { Layout } from './layout.ts';
import { want, type Wanted } from './wanted.ts';

/** The place of one master: what outlives its VM. All but `zone` are paths. */
export interface MasterSlot {
  zone: string;
  vm: string;
  disk: string;
  internal: string;
  external?: string;
}

export const addressPath = ({ project, zone }: Spec, prefix: string, suffix: string) =>
  inRegion(project, regionOf(zone), 'addresses', named(prefix, suffix));

/** The address in the kubeconfig of a cluster that is not private. */
export const publicAddress = (spec: Spec) => addressPath(spec, spec.name, 'master-ip');

export function masterSlots(
  spec: Spec,
  { masterCount, isPrivate }: Layout,
  inventory: Inventory,
): MasterSlot[] {
  const { zones = [spec.zone] } = spec.masters;
  const placed = [...inventory.all('disks'), ...inventory.all('instances')].filter((item) =>
    isOwnedBy(spec, item),
  );
  return Array.from({ length: masterCount }, (_, index) => {
    const name = masterName(spec.name, index);
    const disk = named(name, 'pd');
    // A master stays where its data is.
    const anchor = placed.find((item) => item.name === disk || item.name === name);
    const zone = (anchor && locate(anchor.selfLink).zone) ?? zones[index % zones.length] ?? spec.zone;
    const external = masterCount === 1 ? publicAddress(spec) : addressPath(spec, name, 'external-ip');
    return {
      zone,
      vm: inZone(spec.project, zone, 'instances', name),
      disk: inZone(spec.project, zone, 'disks', disk),
      internal: addressPath(spec, name, 'internal-ip'),
      external: isPrivate ? undefined : external,
    };
  });
}

export const wantInternalAddress = (spec: Spec, { subnet }: Layout, path: string) =>
  want(spec, path, { addressType: 'INTERNAL', subnetwork: subnet });

export function wantMasterSlot(spec: Spec, layout: Layout, slot: MasterSlot, machineType: string): Wanted[] {
  const disk = {
    // etcd waits for every write, so nothing slower will do.
    type: inZone(spec.project, slot.zone, 'diskTypes', diskTypeFor(machineType, 'pd-ssd')),
    sizeGb: String(spec.masters.dataDiskSizeGb ?? 20),
    labels: { ...spec.masters.labels, [CLUSTER_LABEL]: spec.name },
  };
  return [
    want(spec, slot.disk, disk),
    wantInternalAddress(spec, layout, slot.internal),
    ...(slot.external ? [want(spec, slot.external, {})] : []),
  ];
}

/** The template's properties, with the master slot's name, addresses and data disk. */
export function masterBody(
  spec: Spec,
  slot: MasterSlot,
  template: TemplateBody,
  ipOf: (path: string) => string,
): VmBody {
  const { properties } = template;
  const dataDisk = {
    source: slot.disk,
    deviceName: DATA_DISK_DEVICE,
    boot: false,
    autoDelete: false,
    mode: 'READ_WRITE',
  };
  const own = {
    ...properties,
    name: nameOf(slot.vm),
    machineType: inZone(spec.project, slot.zone, 'machineTypes', properties.machineType),
    disks: [dataDisk],
    networkInterfaces: properties.networkInterfaces?.map((nic) => ({
      ...nic,
      networkIP: ipOf(slot.internal),
      accessConfigs: nic.accessConfigs?.map((config) => ({
        ...config,
        natIP: slot.external && ipOf(slot.external),
      })),
    })),
  };
  return bodyFrom(
    {
      ...properties,
      description: ownershipDescription(spec),
      metadata: { items: properties.metadata?.items },
    },
    own,
    { [TEMPLATE_LABEL]: template.name },
  );
}
